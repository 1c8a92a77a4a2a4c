"""What the commands of a study share: choosing and grouping documents, and printing estimates."""

import argparse
import json
from functools import partial
from typing import TYPE_CHECKING, Any

from rsv_stream.cli.arguments import split_commas, whole_number
from rsv_stream.cli.output import print_table, shown
from rsv_stream.cli.terminal import tell
from rsv_stream.studies.results import Results, interval

if TYPE_CHECKING:
    from rsv_stream.studies.rows import Example
    from rsv_stream.studies.study import Study

_LEVEL = 0.95


def add_where(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--where",
        action="append",
        metavar="CONDITION",
        help="use only these documents, as in 'year>=1945', party=Whig,Democratic or 'file=1990-*'; "
        "may be repeated",
    )


def add_groups(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--by", metavar="FIELD", help="the field whose values make the groups of documents")
    parser.add_argument(
        "--cuts", nargs="+", metavar="VALUE", help="divide that field into periods, each starting at a cut"
    )
    add_where(parser)
    parser.add_argument(
        "--cluster",
        metavar="FIELD|none",
        help="resample documents with the same value, such as an author, as one "
        "(default: the coarsest field that is nested in the groups and leaves enough units)",
    )
    parser.add_argument("--level", type=float, help=f"of the intervals (default: {_LEVEL})")
    parser.add_argument(
        "--seed", type=partial(whole_number, low=0), default=0, metavar="N", help="of every random choice"
    )


def open_study(args: argparse.Namespace, **running: Any) -> "Study":
    from rsv_stream.store.fields import without_date_commas
    from rsv_stream.studies.study import Study

    cuts = split_commas(map(without_date_commas, args.cuts or ()))
    options = {name: getattr(args, name) for name in ("by", "where", "cluster", "seed")}
    return Study(args.run, cuts=cuts, level=_level(args), **options, **running)


def _level(args: argparse.Namespace) -> float:
    return _LEVEL if args.level is None else float(args.level)


def print_estimates(results: Results[Any], args: argparse.Namespace, labels: list[str], name: str) -> None:
    """The `labels` columns, and the estimate that is called `name` with its interval."""
    records = results.records()
    if any(row[name] is None for row in records):
        tell("warning: there is no estimate where too few documents of a group have a word")
    if args.json:
        print(json.dumps(records))
        return
    table = [[*labels, name, f"{100 * _level(args):g}% interval"]]
    for row in records:
        value = "-" if row[name] is None else f"{row[name]:.3f}"
        table.append([*(row[label] for label in labels), value, interval(row["low"], row["high"])])
    print_table(table, "<" * len(labels) + ">>")


def print_example(example: "Example", indent: int = 0) -> None:
    about = [example.source, *example.labels()]
    print(" " * indent + shown(example.sentence))
    print(" " * (indent + 4) + shown(", ".join(about)))
