import argparse

from rsv_stream.cli.queries import add_source, open_source
from rsv_stream.model.exports.formats import FORMATS, choose_format


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument(
        "file",
        metavar="FILE",
        help="a file or URL (compressed if it ends in .gz, .bz2, .xz or .zst), - for standard output, "
        "or the projector's folder",
    )
    parser.add_argument(
        "--to",
        choices=FORMATS,
        help="the format (default: by the ending .txt or .vec for word2vec, .bin, .npz or .parquet)",
    )


def run(args: argparse.Namespace) -> None:
    to = choose_format(args.file, args.to)
    open_source(args).export(args.file, to)
