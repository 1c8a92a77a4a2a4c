"""`--start-from`: skip-gram's vectors of Wikipedia, adapted to presidents' speeches and to bank questions.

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
from rsv_stream.evaluation import datasets as word_sets
from rsv_stream.evaluation import measures
from rsv_stream.method.finishing import to_length
from rsv_stream.model.files import open_vectors
from rsv_stream.model.vectors import WordVectors

GIVEN = DATA / "vectors" / "skipgram-window5-100.txt.xz"


def three_models(corpus: object, folder: Path, **settings: object) -> dict[str, WordVectors]:
    settings = {"preset": "best", "quiet": True, **settings}
    return {
        "given": open_vectors(GIVEN),
        "trained alone": rsv_stream.train(corpus, folder / "alone", **settings),
        "adapted": rsv_stream.train(
            corpus, folder / "adapted", start_from=GIVEN, keep_given_words=True, **settings
        ),
    }


def speeches(folder: Path) -> None:
    models = three_models(DATA / "tasks" / "corpora" / "sotu.jsonl.xz", folder)
    shared = [word for word in models["trained alone"].words if word in models["given"]]
    sets, rows = word_sets.read_similarity(DATA / "eval" / "wordsim"), []
    for name, model in models.items():
        score = measures.score_similarity(
            WordVectors(shared, np.array([model[word] for word in shared])), sets
        )
        near = [", ".join(word for word, _ in model.most_similar(each, topn=3)) for each in ("bill", "house")]
        rows.append([name, score["mean"], *near])
    print(markdown(["speeches", "similarity on the words of both", "bill", "house"], rows))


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
        speeches(Path(folder, "speeches"))
        banking(Path(folder, "banking"), split)


if __name__ == "__main__":
    main()
