"""Commands that study how words are used: examples, change, similarity, axis, weat and compare."""

import argparse
import json
from functools import partial
from typing import TYPE_CHECKING, Any

import rsv_stream
from rsv_stream.cli.options import add_json, add_top, flag_options, split_commas, whole_number
from rsv_stream.cli.terminal import BAR, is_terminal, print_table, shown, tell
from rsv_stream.settings import FIELDS
from rsv_stream.studies.results import Example, Results, Usage, WordChange, figure, interval

if TYPE_CHECKING:
    from rsv_stream.studies.study import Study


_LEVEL = 0.95

_RUNNING = ("workers", "memory", "scheduler")
_NAMED_GROUPS = 12
_COUNT_COLUMNS = 6  # with more groups than this, one column has the uses in all

_WEAT_LISTS = {"x": "targets", "y": "other targets", "a": "attributes", "b": "other attributes"}

_NO_TEST = (
    "These scores are no test: two random halves of one corpus can score as high. "
    "For p and q, train one run on both corpora and use `rsv change`."
)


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

    cuts = split_commas(map(without_date_commas, args.cuts or ()))
    options = {name: getattr(args, name) for name in ("by", "where", "cluster", "seed")}
    return rsv_stream.Study(args.run, cuts=cuts, level=_level(args), **options, **running)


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


def print_example(example: Example, indent: int = 0) -> None:
    about = [example.source, *example.labels()]
    print(" " * indent + shown(example.sentence))
    print(" " * (indent + 4) + shown(", ".join(about)))


def examples_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "A sentence is shown as its tokens were counted."
    parser.add_argument("run", metavar="RUN")
    parser.add_argument("word", metavar="WORD")
    add_where(parser)
    add_top(parser, "sentences", 10)
    add_json(parser)


def examples_command(args: argparse.Namespace) -> None:
    found = rsv_stream.examples(args.run, args.word, where=args.where, top=args.top)
    if args.json:
        print(json.dumps(found.records()))
        return
    for example in found:
        print_example(example)


def change_arguments(parser: argparse.ArgumentParser) -> None:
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
    parser.add_argument(
        "-n",
        "--top",
        type=partial(whole_number, low=0),
        metavar="N",
        help="words to show; 0 is all (default: 20)",
    )
    add = partial(parser.add_argument, type=whole_number, metavar="N")
    add("--min-count", default=50, help="test the words with this many uses (default: 50)")
    add("--among", default=20_000, help="test only the N most frequent words (default: 20,000)")
    parser.add_argument("--html", metavar="FILE", help="also write a page about the words shown")
    parser.add_argument("--overwrite", action="store_true", help="let --html replace any file of that name")
    add_json(parser)
    for name in _RUNNING:
        parser.add_argument(f"--{name}", **flag_options(FIELDS[name]))
    parser.add_argument("--quiet", action="store_true", help="show no progress")


def change_command(args: argparse.Namespace) -> None:
    from rsv_stream.io.outputs import check_output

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


def similarity_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN")
    parser.add_argument("words", nargs=2, metavar="WORD")
    add_groups(parser)
    add_json(parser)


def similarity_command(args: argparse.Namespace) -> None:
    print_estimates(open_study(args).similarity(*args.words), args, ["group"], "cosine")


def axis_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "A position above 0 is nearer to the words of --to."
    parser.add_argument("run", metavar="RUN")
    parser.add_argument("words", nargs="+", metavar="WORD")
    parser.add_argument("--from", dest="start", nargs="+", required=True, metavar="WORD", help="one pole")
    parser.add_argument("--to", dest="end", nargs="+", required=True, metavar="WORD", help="the other")
    add_groups(parser)
    add_json(parser)


def axis_command(args: argparse.Namespace) -> None:
    words, start, end = map(split_commas, (args.words, args.start, args.end))
    print_estimates(open_study(args).axis(words, start=start, end=end), args, ["word", "group"], "position")


def weat_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "An effect above 0 pairs the words of -x with those of -a, and -y with -b."
    parser.add_argument("run", metavar="RUN")
    for name, about in _WEAT_LISTS.items():
        parser.add_argument(f"-{name}", nargs="+", required=True, metavar="WORD", help=about)
    add_groups(parser)
    add_json(parser)


def weat_command(args: argparse.Namespace) -> None:
    lists = [split_commas(getattr(args, name)) for name in _WEAT_LISTS]
    print_estimates(open_study(args).weat(*lists), args, ["group"], "effect")


def compare_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _NO_TEST
    parser.add_argument("runs", nargs=2, metavar="RUN", help="a run, or a word2vec, GloVe or fastText file")
    add_top(parser, "words", 20)
    parser.add_argument(
        "--neighbors", type=whole_number, default=5, metavar="N", help="neighbours in each run (default: 5)"
    )
    parser.add_argument(
        "--min-count",
        type=whole_number,
        metavar="N",
        help="rank only words that both runs have this often (default: 50, or less for a small corpus)",
    )
    add_json(parser)


def compare_command(args: argparse.Namespace) -> None:
    from rsv_stream.io.remote import redact
    from rsv_stream.model.comparison import compare, unlike_settings
    from rsv_stream.model.model import Model, open_vectors

    first, second = map(open_vectors, args.runs)
    if isinstance(first, Model) and isinstance(second, Model) and (unlike := unlike_settings(first, second)):
        tell(f"warning: the runs differ in {', '.join(unlike)}, which moves words too")
    changes = compare(first, second, topn=args.top, neighbors=args.neighbors, min_count=args.min_count)
    if args.json:
        print(json.dumps([change._asdict() for change in changes]))
        return
    for change in changes:
        print(f"{shown(change.word)}  score {change.score:.2f}, cosine {change.cosine:.3f}")
        sides = zip(map(redact, args.runs), change.counts, change.neighbors, strict=True)
        rows = ((name, "" if count is None else f"{count:,}×", " ".join(near)) for name, count, near in sides)
        print_table(rows, "<><", indent=2)
    print(f"\n{_NO_TEST}")
