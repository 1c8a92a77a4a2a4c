import argparse

from rsv_stream.cli.options import add_settings, given_corpus, given_settings
from rsv_stream.settings import names_in

_FOR_RUNS_ONLY = ("force", "verify")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="the run whose model is used")
    parser.add_argument("corpus", nargs="*", metavar="CORPUS", help="files, folders, globs, URLs, or -")
    parser.add_argument("-o", "--output", required=True, metavar="FILE.parquet", help="a file or URL")
    parser.add_argument(
        "--overwrite", action="store_true", default=argparse.SUPPRESS, help="replace any file of that name"
    )
    parser.add_argument("--half", action="store_true", help="write float16")
    parser.add_argument(
        "--document",
        default=argparse.SUPPRESS,
        metavar="file|paragraph|line",
        help="what counts as one document in plain text (default: line)",
    )
    of_the_model = set(names_in("tokens")) - {"tokenizer"}
    add_settings(
        parser,
        "input",
        "tokens",
        "download",
        "running",
        without={"document", "overwrite", *_FOR_RUNS_ONLY, *of_the_model},
    )


def run(args: argparse.Namespace) -> None:
    from rsv_stream.api.encode import encode

    encode(args.run, given_corpus(args), args.output, half=args.half, **given_settings(args))
