import argparse
import sys

from rsv_stream.cli.options import add_settings, given_corpus, given_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpus", nargs="*", metavar="CORPUS", help="files, folders, globs, URLs, or -")
    add_settings(parser, "input", "tokens", "download")


def run(args: argparse.Namespace) -> None:
    from rsv_stream.api.tokenize import tokenized

    sys.stdout.buffer.writelines(tokenized(given_corpus(args), **given_settings(args)))
