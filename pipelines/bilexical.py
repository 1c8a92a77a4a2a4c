"""Redo Table 1, Figure 1 and Table 2 of Madhyastha, Carreras and Quattoni (2015).

    rsv train corpus/ -o rsv.zarr --min-count 20 --dim 100
    rsv train corpus/ -o bag.zarr --min-count 20 --context window --window 10
    python pipelines/bilexical.py en_ewt-ud-train.conllu.xz -o results \\
        --vectors rsv=rsv.zarr --vectors skip-gram=skipgram.txt --bag-of-words bag.zarr

Each curve is saved as it is finished, so the same command goes on where it stopped.
"""

import argparse
import hashlib
import json
import sys
from collections import defaultdict
from functools import cache, partial
from pathlib import Path
from statistics import mean, median_low, stdev

from threadpoolctl import threadpool_limits

from rsv_stream.bilexical import baselines
from rsv_stream.bilexical.counting import count_pairs
from rsv_stream.bilexical.dataset import build_dataset
from rsv_stream.bilexical.matrices import Factors
from rsv_stream.bilexical.measures import operations
from rsv_stream.bilexical.options import Options
from rsv_stream.bilexical.relations import NAMED
from rsv_stream.bilexical.selection import path
from rsv_stream.bilexical.tailoring import open_features
from rsv_stream.errors import RsvError, require
from rsv_stream.model.vectors import WordVectors
from rsv_stream.settings import Settings
from rsv_stream.version import VERSION

LEARNERS = {
    "nuclear": Options(),
    "rank 5": Options(rank=5),
    "rank 10": Options(rank=10),
    "ℓ2": Options(penalty="l2"),
    "ℓ1": Options(penalty="l1"),
}
TABLE_1 = ("frequency", "unsupervised", *LEARNERS)
FIGURE_1 = {"nuclear": "o-", "ℓ2": "s--", "ℓ1": "^-.", "projected": ".:", "unsupervised": "*"}
TABLE_2_RELATIONS = ("noun-adjective", "object-verb")
TABLE_2_WORDS = ("city", "securities", "board", "debt", "law", "director")
PROJECTED_RANKS = (1, 2, 5, 10, 20, 50, 100, 200)


def measured(split, weights):
    cost = operations(weights, split.test.features, split.test.candidates)
    return {"accuracy": split.test.accuracy(weights), "operations": cost}


def learnt_curve(split, options):
    """Test figures at each τ. The path, and the choice of a point on it, rest on development queries."""
    curve = []
    for point in path(split.train, split.development, options):
        weights = point.fit.weights
        rank = weights.rank if isinstance(weights, Factors) else None
        curve.append({**measured(split, weights), "development": point.accuracy, "rank": rank})
    return curve


def curve_of(method, split):
    if method == "frequency":
        return [{"accuracy": baselines.frequency_accuracy(split)}]
    if method == "unsupervised":
        cost = baselines.unsupervised_operations(split)
        return [{"accuracy": baselines.unsupervised_accuracy(split), "operations": cost}]
    if method == "projected":
        directions = baselines.singular_directions(split)
        ranks = [rank for rank in PROJECTED_RANKS if rank <= len(directions)]
        return [measured(split, baselines.projection(directions, rank)) for rank in ranks]
    return learnt_curve(split, LEARNERS[method])


def neighbours(dataset, split):
    """Each word's nearest queries, at the rank that does best on the development queries."""
    best = max(path(split.train, split.development, Options()), key=lambda point: point.accuracy)
    queries = WordVectors(dataset.query_words, dataset.everything.features @ best.fit.weights.left)
    known = [word for word in TABLE_2_WORDS if word in queries]
    return {word: [near for near, _ in queries.most_similar(word, topn=5)] for word in known}


def fingerprint(dataset):
    features, candidates, counts = dataset.everything
    digest = hashlib.sha256(json.dumps([VERSION, dataset.query_words]).encode())
    for array in (features, candidates, counts.indptr, counts.indices, counts.data):
        digest.update(array.tobytes())
    return digest.hexdigest()[:16]


def once(file, make):
    if not file.exists():
        draft = file.with_suffix(".partial")
        draft.write_text(json.dumps(make()))
        draft.replace(file)
    return json.loads(file.read_text())


def experiment(args):
    """Curves by (relation, φ), method and split; and neighbours by (relation, φ)."""
    sources = [(name, location, False, args.splits) for name, location in args.vectors]
    if args.bag_of_words:
        sources.append(("bag of words", args.bag_of_words, True, args.bag_splits))
    pairs_of = cache(lambda relation: count_pairs([args.treebank], relation, Settings(quiet=True)).pairs)
    curves, nearest = defaultdict(lambda: defaultdict(list)), {}
    opened = [open_features(location, is_bag) for _, location, is_bag, _ in sources]  # refuses a bad one now
    for (name, _, _, splits), features in zip(sources, opened, strict=True):
        for relation in NAMED:
            dataset = build_dataset(pairs_of(relation), features, Options.max_words)
            folder = args.output / "curves" / f"{relation}-{fingerprint(dataset)}"
            folder.mkdir(parents=True, exist_ok=True)
            for seed in range(splits):
                print(f"{name}, {relation}, split {seed + 1} of {splits}", file=sys.stderr)
                split = dataset.split(seed)
                for number, method in enumerate(("projected", *TABLE_1)):
                    curve = once(folder / f"{seed}-{number}.json", partial(curve_of, method, split))
                    curves[relation, name][method].append(curve)
            if relation in TABLE_2_RELATIONS:
                find = partial(neighbours, dataset, dataset.split(0))
                nearest[relation, name] = once(folder / "neighbours.json", find)
    return curves, nearest


