import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="it can then no longer be retrained, updated or merged")
    parser.add_argument(
        "--quantize", action="store_true", help="keep only what look-up and encode need, in 8 bits"
    )
    parser.add_argument("-o", "--output", metavar="COPY", help="write a copy, and leave the run as it is")
    parser.add_argument("--overwrite", action="store_true", help="replace a run that COPY holds")
    parser.add_argument("--force", action="store_true", help="break another writer's lease on a remote run")


def run(args: argparse.Namespace) -> None:
    from rsv_stream.api.slim import slim

    slim(args.run, args.force, quantize=args.quantize, output=args.output, overwrite=args.overwrite)
