"""Whether `rsv change` finds nothing in random halves, finds planted changes, and ranks Latin words well.

python benchmarks/change_quality.py FOLDER [halves|swaps|speakers|latin]... [--preset NAME]
"""

import argparse
import csv
import json
import lzma
import re
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
from measure import DATA
from results import kept, markdown
from scipy import stats

import rsv_stream
from rsv_stream.model.comparison import aligned_cosines

DRAWS, SWAPPED = 20, 20
LATIN = [DATA / f"tasks/change/latin/corpus{era}.txt.xz" for era in (1, 2)]


def speeches(field: str = "text") -> list[str]:
    with lzma.open(DATA / "tasks/corpora/sotu.jsonl.xz", "rt", encoding="utf-8") as file:
        return [json.loads(line)[field] for line in file]


def articles() -> list[str]:
    """About four million tokens."""
    with lzma.open(DATA / "corpus/enwiki-03.txt.xz", "rt", encoding="utf-8") as file:
        return file.read(21_000_000).split("\n\n")


def trained(run: Path, texts: list[str], sides: np.ndarray, preset: str, **more: list[str]) -> Path:
    """`sides` has a row for each document, whose values become the fields side0, side1, and so on."""
    columns = {f"side{draw}": column for draw, column in enumerate(sides.T.tolist())} | more
    records = (
        dict(zip(["text", *columns], row, strict=True)) for row in zip(texts, *columns.values(), strict=True)
    )
    train = partial(
        rsv_stream.train, records, run, preset=preset, fields=[*columns], overwrite=True, quiet=True
    )
    kept(run.with_suffix(".json"), lambda: len(train()))
    return run


def null_draw(run: Path, draw: int) -> list[float]:
    changes = rsv_stream.Study(run, by=f"side{draw}", quiet=True).change(top=None)
    p = np.array([each.p for each in changes])
    shares = [float(np.mean(p <= level)) for level in (0.001, 0.01, 0.05, 0.5)]
    return [*shares, min(each.q for each in changes) < 0.05, changes[0].score]


def halves(folder: Path, preset: str) -> str:
    some, rows = articles()[:400], []
    lines = [line for article in some for line in article.splitlines()]
    for name, texts, share in (
        ("speeches", speeches(), 0.5),
        ("articles", some, 0.5),
        ("paragraphs", lines, 0.02),
    ):
        sides = np.random.default_rng(1).random((len(texts), DRAWS)) < share
        run = trained(folder / f"{name}.zarr", texts, sides, preset)
        draws = np.array(
            [kept(folder / f"{name}-{d}.json", partial(null_draw, run, d)) for d in range(DRAWS)]
        )
        shares = [f"{each:.4f}" for each in draws[:, :4].mean(axis=0)]
        rows.append(
            [f"{len(texts):,} {name}", f"{share:.0%}", *shares, int(draws[:, 4].sum()), draws[:, 5].max()]
        )
    levels = [f"p ≤ {level}" for level in (0.001, 0.01, 0.05, 0.5)]
    return markdown(["documents", "on one side", *levels, "draws with a q below 0.05", "highest score"], rows)


def swaps(folder: Path, preset: str) -> str:
    rows = []
    for name, texts in (("speeches", speeches()), ("articles", articles())):
        rng = np.random.default_rng(2)
        words = to_swap(texts, rng)
        sides = rng.random((len(texts), 1)) < 0.5
        changed = [
            swapped(text, words) if side else text for text, side in zip(texts, sides[:, 0], strict=True)
        ]
        run = trained(folder / f"swapped-{name}.zarr", changed, sides, preset)
        changes = rsv_stream.Study(run, by="side0", quiet=True).change(top=None)
        found, top = (
            {each.word for each in changes if each.q < 0.05},
            {each.word for each in changes[:SWAPPED]},
        )
        rows.append([name, len(changes), len(found & {*words}), len(found - {*words}), len(top & {*words})])
    return markdown(
        ["documents", "tested", "swapped words at q below 0.05", "others", "swapped in the top 20"], rows
    )


