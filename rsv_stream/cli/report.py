import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="a run's folder or URL")
    parser.add_argument(
        "-o", "--output", required=True, metavar="FILE.html", help="a file, a URL, or - for standard output"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace any file of that name")
    for task, about in (("similarity", "rated word pairs"), ("analogy", "analogy questions")):
        about = f"score the vectors on {about}: a file or a folder; may be repeated"
        parser.add_argument(f"--{task}", action="append", default=[], type=Path, metavar="PATH", help=about)


def run(args: argparse.Namespace) -> None:
    from rsv_stream.evaluation.report.page import write_report

    write_report(args.run, args.output, args.similarity, args.analogy, args.overwrite)
