"""Finds the command, runs it, and turns a user's mistake into one message and exit status 2."""

import argparse
import difflib
import gc
import importlib
import os
import signal
import sys
import threading
from collections.abc import Sequence
from typing import NoReturn

from rsv_stream.cli.terminal import showing_messages, tell
from rsv_stream.errors import RsvError
from rsv_stream.runtime.allocator import own_process
from rsv_stream.version import VERSION

# The commands, as `rsv --help` lists them.
JOBS = {
    "make vectors": {
        "demo": "train on English that is already on this machine, and show neighbours",
        "train": "turn a corpus into word vectors",
        "update": "add text to a run",
        "merge": "join runs that were made apart",
    },
    "look at a model": {
        "info": "describe a run",
        "neighbors": "show the words nearest to a word",
        "analogy": "A is to B as C is to what?",
        "explain": "show the contexts that define a word, or make two words similar",
        "phrases": "list the phrases that a model joins, with their scores",
        "report": "write a page about a run",
        "evaluate": "score vectors on similarity, analogy, tagging and parsing",
    },
    "study how words are used": {
        "examples": "show the sentences that are most typical of a word",
        "change": "find and test the words whose use differs between periods or groups",
        "similarity": "give two words' similarity with an interval, by group",
        "axis": "place words between two poles, such as poor and rich, by group",
        "weat": "measure the association of word lists (WEAT), by group",
        "compare": "find the words whose use differs most between two runs",
    },
    "put a model to use": {
        "encode": "write a vector for each document of a corpus",
        "embed": "give a new word a vector from a few sentences",
        "export": "write vectors, vocabulary or counts for other programs",
        "slim": "remove everything from a run but its model",
        "tailor": "learn small embeddings for a relation such as noun-adjective",
        "predict": "show a tailored model's likely partners for a word",
    },
    "prepare a job": {
        "tokenize": "print the tokens that train would count",
        "contexts": "compare kinds of context by their entropy",
        "compile": "compile the kernels now, so that no later job waits for that",
    },
}
COMMANDS = {name: about for commands in JOBS.values() for name, about in commands.items()}
# The file of each job above. It has `NAME_arguments(parser)` and `NAME_command(args)` for each command, and
# imports the library inside those, so that `--help` loads no NumPy.
_FILES = ("training", "querying", "studying", "using", "training")
MODULES = {name: file for file, commands in zip(_FILES, JOBS.values(), strict=True) for name in commands}
_GRACE_SECONDS = 5  # for tasks to stop after Ctrl-C


class _Stop(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        self.number = number  # of the signal


class _Parser(argparse.ArgumentParser):
    brief_help = False  # tells `add_settings` to list only the common settings

    def error(self, message: str) -> NoReturn:
        raise RsvError(f"{message} (see {self.prog} --help)")


def _dispatch(argv: Sequence[str]) -> None:
    listing = "".join(
        f"\n\n{job}:" + "".join(f"\n  {name:<11} {about}" for name, about in commands.items())
        for job, commands in JOBS.items()
    )
    parser = _Parser(
        prog="rsv",
        description=f"Word vectors from web-scale text.{listing}",
        epilog="rsv COMMAND --help lists a command's options.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help="one of the above")
    parser.add_argument("--version", action="version", version=f"rsv-stream {VERSION}")
    if argv and argv[0] not in COMMANDS and (close := difflib.get_close_matches(argv[0], COMMANDS, 1, 0.7)):
        raise RsvError(f"there is no command {argv[0]!r}: did you mean `rsv {close[0]}`?")
    name = parser.parse_args(argv[:1] or ["--help"]).command
    module = importlib.import_module(f"rsv_stream.cli.{MODULES[name]}")
    parser = _Parser(prog=f"rsv {name}", description=COMMANDS[name], allow_abbrev=False)
    parser.brief_help = "--help-all" not in argv
    getattr(module, f"{name}_arguments")(parser)
    if not parser.brief_help:
        parser.parse_args(["--help"])
    getattr(module, f"{name}_command")(parser.parse_intermixed_args(argv[1:]))


def main(argv: Sequence[str]) -> int:
    """Run one command and return its exit status."""
    try:
        with showing_messages():
            _dispatch(argv)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (RsvError, OSError) as error:
        tell(f"rsv: {error}")
        return 2
    except KeyboardInterrupt as stop:
        tell("rsv: interrupted; the same command goes on from the finished work")
        return 128 + (stop.number if isinstance(stop, _Stop) else signal.SIGINT)
    return 0


def run() -> NoReturn:
    """The process's entry point."""
    # Imports make a million lasting objects, and tasks few: frequent collections would only cost time.
    gc.set_threshold(200_000, 20, 20)
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "8")  # idle BLAS threads sleep instead of spinning
    own_process()
    for number in (signal.SIGINT, signal.SIGTERM):  # batch systems and containers send the second
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupt)
    sys.exit(main(sys.argv[1:]))


def _interrupt(number: int, _: object) -> NoReturn:
    """Let tasks stop in good order, but not for long: one may be stuck in a read."""
    deadline = threading.Timer(_GRACE_SECONDS, os._exit, [128 + number])
    deadline.daemon = True
    deadline.start()
    signal.signal(signal.SIGTERM, lambda *_: None)  # a second one must not cut short the clearing of drafts
    raise _Stop(number)
