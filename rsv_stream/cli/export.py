import argparse

from rsv_stream.cli.queries import add_source, open_source
from rsv_stream.model.exports.formats import FORMATS, choose_format


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument(
        "file",
        metavar="FILE",
        help="a file or URL (compressed if it ends in .gz, .bz2, .xz or .zst), - for standard output, "
        "or a folder for spacy, model2vec and projector",
    )
    parser.add_argument(
        "--to",
        choices=FORMATS,
        help="the format (default: by the ending .txt or .vec for word2vec, .bin, .npz or .parquet)",
    )
    parser.add_argument("--half", action="store_true", help="write float16, in npz, parquet and model2vec")
    parser.add_argument(
        "--overwrite", action="store_true", help="replace a file that is not an earlier export"
    )


def run(args: argparse.Namespace) -> None:
    to = choose_format(args.file, args.to, args.half)
    open_source(args).export(args.file, to, half=args.half, overwrite=args.overwrite)
