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

from rsv_stream.cli.commands import COMMANDS, JOBS
from rsv_stream.cli.terminal import showing_messages, tell
from rsv_stream.errors import RsvError
from rsv_stream.runtime.allocator import own_process
from rsv_stream.version import VERSION

_GRACE_SECONDS = 5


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
    command = importlib.import_module(f"rsv_stream.cli.{name}")
    parser = _Parser(prog=f"rsv {name}", description=COMMANDS[name], allow_abbrev=False)
    parser.brief_help = "--help-all" not in argv
    command.add_arguments(parser)
    if not parser.brief_help:
        parser.parse_args(["--help"])
    command.run(parser.parse_intermixed_args(argv[1:]))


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
