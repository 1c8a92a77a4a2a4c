"""Vectors of texts: their scores on the STS Benchmark and Banking77, and the time of `rsv encode`.

python benchmarks/texts.py quality RUN [--split train]
python benchmarks/texts.py speed RUN CORPUS.txt
"""

import argparse
import csv
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from measure import DATA, RSV, measure
from results import markdown
from scipy import sparse
from scipy.stats import spearmanr
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

import rsv_stream
from rsv_stream.corpus.normalise import Spelling
from rsv_stream.model.documents import document_vectors, text_segments
from rsv_stream.model.exports.contents import Contents
from rsv_stream.model.model import open_vectors
from rsv_stream.model.terms import Terms
from rsv_stream.settings import Settings
from rsv_stream.store.phrases import PhraseList
from rsv_stream.transformer import RsvVectorizer

Encoder = Callable[[list[str]], Any]


def rows_of(name: str) -> list[dict[str, str]]:
    with (DATA / "tasks" / f"{name}.tsv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def similarity(encode: Encoder, split: str) -> float:
    """Spearman's correlation of cosines with people's scores."""
    pairs = rows_of(f"sentences/stsb/{'train' if split == 'train' else 'dev'}")
    vectors = sparse.csr_array(normalize(encode([row[f"sentence{side}"] for side in "12" for row in pairs])))
    cosines = (vectors[: len(pairs)] * vectors[len(pairs) :]).sum(axis=1)
    return float(spearmanr(cosines, [float(row["score"]) for row in pairs])[0])


def intents(encode: Encoder, split: str) -> float:
    """How often the nearest training question has the right intent. A question never finds itself."""
    known = rows_of("classification/banking77/train")
    rows = known + ([] if split == "train" else rows_of("classification/banking77/test"))
    vectors, labels = (
        normalize(encode([row["text"] for row in rows])),
        np.array([row["label"] for row in rows]),
    )
    asked = slice(0 if split == "train" else len(known), None)
    cosines = vectors[asked] @ vectors[: len(known)].T
    cosines = cosines.toarray() if sparse.issparse(cosines) else cosines
    if split == "train":
        np.fill_diagonal(cosines, -1)
    return float((labels[cosines.argmax(axis=1)] == labels[asked]).mean())


def weighted_alike(peer: Any, model: Any) -> Encoder:
    """Another program's vectors with the weighting of `encode`, and the model's counts of the same corpus."""
    rarest = model.frequencies[-1]
    counts = np.array([model.frequencies[model.index(word)] if word in model else rarest for word in peer])
    spelling = Spelling.of(model.settings)
    terms = Terms(Contents(peer.words, peer.dim, peer.unknown, lambda: [peer.vectors], spelling, counts))
    settings = Settings(fold_numbers=False)
    return lambda texts: document_vectors(
        terms, peer.dim, text_segments(texts, settings, settings.group("tokens"), PhraseList())
    )


def quality(args: argparse.Namespace) -> None:
    from model2vec import StaticModel

    model = rsv_stream.load(args.run)
    with tempfile.TemporaryDirectory() as folder:
        model.export(folder, "model2vec")
        exported = StaticModel.from_pretrained(folder)
    encoders: dict[str, Encoder] = {
        "encode": model.encode,
        "its model2vec export": exported.encode,
        "the plain mean of its word vectors": RsvVectorizer(args.run).fit().transform,
        "skip-gram, weighted as in encode": weighted_alike(open_vectors(args.skip_gram), model),
        "TF-IDF, fitted on each task's texts": TfidfVectorizer().fit_transform,
    }
    scores = (
        [name, similarity(each, args.split), intents(each, args.split)] for name, each in encoders.items()
    )
    print(markdown(["vectors", "STS Benchmark", "Banking77"], scores))


def speed(args: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        encode = [
            *RSV,
            "encode",
            args.run,
            args.corpus,
            "-o",
            f"{folder}/v.parquet",
            "--document",
            args.document,
        ]
        commands = {
            "rsv tokenize": ["sh", "-c", 'exec "$@" >/dev/null', "sh", *RSV, "tokenize", args.corpus],
            "rsv encode, 1 worker": [*encode, "--workers", "1"],
            "rsv encode, 2 workers": [*encode, "--workers", "2"],
        }
        rounds = [[measure(each, sampled=False) for each in commands.values()] for _ in range(args.rounds)]
    seconds = [statistics.median(each.seconds for each in taken) for taken in zip(*rounds, strict=True)]
    peaks = [max(each.peak_bytes for each in taken) // 10**6 for taken in zip(*rounds, strict=True)]
    rows = zip(commands, seconds, [each / seconds[0] for each in seconds], peaks, strict=True)
    print(markdown(["command", "seconds", "times tokenising", "peak MB"], rows))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    scoring, timing = commands.add_parser("quality"), commands.add_parser("speed")
    for command, function in ((scoring, quality), (timing, speed)):
        command.add_argument("run", type=Path)
        command.set_defaults(function=function)
    scoring.add_argument("--split", choices=("train", "held-out"), default="held-out")
    scoring.add_argument("--skip-gram", type=Path, default=DATA / "vectors" / "skipgram-window5-100.txt.xz")
    timing.add_argument("corpus", type=Path)
    timing.add_argument("--document", default="line")
    timing.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    args.function(args)


if __name__ == "__main__":
    main()
