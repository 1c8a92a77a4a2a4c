"""Commands that make vectors (demo, train, update, merge) or prepare a job (tokenize, contexts, compile)."""

import argparse
import json
import shlex
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import rsv_stream
from rsv_stream.cli.options import add_settings, given_corpus, given_settings
from rsv_stream.cli.terminal import print_table, tell
from rsv_stream.errors import RsvError
from rsv_stream.settings import Settings, names_in
from rsv_stream.settings.method import ViewSettings

_DEMO_WORDS = ("matrix", "returns", "error", "larger", "three", "file", "should", "usually")

# The settings of the method that `rsv contexts` takes, besides the views.
_FOR_CONTEXTS = ("min_count", "max_words", "vocabulary", "subsample", "select", "contexts", "seed")


def _suggest_next(run: str, model: "rsv_stream.Model", given: Mapping[str, Any]) -> None:
    """End a job's summary with a command that can be pasted as it is."""
    from rsv_stream.model.model import example_words

    if not given.get("quiet"):
        (word,) = example_words(model.words, 1)
        tell(f"next: rsv neighbors {'-- ' * word.startswith('-')}{shlex.join([run, word])}")


def train_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "corpus",
        nargs="*",
        metavar="CORPUS",
        help="files, folders, globs, URLs, or - for standard input; none: the text that the run holds",
    )
    parser.add_argument("-o", "--output", required=True, metavar="RUN", help="a folder or URL for the run")
    parser.add_argument("--dry-run", action="store_true", help="only print shards, memory, disk and time")
    add_settings(parser, "method", "input", "tokens", "download", "running")


def train_command(args: argparse.Namespace) -> None:
    corpus, given = given_corpus(args), given_settings(args)
    if args.dry_run:
        from rsv_stream.run.estimate import estimate

        print_table(estimate(corpus, args.output, given).rows())
    else:
        _suggest_next(args.output, rsv_stream.train(corpus, args.output, **given), given)


def update_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Settings that are not given stay as they are in the run, but for --encoding and --on-error."
    )
    parser.add_argument("run", metavar="RUN")
    parser.add_argument(
        "corpus",
        nargs="*",
        metavar="CORPUS",
        help="files, folders, globs, URLs, or - for standard input; none: finish an interrupted update",
    )
    parser.add_argument("--align", action="store_true", help="rotate the new vectors onto the old ones")
    add_settings(parser, "input", "download", "running", "tokens", "method")


def update_command(args: argparse.Namespace) -> None:
    given = given_settings(args)
    _suggest_next(args.run, rsv_stream.update(args.run, given_corpus(args), align=args.align, **given), given)


def merge_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Settings that are not given are the output's if it is one of the runs, or else the first's."
    )
    parser.add_argument("runs", nargs="+", metavar="RUN", help="runs that share no text")
    parser.add_argument(
        "-o", "--output", required=True, metavar="RUN", help="a folder or URL, which may be one of the runs"
    )
    # Nothing is read, but tree contexts meet the stored sentences that are no trees.
    reading = Settings().group("input").keys() - {"on_error"}
    add_settings(parser, "method", "input", "running", without=reading)


def merge_command(args: argparse.Namespace) -> None:
    given = given_settings(args)
    _suggest_next(args.output, rsv_stream.merge(args.runs, args.output, **given), given)


def demo_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="RUN", help="keep the run here (default: keep nothing)")


def demo_command(args: argparse.Namespace) -> None:
    from rsv_stream.api.samples import docstring_paragraphs

    tell("Training on the docstrings of Python and its scientific packages.")
    tell("The first run also compiles the kernels, which takes about half a minute.")
    with tempfile.TemporaryDirectory() as scratch:
        location = args.output or Path(scratch, "demo.zarr")
        model = rsv_stream.train(docstring_paragraphs(), location, min_count=10)
        print_table(
            (word, "→", " ".join(neighbour for neighbour, _ in model.most_similar(word, topn=7)))
            for word in _DEMO_WORDS
            if word in model
        )
    tell("Now your own text: rsv train CORPUS -o my.zarr, then rsv neighbors my.zarr WORD")


def tokenize_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpus", nargs="*", metavar="CORPUS", help="files, folders, globs, URLs, or -")
    add_settings(parser, "input", "tokens", "download")


def tokenize_command(args: argparse.Namespace) -> None:
    from rsv_stream.api.tokenize import tokenized

    sys.stdout.buffer.writelines(tokenized(given_corpus(args), **given_settings(args)))


def contexts_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("corpus", nargs="*", metavar="CORPUS", help="as for train; none: the text that the run holds")
    add("-o", "--output", metavar="RUN", help="keep the text and counts in this run, for train to reuse")
    add(
        "--context",
        dest="kinds",
        action="extend",
        type=_listed,
        metavar="KIND,...",
        help="of left, window, positional, ancestors, tree (default: all the text allows but positional)",
    )
    add("--window", dest="windows", action="extend", type=_listed, metavar="N,...", help="(default: 1,2,3,5)")
    add("--json", action="store_true", help="print a list with an object for each row")
    unused = set(names_in("method")) - {*_FOR_CONTEXTS, *(field.name for field in fields(ViewSettings))}
    add_settings(
        parser, "method", "input", "tokens", "download", "running", without=unused, defaults=Settings()
    )


def _listed(text: str) -> list[str]:
    return [item.strip() for item in text.split(",")]


def contexts_command(args: argparse.Namespace) -> None:
    if not (args.corpus or args.output or "files_from" in args):
        raise RsvError("name a corpus, or with -o a run that holds one (see rsv contexts --help)")

    rows = rsv_stream.compare_contexts(
        given_corpus(args), args.output, args.kinds or (), args.windows or (), **given_settings(args)
    )
    if args.json:
        print(json.dumps([asdict(row) for row in rows]))
        return
    header = ("context", "window", "contexts", "H(V|C)", "selected", "H(V|C) after")
    cells = [
        (
            row.context,
            str(row.window),
            f"{row.contexts:,}",
            f"{row.entropy:.3f}",
            f"{row.selected:,}",
            f"{row.selected_entropy:.3f}",
        )
        for row in rows
    ]
    print_table([header, *cells], "<>>>>>")


def compile_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The kernels are kept beside the package, or in NUMBA_CACHE_DIR if that is set."


def compile_command(args: argparse.Namespace) -> None:
    rsv_stream.compile_kernels()
