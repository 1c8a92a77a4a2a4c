import argparse

from rsv_stream.cli.options import add_settings, given_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "corpus",
        nargs="*",
        metavar="CORPUS",
        help="files, folders, globs, URLs, or - for standard input; none: the text that the run holds",
    )
    parser.add_argument("-o", "--output", required=True, metavar="RUN", help="a folder or URL for the run")
    add_settings(parser, "method", "input", "tokens", "running")


def run(args: argparse.Namespace) -> None:
    from rsv_stream.stages.train import train

    train(args.corpus or None, args.output, **given_settings(args))
