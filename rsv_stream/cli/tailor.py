import argparse
import dataclasses
import json
from functools import partial
from typing import Any

from rsv_stream.bilexical.options import OWN, PENALTIES, SHARED, Options
from rsv_stream.cli.options import add_settings, given_settings
from rsv_stream.cli.output import print_table
from rsv_stream.settings import FIELDS, flag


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
    for field in dataclasses.fields(Options):
        about, default = field.metadata["about"], field.default
        if default is False:
            add(flag(field.name), action="store_true", help=about)
        else:
            about += "" if default is None else f" (default: {default})"
            add(flag(field.name), metavar=field.metadata["value"] or "|".join(PENALTIES), help=about)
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