def chosen(curves):
    return [max(curve, key=lambda point: point.get("development", 0)) for curve in curves]


def markdown(rows):
    rows = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    escaped = str.maketrans({mark: "\\" + mark for mark in "\\`*_[]<>|&"})
    return "".join("| " + " | ".join(cell.translate(escaped) for cell in row) + " |\n" for row in rows)


def table_1(curves):
    """Mean test accuracy in percent; the nuclear norm's median rank; rank 10's gain and its deviation."""
    rows, names = [["relation", "φ", *TABLE_1, "rank 10 − unsupervised"]], [name for _, name in curves]
    for relation in (*NAMED, "mean"):
        for name in dict.fromkeys(names):
            covered = [curves[one, name] for one in NAMED if relation in (one, "mean")]
            cells = {method: by_split([one[method] for one in covered]) for method in TABLE_1}
            gains = [a - b for a, b in zip(cells["rank 10"], cells["unsupervised"], strict=True)]
            texts = {method: f"{mean(values):.1f}" for method, values in cells.items()}
            if relation != "mean":
                texts["nuclear"] += (
                    f" ({median_low(point['rank'] for point in chosen(covered[0]['nuclear']))})"
                )
            spread = f" ± {stdev(gains):.1f}" if len(gains) > 1 else ""
            rows.append([relation, name, *texts.values(), f"{mean(gains):+.1f}{spread}"])
    return markdown(rows)


def by_split(relations):
    """For each split, the chosen points' accuracy in percent, averaged over the relations."""
    splits = zip(*map(chosen, relations), strict=True)
    return [100 * mean(point["accuracy"] for point in points) for points in splits]


def table_2(nearest):
    rows = [["φ", "query", *TABLE_2_RELATIONS]]
    for name in dict.fromkeys(name for _, name in nearest):
        for word in TABLE_2_WORDS:
            found = (nearest[relation, name].get(word, ["(not a query)"]) for relation in TABLE_2_RELATIONS)
            rows.append([name, word, *map(", ".join, found)])
    return markdown(rows)


def figure_1(figure, curves):
    """A point is the mean over the splits of one place on the path, as far as all their paths go."""
    names = list(dict.fromkeys(name for _, name in curves))
    for axes, relation in zip(figure.subplots(2, 3).T.flat, NAMED, strict=True):
        for colour, name in enumerate(names):
            for method, style in FIGURE_1.items():
                places = list(zip(*curves[relation, name][method], strict=False))
                costs = [mean(point["operations"] for point in place) for place in places]
                scores = [100 * mean(point["accuracy"] for point in place) for place in places]
                label = f"{name}: {method}".replace("$", r"\$")
                axes.plot(costs, scores, style, color=f"C{colour}", markersize=4, linewidth=1, label=label)
        axes.set(title=relation, xscale="log", xlabel="operations a query", ylabel="pairwise accuracy (%)")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=len(names))
    return figure


def named_vectors(text):
    name, equals, location = text.partition("=")
    return (name, location) if equals else (Path(text).name, text)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("treebank", help="CoNLL-U: a file, a folder or a glob")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the folder for the results")
    parser.add_argument("--vectors", type=named_vectors, action="append", default=[], metavar="NAME=PATH")
    parser.add_argument("--bag-of-words", metavar="RUN", help="a run with --context window --window 10")
    parser.add_argument("--splits", type=int, default=5, help="splits of the queries (default: 5)")
    parser.add_argument("--bag-splits", type=int, default=1, help="those for the bag of words (default: 1)")
    args = parser.parse_args()
    if not (args.vectors or args.bag_of_words) or min(args.splits, args.bag_splits) < 1:
        parser.error("give --vectors or --bag-of-words, and at least one split")
    if len(dict(args.vectors)) < len(args.vectors):
        parser.error("give each of the --vectors a name of its own")
    figure = require("matplotlib.figure", "report").Figure(figsize=(13, 9), layout="constrained")
    with threadpool_limits(1, "blas"):
        curves, nearest = experiment(args)
    tables = {"table-1.md": table_1(curves), "table-2.md": table_2(nearest)}
    for name, table in tables.items():
        (args.output / name).write_text(table, encoding="utf-8")
        print(table)
    figure_1(figure, curves).savefig(args.output / "figure-1.png", dpi=110)


if __name__ == "__main__":
    try:
        main()
    except (RsvError, OSError) as error:
        print(f"bilexical.py: {error}", file=sys.stderr)
        sys.exit(2)
