"""Messages and progress on standard error: bars on a terminal, plain lines elsewhere.

Every command imports this, so it stays light.
"""

import io
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import IO, Any, cast

from rsv_stream.remote import redact

_LINE_EVERY_SECONDS = 10
_JOINERS = "\u200c\u200d"  # invisible, but part of words


def amount(number: float, unit: str) -> str:
    """Such as `251 MB` or `48.2M tokens`."""
    power = min(4, (len(f"{number:.0f}") - 1) // 3)
    digits = f"{number / 1000**power:.3g}" if number < 999.5 * 1000**power else f"{number / 1000**power:.0f}"
    prefix = ("", "k", "M", "G", "T")[power]
    return f"{digits} {prefix}B" if unit == "B" else f"{digits}{prefix} {unit}"


def tell(message: str) -> None:
    """A line on standard error. File names in it cannot steer the terminal, nor URLs show their keys."""
    safe = (each if each.isprintable() or each in _JOINERS else ascii(each)[1:-1] for each in redact(message))
    _StandardError().write("".join(safe) + "\n")


class _StandardError:
    """A job outlasts the reader of its messages, such as `head` or a terminal that was closed."""

    def __init__(self) -> None:
        self._stream = sys.stderr or io.StringIO()

    def write(self, text: str) -> None:
        with suppress(OSError):
            self._stream.write(text)
            self._stream.flush()

    def flush(self) -> None:
        """Each write has done that."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class _Meter:
    def __init__(self, total: float, unit: str) -> None:
        self.total, self.unit, self.done = total, unit, 0.0
        self.started, self.lock = time.monotonic(), threading.Lock()

    def advance(self, step: float) -> None:
        with self.lock:
            self.done += step

    def describe(self, finished: bool = False) -> str:
        seconds = max(time.monotonic() - self.started, 1e-6)
        done = (self.total or self.done) if finished else min(self.done, self.total or self.done)
        rate = f"{amount(done / seconds, self.unit)}/s"
        if finished:
            return f"{amount(done, self.unit)} in {seconds:.1f} s, {rate}"
        if not (self.total and done):
            return f"{amount(done, self.unit)}, {rate}"
        left = timedelta(seconds=round((self.total - done) * seconds / done))
        return f"{done / self.total:.0%} of {amount(self.total, self.unit)}, {rate}, {left} left"


@contextmanager
def metered(label: str, total: float, unit: str, quiet: bool) -> Iterator[Callable[[float], None]]:
    """Show a step's progress. Yields the function that advances it, from any thread."""
    meter = _Meter(total, unit)
    if quiet:
        yield meter.advance
        return
    with _bar(label, meter) if _StandardError().isatty() else _lines(label, meter):
        yield meter.advance
    tell(f"{label}: {meter.describe(finished=True)}")


@contextmanager
def _lines(label: str, meter: _Meter) -> Iterator[None]:
    ended = threading.Event()

    def keep_telling() -> None:
        while not ended.wait(_LINE_EVERY_SECONDS):
            tell(f"{label}: {meter.describe()}")

    threading.Thread(target=keep_telling, daemon=True).start()
    try:
        yield
    finally:
        ended.set()


@contextmanager
def _bar(label: str, meter: _Meter) -> Iterator[None]:
    from rich.console import Console
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Column, Table
    from rich.text import Text

    def draw() -> Table:
        row = Table.grid(*(Column(no_wrap=True) for _ in range(3)), padding=(0, 1))
        row.add_row(Text(label), ProgressBar(meter.total or None, meter.done, 16), Text(meter.describe()))
        return row

    console = Console(file=cast(IO[str], _StandardError()))
    with Live(console=console, get_renderable=draw, transient=True, redirect_stdout=False):
        yield
