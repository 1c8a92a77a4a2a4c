"""All that the commands print: messages and a progress bar on standard error, and tables of users' words.

A word is always printed as text, never as a command to the terminal.
"""

import io
import logging
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO, Any, cast

from rsv_stream.messages import LOGGER, Progress, harmless

_UNSAFE_CATEGORIES = ("Cc", "Cs", "Zl", "Zp")
# These reorder the rest of the line. Other invisible characters, such as joiners, belong to words.
_BIDI_CONTROLS = ("LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI")
_WIDEST_COLUMN = 40  # one very long word must not push every row apart


def tell(message: str) -> None:
    """A line on standard error."""
    BAR.hide()
    _StandardError().write(harmless(message) + "\n")


@contextmanager
def showing_messages() -> Iterator[None]:
    before = LOGGER.handlers, LOGGER.level, LOGGER.propagate
    LOGGER.handlers = [_Handler()]
    LOGGER.setLevel(logging.INFO)
    LOGGER.propagate = False
    try:
        yield
    finally:
        BAR.hide()
        LOGGER.handlers, level, LOGGER.propagate = before
        LOGGER.setLevel(level)


def is_terminal() -> bool:
    return bool(_StandardError().isatty())


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell("warning: " * (record.levelno >= logging.WARNING) + record.getMessage())


class _StandardError:
    """Ignores failed writes, so that a job goes on when its terminal, or a pipe to `head`, is closed."""

    def __init__(self) -> None:
        self._stream = sys.stderr or io.StringIO()

    def write(self, text: str) -> None:
        with suppress(OSError):
            self._stream.write(text)
            self._stream.flush()

    def flush(self) -> None:
        """`write` has already flushed."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class _Bar:
    """A progress callback. The bar makes way for each message, and comes back with the next call."""

    def __init__(self) -> None:
        self._live: Any = None

    def __call__(self, progress: Progress) -> None:
        from rich.console import Console
        from rich.live import Live
        from rich.progress_bar import ProgressBar
        from rich.table import Column, Table
        from rich.text import Text

        row = Table.grid(*(Column(no_wrap=True) for _ in range(3)), padding=(0, 1))
        bar = ProgressBar(progress.total or None, progress.done, 16)
        row.add_row(Text(progress.step), bar, Text(progress.figures))
        if (live := self._live) is None:
            console = Console(file=cast(IO[str], _StandardError()))
            live = self._live = Live(
                console=console,
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            live.start()
        live.update(row, refresh=True)

    def hide(self) -> None:
        live, self._live = self._live, None
        if live:
            live.stop()


BAR = _Bar()


def shown(text: str) -> str:
    """The text with backslash escapes for control characters and for what the output cannot encode."""
    safe = "".join(ascii(character)[1:-1] if _is_unsafe(character) else character for character in text)
    encoding = sys.stdout.encoding or "utf-8"
    return safe.encode(encoding, "backslashreplace").decode(encoding)


def print_table(rows: Iterable[Sequence[str]], align: str = "", indent: int = 0) -> None:
    """Print cells in columns. `align` holds `<` or `>` for each column; left is the default."""
    cells = [[shown(cell) for cell in row] for row in rows]
    widths: dict[int, int] = {}
    for row in cells:
        for column, cell in enumerate(row):
            widths[column] = max(widths.get(column, 0), min(_width(cell), _WIDEST_COLUMN))
    for row in cells:
        padded = (_pad(cell, widths[column], align[column : column + 1]) for column, cell in enumerate(row))
        print(" " * indent + "  ".join(padded).rstrip(" "))


def _is_unsafe(character: str) -> bool:
    return (
        unicodedata.category(character) in _UNSAFE_CATEGORIES
        or unicodedata.bidirectional(character) in _BIDI_CONTROLS
    )


def _pad(cell: str, width: int, side: str) -> str:
    padding = " " * (width - _width(cell))
    return padding + cell if side == ">" else cell + padding


def _width(text: str) -> int:
    """Terminal cells: none for a mark or a joiner, two for an East Asian character."""
    return sum(
        1 + (unicodedata.east_asian_width(character) in "WF")
        for character in text
        if unicodedata.category(character) not in ("Mn", "Me", "Cf")
    )
