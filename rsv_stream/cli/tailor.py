import argparse
import json
from functools import partial
from typing import Any

from rsv_stream.bilexical.options import OWN, PENALTIES, SHARED, Options
from rsv_stream.bilexical.relations import NAMED
from rsv_stream.cli.options import add_settings, given_settings
from rsv_stream.cli.output import print_table
from rsv_stream.settings import FIELDS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = partial(parser.add_argument, default=argparse.SUPPRESS)
    add("vectors", metavar="VECTORS", help="a run, or a word2vec or GloVe file")
    add(
        "pairs",
        nargs="*",
        default=[],
        metavar="PAIRS",
        help="CoNLL-U, or TSV or CSV of query, candidate and optional count",
    )
    add("-o", "--output", required=True, metavar="MODEL", help="the folder or URL to store the model in")
    add("--relation", metavar="NAME", help=f"in a treebank: {', '.join(NAMED)}, or a dependency label")
    add("--reverse", action="store_true", help="swap queries and candidates")
    add("--bag-of-words", action="store_true", help="start from the run's counts with 2,000 contexts")
    add("--penalty", choices=PENALTIES, help=f"the regulariser (default: {Options.penalty})")
    add("--rank", type=int, metavar="K", help="the most dimensions that the embeddings may have")
    add(
        "--tau", type=float, metavar="X", help="the penalty's weight (default: chosen on development queries)"
    )
    most = f"keep the N commonest queries and candidates (default: {Options.max_words:,})"
    add("--max-words", type=int, metavar="N", help=most)
    add("--seed", type=int, metavar="N", help=f"which split of the queries to use (default: {Options.seed})")
    add("--json", action="store_true", default=False, help="print JSON")
    add_settings(parser, "input", "download", "running", without=FIELDS.keys() - set(SHARED))


def run(args: argparse.Namespace) -> None:
    from rsv_stream.bilexical.tailoring import tailor

    report = tailor(args.vectors, args.pairs, args.output, **given_settings(args, OWN)).report
    if args.json:
        print(json.dumps(report))
    else:
        _print_report(report)


def _print_report(report: dict[str, Any]) -> None:
    queries, rank = report["queries"], report["rank"]
    words = f"{sum(queries.values()):,} queries and {report['candidates']:,} candidates"
    print(f"{report['pairs']:,.0f} pairs of {words}")
    print(f"{report['unknown_share']:.1%} of all pairs were dropped for an unknown word")
    if report["rare_share"]:
        print(f"{report['rare_share']:.1%} were dropped for a word beyond --max-words")
    print()
    rows = [
        (f"tailored, rank {rank}", report["accuracy"], f"{report['operations']:,}"),
        ("unsupervised", report["unsupervised_accuracy"], f"{report['unsupervised_operations']:,}"),
        (f"unsupervised, projected to {rank}", report["projected_accuracy"], ""),
        ("candidate frequency", report["frequency_accuracy"], ""),
    ]
    heading = (f"on {queries['test']:,} unseen queries", "accuracy", "operations")
    print_table([heading, *((name, f"{accuracy:.1%}", cost) for name, accuracy, cost in rows)], "<>>")
