import argparse
import json
import sys

from rsv_stream.cli.arguments import add_json, add_top
from rsv_stream.cli.output import print_table, shown
from rsv_stream.errors import RsvError
from rsv_stream.outputs import as_cell


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Sent to a file, the list has tabs and no header, so that --phrases FILE takes it."
    parser.add_argument("run", metavar="RUN")
    add_top(parser, "phrases", None)
    parser.add_argument(
        "--by", choices=("count", "score"), default="count", help="the order (default: count)"
    )
    add_json(parser)


def run(args: argparse.Namespace) -> None:
    from rsv_stream.model.model import load

    model = load(args.run)
    if not model.settings["phrases"]:
        raise RsvError(f"{args.run} has no phrases: train it with --phrases auto, or --phrases FILE")
    phrases = model.phrases
    if args.by == "score":
        phrases = sorted(phrases, key=lambda phrase: -(phrase.score or 0))
    phrases = phrases[: args.top]
    rows = [
        (word, "-" if count is None else str(count), "-" if score is None else f"{score:.3f}")
        for word, count, score in phrases
    ]
    if args.json:
        print(json.dumps([phrase._asdict() for phrase in phrases]))
    elif sys.stdout.isatty():
        print_table([("phrase", "occurrences", "score"), *rows], "<>>")
    else:
        sys.stdout.writelines(f"{as_cell(shown(word))}\t{count}\t{score}\n" for word, count, score in rows)
