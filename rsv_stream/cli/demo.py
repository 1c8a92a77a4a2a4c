import argparse
import tempfile
from pathlib import Path

from rsv_stream.cli.output import print_table
from rsv_stream.cli.terminal import tell

_WORDS = ("matrix", "returns", "error", "larger", "three", "file", "should", "usually")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="RUN", help="keep the run here (default: keep nothing)")


def run(args: argparse.Namespace) -> None:
    from rsv_stream.api.demo import docstring_paragraphs
    from rsv_stream.api.train import train

    tell("Training on the docstrings of Python and its scientific packages.")
    tell("The first run also compiles the kernels, which takes about half a minute.")
    with tempfile.TemporaryDirectory() as scratch:
        location = args.output or Path(scratch, "demo.zarr")
        model = train(docstring_paragraphs(), location, min_count=10)
        print_table(
            (word, "→", " ".join(neighbour for neighbour, _ in model.most_similar(word, topn=7)))
            for word in _WORDS
            if word in model
        )
    tell("Now your own text: rsv train CORPUS -o my.zarr, then rsv neighbors my.zarr WORD")
