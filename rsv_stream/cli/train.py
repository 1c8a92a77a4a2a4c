import argparse

from rsv_stream.cli.next_step import suggest_next
from rsv_stream.cli.options import add_settings, given_corpus, given_settings
from rsv_stream.cli.output import print_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "corpus",
        nargs="*",
        metavar="CORPUS",
        help="files, folders, globs, URLs, or - for standard input; none: the text that the run holds",
    )
    parser.add_argument("-o", "--output", required=True, metavar="RUN", help="a folder or URL for the run")
    parser.add_argument("--dry-run", action="store_true", help="only print shards, memory, disk and time")
    add_settings(parser, "method", "input", "tokens", "download", "running")


def run(args: argparse.Namespace) -> None:
    if args.dry_run:
        from rsv_stream.pipeline.estimate import estimate
        from rsv_stream.pipeline.inherited import inherited_settings
        from rsv_stream.store.run import Run

        given = given_settings(args)
        given |= inherited_settings(Run(args.output), given).settings.group("input", "tokens", "method")
        print_table(estimate(given_corpus(args), args.output, given).rows())
    else:
        from rsv_stream.api.train import train

        given = given_settings(args)
        suggest_next(args.output, train(given_corpus(args), args.output, **given), given)
