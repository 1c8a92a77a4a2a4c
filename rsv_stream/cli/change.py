import argparse
import json
from functools import partial
from typing import TYPE_CHECKING, Any

from rsv_stream.cli.arguments import add_json, split_commas, whole_number
from rsv_stream.cli.output import print_table, shown
from rsv_stream.cli.study_options import add_groups, open_study, print_example
from rsv_stream.cli.terminal import BAR, is_terminal, tell
from rsv_stream.settings import FIELDS
from rsv_stream.studies.results import Results, figure, interval
from rsv_stream.studies.rows import Usage, WordChange

if TYPE_CHECKING:
    from rsv_stream.studies.study import Study

_RUNNING = ("workers", "memory", "scheduler")
_NAMED_GROUPS = 12
_COUNT_COLUMNS = 6  # with more groups than this, one column has the uses in all


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "p comes from permuting documents or clusters, and q allows for the number of words tested."
    )
    parser.add_argument("run", metavar="RUN")
    add_groups(parser)
    parser.add_argument(
        "--word",
        nargs="+",
        action="extend",
        metavar="WORD",
        help="test just these words, and show their path, neighbours and examples",
    )
    counts = {
        "--min-count": (50, "test the words with this many uses"),
        "--among": (20_000, "test only the N most frequent words"),
    }
    parser.add_argument(
        "-n",
        "--top",
        type=partial(whole_number, low=0),
        metavar="N",
        help="words to show; 0 is all (default: 20)",
    )
    for flag, (default, about) in counts.items():
        parser.add_argument(
            flag, type=whole_number, default=default, metavar="N", help=f"{about} (default: {default:,})"
        )
    parser.add_argument("--html", metavar="FILE", help="also write a page about the words shown")
    parser.add_argument("--overwrite", action="store_true", help="let --html replace any file of that name")
    add_json(parser)
    for name in _RUNNING:
        parser.add_argument(
            f"--{name}", metavar=FIELDS[name].metadata["value"], help=FIELDS[name].metadata["about"]
        )
    parser.add_argument("--quiet", action="store_true", help="show no progress")


def run(args: argparse.Namespace) -> None:
    from rsv_stream.outputs import check_output

    if args.html:  # before the long work
        check_output(args.html, overwrite=args.overwrite)
    running = {name: getattr(args, name) for name in _RUNNING}
    study = open_study(
        args, **running, quiet=args.quiet, progress=BAR if is_terminal() and not args.quiet else None
    )
    words = _words(study, args.word) if args.word else None
    tested = study.change(words, top=None, min_count=args.min_count, among=args.among)
    top = (None if words else 20) if args.top is None else args.top or None
    changes = tested[:top]
    usage: Results[Usage] = study.usage(words) if words else Results()
    if args.json:
        print(json.dumps(_as_json(study, len(tested), changes, usage)))
    else:
        _print_ranking(study, tested, changes)
        for word in dict.fromkeys(each.word for each in usage):
            _print_usage(study, [each for each in usage if each.word == word])
    if args.html:
        study.write_page(args.html, changes, overwrite=args.overwrite)
        if not args.quiet:
            tell(f"wrote {args.html}")


def _words(study: "Study", typed: list[str]) -> list[str]:
    """Commas separate words, unless they belong to a word or phrase of the vocabulary."""
    return [word for each in typed for word in ([each] if each in study.model else split_commas([each]))]


def _as_json(
    study: "Study", tested: int, changes: Results[WordChange], usage: Results[Usage]
) -> dict[str, Any]:
    groups = [{"name": name, "documents": count} for name, count in study.groups.items()]
    facts = {
        "by": study.by,
        "cluster": study.cluster,
        "groups": groups,
        "tested": tested,
        "words": changes.records(),
    }
    return facts | ({"usage": usage.records()} if usage else {})


def _print_ranking(study: "Study", tested: list[WordChange], changes: list[WordChange]) -> None:
    sizes = [f"{name} ({count:,})" for name, count in study.groups.items()]
    if len(sizes) > _NAMED_GROUPS + 1:
        sizes[_NAMED_GROUPS:] = [f"and {len(sizes) - _NAMED_GROUPS} more groups"]
    print(shown(f"Documents by {study.by}: {'; '.join(sizes)}"))
    if study.cluster:
        print(shown(f"Documents with the same {study.cluster} are permuted together"))
    if len(tested) > 1 and tested[0].q is not None:
        print(f"{sum((each.q or 1) < 0.05 for each in tested):,} of {len(tested):,} words differ at q < 0.05")
    apart = len(study.groups) <= _COUNT_COLUMNS
    table = [["word", "score", "p", "q", *(study.groups if apart else ["uses"])]]
    for each in changes:
        counts = each.counts.values() if apart else [sum(each.counts.values())]
        table.append(
            [each.word, f"{each.score:.3f}", figure(each.p), figure(each.q), *(f"{n:,}×" for n in counts)]
        )
    if changes:
        print()
        print_table(table, "<" + ">" * (len(table[0]) - 1))


def _print_usage(study: "Study", usage: list[Usage]) -> None:
    origin = "the first" if study.ordered else "the others"
    table = [
        [usage[0].word, "uses", "per million", f"distance from {origin}", f"{100 * study.level:g}% interval"]
    ]
    for each in usage:
        distance = "too few documents" if each.distance is None else f"{each.distance:.3f}"
        table.append(
            [
                each.group,
                f"{each.uses:,}",
                f"{each.per_million:,.1f}",
                distance,
                interval(each.low, each.high),
            ]
        )
    print()
    print_table(table, "<>>>>")
    for each in filter(lambda each: each.examples, usage):
        print("\n" + shown(f"{each.group}: {' '.join(near.word for near in each.neighbors)}"))
        for example in each.examples:
            print_example(example, indent=2)
