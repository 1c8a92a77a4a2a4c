import argparse

from rsv_stream.cli.next_step import suggest_next
from rsv_stream.cli.options import add_settings, given_settings
from rsv_stream.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Settings that are not given are the output's if it is one of the runs, or else the first's."
    )
    parser.add_argument("runs", nargs="+", metavar="RUN", help="runs that share no text")
    parser.add_argument(
        "-o", "--output", required=True, metavar="RUN", help="a folder or URL, which may be one of the runs"
    )
    # Nothing is read, but tree contexts meet the stored sentences that are no trees.
    reading = Settings().group("input").keys() - {"on_error"}
    add_settings(parser, "method", "input", "running", without=reading)


def run(args: argparse.Namespace) -> None:
    from rsv_stream.api.merge import merge

    given = given_settings(args)
    suggest_next(args.output, merge(args.runs, args.output, **given), given)
