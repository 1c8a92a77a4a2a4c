"""Redo Table 1, Figure 1 and Table 2 of Madhyastha, Carreras and Quattoni (2015).

    rsv train corpus/ -o rsv.zarr --preset paper --min-count 20 --dim 100
    rsv train corpus/ -o bag.zarr --preset paper --min-count 20 --context window --window 10
    python pipelines/bilexical.py en_ewt-ud-train.conllu.xz -o results \\
        --vectors rsv=rsv.zarr --vectors skip-gram=skipgram.txt --bag-of-words bag.zarr

Each curve is saved as it is finished, so the same command goes on where it stopped.
"""

import argparse
from pathlib import Path

from bilexical_study.experiment import Source, experiment
from bilexical_study.output import figure_1, table_1, table_2
from common import one_line_on_failure
from dask.system import CPU_COUNT
from matplotlib.figure import Figure


def named_vectors(text):
    name, equals, location = text.partition("=")
    return (name, location) if equals else (Path(text).name, text)


def arguments():
    """The options, and the φ that they name."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("treebank", help="CoNLL-U: a file, a folder or a glob")
    add("-o", "--output", type=Path, required=True, help="the folder for the results")
    add("--vectors", type=named_vectors, action="append", default=[], metavar="NAME=PATH")
    add("--bag-of-words", metavar="RUN", help="a run with --preset paper --context window --window 10")
    add("--splits", type=int, default=5, help="splits of the queries (default: 5)")
    add("--bag-splits", type=int, default=3, help="those for the bag of words (default: 3)")
    add("--workers", type=int, default=CPU_COUNT, metavar="N", help="processes (default: one a core)")
    args = parser.parse_args()
    sources = [Source(name, location, False, args.splits) for name, location in args.vectors]
    if args.bag_of_words:
        sources.append(Source("bag of words", args.bag_of_words, True, args.bag_splits))
    if not sources:
        parser.error("give --vectors or --bag-of-words")
    if min(args.splits, args.bag_splits, args.workers) < 1:
        parser.error("--splits, --bag-splits and --workers must be 1 or more")
    if len({source.name for source in sources}) < len(sources):
        parser.error("give each of the --vectors a name of its own")
    return args, sources


def main():
    args, sources = arguments()
    figure = Figure(figsize=(13, 9), layout="constrained")
    curves = experiment(args.treebank, sources, args.output, args.workers)
    for name, table in {"table-1.md": table_1(curves), "table-2.md": table_2(curves)}.items():
        (args.output / name).write_text(table, encoding="utf-8")
        print(table)
    figure_1(figure, curves).savefig(args.output / "figure-1.png", dpi=110)


if __name__ == "__main__":
    with one_line_on_failure("bilexical.py"):
        main()
