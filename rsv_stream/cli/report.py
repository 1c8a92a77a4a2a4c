import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="a run's folder or URL")
    parser.add_argument(
        "-o", "--output", required=True, metavar="FILE.html", help="a file, a URL, or - for standard output"
    )


def run(args: argparse.Namespace) -> None:
    from rsv_stream.evaluation.report.page import write_report

    write_report(args.run, args.output)
