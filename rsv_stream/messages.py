"""What the package tells its user: through the logger `rsv_stream`, and progress through a callback too."""

import logging
import re
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from datetime import timedelta
from typing import NamedTuple

from rsv_stream.io.remote import redact

LOGGER = logging.getLogger("rsv_stream")
TASK_WARNINGS: ContextVar[Callable[[str], None]] = ContextVar("task_warnings")  # a worker's way to the job
_LISTED = 10
_ABSOLUTE = re.compile(r"[/\\~]|[A-Za-z]:[/\\]|file:|\.\.[/\\]")
_JOINERS = "\u200c\u200d"  # invisible, but part of words


class Progress(NamedTuple):
    """How far a step of a job has come. `str` gives it as a line of text."""

    step: str
    done: float
    total: float  # 0 if it is not known
    unit: str
    seconds: float
    finished: bool

    def __str__(self) -> str:
        return f"{self.step}: {self.figures}"

    @property
    def figures(self) -> str:
        seconds = max(self.seconds, 1e-6)
        done, rate = amount(self.done, self.unit), f"{amount(self.done / seconds, self.unit)}/s"
        if self.finished:
            return f"{done} in {seconds:.1f} s, {rate}"
        if not (self.total and self.done):
            return f"{done}, {rate}"
        left = timedelta(seconds=round((self.total - self.done) * seconds / self.done))
        return f"{self.done / self.total:.0%} of {amount(self.total, self.unit)}, {rate}, {left} left"


ProgressCallback = Callable[[Progress], object]


def amount(number: float, unit: str) -> str:
    """Such as `251 MB` or `48.2M tokens`."""
    power = min(4, (len(f"{number:.0f}") - 1) // 3)
    digits = f"{number / 1000**power:.3g}" if number < 999.5 * 1000**power else f"{number / 1000**power:.0f}"
    prefix = ("", "k", "M", "G", "T")[power]
    if unit == "B":
        return f"{digits} {prefix}B"
    return f"1 {unit.removesuffix('s')}" if digits + prefix == "1" else f"{digits}{prefix} {unit}"


def listing(names: Sequence[str]) -> str:
    more = f" and {len(names) - _LISTED:,} more" if len(names) > _LISTED else ""
    return ", ".join(names[:_LISTED]) + more


def last_part(path: str) -> str:
    return re.split(r"[/\\]", path.rstrip("/\\"))[-1]


def without_folders(value: str) -> str:
    """Cuts an absolute local path down to its last part, for output that is shared. Other text stays."""
    return last_part(value) if _ABSOLUTE.match(value) else value


def inform(message: str) -> None:
    LOGGER.info(harmless(message))


def warn(message: str) -> None:
    LOGGER.warning(harmless(message))


def warn_from_task(message: str) -> None:
    """A warning that reaches the user from a cluster's worker too."""
    TASK_WARNINGS.get(warn)(message)


def harmless(message: str) -> str:
    """File names in a message must not steer the terminal, nor URLs show their keys."""
    safe = (each if each.isprintable() or each in _JOINERS else ascii(each)[1:-1] for each in redact(message))
    return "".join(safe)