def speakers(folder: Path, preset: str) -> str:
    """Presidents on random sides. Words are swapped on one side of the last draw, in a run of its own."""
    texts, presidents, rng = speeches(), speeches("president"), np.random.default_rng(3)
    names, numbers = np.unique(presidents, return_inverse=True)
    sides = np.array([rng.permutation(len(names))[numbers] % 2 for _ in range(DRAWS)]).T
    words = to_swap(texts, rng)
    changed = [swapped(text, words) if side else text for text, side in zip(texts, sides[:, -1], strict=True)]
    plain = trained(folder / "presidents.zarr", texts, sides, preset, president=presidents)
    planted = trained(
        folder / "swapped-presidents.zarr", changed, sides[:, -1:], preset, president=presidents
    )

    def draw(number: int, cluster: str | None) -> list[float]:
        changes = rsv_stream.Study(plain, by=f"side{number}", cluster=cluster, quiet=True).change(top=None)
        return [float(np.mean([each.p <= 0.05 for each in changes])), sum(each.q < 0.05 for each in changes)]

    rows = []
    for name, cluster in (("default", None), ("none", "none")):
        draws = [
            kept(folder / f"presidents-{name}-{d}.json", partial(draw, d, cluster)) for d in range(DRAWS)
        ]
        shares, false = np.array(draws).T
        changes = rsv_stream.Study(planted, by="side0", cluster=cluster, quiet=True).change(top=None)
        found = {each.word for each in changes if each.q < 0.05}
        share = f"{shares.mean():.1%} ({shares.min():.1%} to {shares.max():.1%})"
        counts = [np.count_nonzero(false), false.max(), len(found & {*words}), len(found - {*words})]
        rows.append([name, share, *map(int, counts)])
    headings = ["draws with a q below 0.05", "most in a draw", f"of {SWAPPED} swapped words found", "others"]
    return markdown(["--cluster", "p ≤ 0.05", *headings], rows)


def to_swap(texts: list[str], rng: np.random.Generator) -> list[str]:
    counts = Counter(word for text in texts for word in re.findall(r"\b[a-z]{3,}\b", text.lower()))
    frequent = [word for word, count in counts.most_common() if count >= 100]
    return [frequent[rank] for rank in np.sort(rng.choice(len(frequent), SWAPPED, replace=False))]


def swapped(text: str, words: list[str]) -> str:
    """Each word changes places with its neighbour in the list."""
    partners = {word: words[place ^ 1] for place, word in enumerate(words)}
    return re.sub(r"\w+", lambda word: partners.get(word[0].lower(), word[0]), text)


def skip_gram(words: list[str]) -> list[float]:
    """The cosine distances after Procrustes, with both spaces centred at unit length."""
    from gensim.models import Word2Vec

    def sentences(path: Path) -> list[list[str]]:
        with lzma.open(path, "rt", encoding="utf-8") as file:
            return [line.lower().split() for line in file if line.strip()]

    old, new = (Word2Vec(sentences(path), sg=1, window=5, workers=2).wv for path in LATIN)
    shared = [word for word in old.index_to_key if word in new]
    cosines = aligned_cosines(old[shared], new[shared])
    return [1 - cosines[shared.index(word)] for word in words]


def latin(folder: Path, preset: str) -> str:
    with (DATA / "tasks/change/latin/truth.tsv").open(encoding="utf-8") as file:
        truth = {row["word"]: float(row["graded"]) for row in csv.DictReader(file, delimiter="\t")}
    run = folder / "latin.zarr"
    rsv_stream.train(LATIN, run, preset=preset, format="tokens", document="paragraph", quiet=True)
    ours = {each.word: each.score for each in rsv_stream.change(run, "file", words=truth, top=None)}
    methods = {"rsv change": [ours[word] for word in truth]}
    methods["skip-gram"] = kept(folder.parent / "skip-gram.json", partial(skip_gram, [*truth]))
    rows = [[name, *spearman(scores, [*truth.values()])] for name, scores in methods.items()]
    return markdown(["method", "Spearman", "95% from", "to"], rows)


def spearman(scores: list[float], truth: list[float]) -> list[float]:
    def rho(first: np.ndarray, second: np.ndarray) -> float:
        return float(stats.spearmanr(first, second).statistic)

    bounds = stats.bootstrap((scores, truth), rho, paired=True, method="percentile", random_state=0)
    return [rho(scores, truth), *map(float, bounds.confidence_interval)]


if __name__ == "__main__":
    parts = {part.__name__: part for part in (halves, swaps, speakers, latin)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=parts)
    parser.add_argument("--preset", default="best")
    args = parser.parse_args()
    (args.folder / args.preset).mkdir(parents=True, exist_ok=True)
    for name in args.parts:
        print(parts[name](args.folder / args.preset, args.preset), flush=True)
