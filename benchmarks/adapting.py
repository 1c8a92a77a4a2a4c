"""`--start-from`: skip-gram's vectors of Wikipedia, adapted to three unlike corpora and to bank questions.

python benchmarks/adapting.py [--split train]
"""

import argparse
import re
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from measure import DATA
from results import markdown
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale
from texts import intents, rows_of

import rsv_stream
from rsv_stream.api.samples import docstring_paragraphs
from rsv_stream.evaluation import datasets, measures
from rsv_stream.method.finishing import to_length
from rsv_stream.model.model import open_vectors
from rsv_stream.model.vectors import WordVectors

GIVEN = DATA / "vectors" / "skipgram-window5-100.txt.xz"


def three_models(corpus: object, folder: Path, **settings: object) -> dict[str, WordVectors]:
    settings = {"quiet": True, **settings}
    return {
        "given": open_vectors(GIVEN),
        "trained alone": rsv_stream.train(corpus, folder / "alone", **settings),
        "adapted": rsv_stream.train(
            corpus, folder / "adapted", start_from=GIVEN, keep_given_words=True, **settings
        ),
    }


def neighbours(vectors: np.ndarray) -> np.ndarray:
    """The ten nearest to each of the 500 commonest words."""
    units = to_length(vectors, 1)
    return np.argsort(-units[:500] @ units.T)[:, 1:11]


def general_knowledge(name: str, corpus: object, folder: Path) -> list:
    """On the words that the corpus and the given vectors share, and the sets of which 100 pairs are known."""
    models = three_models(corpus, folder)
    shared = [word for word in models["trained alone"].words if word in models["given"]]
    vectors = {name: np.array([model[word] for word in shared]) for name, model in models.items()}
    known, sets = set(shared), datasets.read_similarity(DATA / "eval" / "wordsim")
    sets = {
        name: own
        for name, own in sets.items()
        if sum({pair.first.lower(), pair.second.lower()} <= known for pair in own) >= 100
    }
    scores = [measures.score_similarity(WordVectors(shared, each), sets)["mean"] for each in vectors.values()]
    pairs = zip(neighbours(vectors["given"]), neighbours(vectors["adapted"]), strict=True)
    return [name, len(sets), *scores, float(np.mean([len(np.setdiff1d(*pair)) for pair in pairs]))]


def banking(folder: Path, split: str) -> None:
    """Only the texts of the training questions are trained on, and no label."""
    questions = [row["text"] for row in rows_of("classification/banking77/train")]
    models = three_models(questions, folder, min_count=2)
    rows = [
        [name, intents(partial(mean_vectors, model), split), classified(model, split)]
        for name, model in models.items()
    ]
    print(markdown(["Banking77, mean vectors", "nearest neighbour", "logistic regression"], rows))


def mean_vectors(model: WordVectors, texts: list[str]) -> np.ndarray:
    """Centred, since given vectors share a direction and ours do not."""
    units = to_length(model.vectors, 1)
    found = ([model.find(word) for word in re.findall(r"\w+", text)] for text in texts)
    means = np.array(
        [units[[row for row in rows if row is not None] or [0]].mean(axis=0) for rows in found], np.float64
    )
    return means - means.mean(axis=0)


def classified(model: WordVectors, split: str) -> float:
    known = rows_of("classification/banking77/train")
    asked = known[::3] if split == "train" else rows_of("classification/banking77/test")
    known = known[1::3] + known[2::3] if split == "train" else known
    vectors = scale(mean_vectors(model, [row["text"] for row in known + asked]))
    classifier = LogisticRegression(C=0.1, max_iter=300).fit(
        vectors[: len(known)], [row["label"] for row in known]
    )
    return classifier.score(vectors[len(known) :], [row["label"] for row in asked])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--split", choices=("train", "held-out"), default="held-out")
    split = parser.parse_args().split
    with tempfile.TemporaryDirectory() as folder:
        corpora = {
            "speeches": DATA / "tasks" / "corpora" / "sotu.jsonl.xz",
            "web text": [
                DATA / "eval/ud/en_ewt-ud-train.conllu.xz",
                DATA / "second/eval/ud/en_gum-ud-train.conllu.xz",
            ],
            "docstrings": list(docstring_paragraphs()),
        }
        rows = [general_knowledge(name, corpus, Path(folder, name)) for name, corpus in corpora.items()]
        print(markdown(["corpus", "sets", "given", "trained alone", "adapted", "new neighbours"], rows))
        banking(Path(folder, "banking"), split)


if __name__ == "__main__":
    main()
