import argparse

from rsv_stream.cli.next_step import suggest_next
from rsv_stream.cli.options import add_settings, given_corpus, given_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Settings that are not given stay as they are in the run, but for --encoding and --on-error."
    )
    parser.add_argument("run", metavar="RUN")
    parser.add_argument(
        "corpus",
        nargs="*",
        metavar="CORPUS",
        help="files, folders, globs, URLs, or - for standard input; none: finish an interrupted update",
    )
    parser.add_argument("--align", action="store_true", help="rotate the new vectors onto the old ones")
    add_settings(parser, "input", "download", "running", "tokens", "method")


def run(args: argparse.Namespace) -> None:
    from rsv_stream.api.update import update

    given = given_settings(args)
    suggest_next(args.run, update(args.run, given_corpus(args), align=args.align, **given), given)
