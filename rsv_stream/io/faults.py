"""What is wrong with a file: an error, or under `--on-error skip` a note."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from rsv_stream.errors import RsvError
from rsv_stream.messages import warn
from rsv_stream.settings import Settings

MAX_PROBLEMS = 5  # how many of those that were skipped are spelled out; all are counted
MAX_RECORD = 64_000_000  # bytes in one document, sentence or tree


class BadInput(RsvError):
    """A fault of the file itself, which `--on-error skip` may pass over. A failing network is none."""


@dataclass
class ReadReport:
    """What a user should hear about the reading of one shard."""

    skipped: int = 0  # records, or remainders of files, passed over under `--on-error skip`
    problems: list[str] = field(default_factory=list)  # the first few of those: file, place and cause
    hints: list[str] = field(default_factory=list)  # such as text that looks hard-wrapped; shown once each
    languages: list[str] = field(default_factory=list)  # those that the files name for themselves

    def skip(self, problem: str) -> None:
        self.skipped += 1
        if len(self.problems) < MAX_PROBLEMS:
            self.problems.append(problem)

    def hint(self, text: str) -> None:
        if text not in self.hints:
            self.hints.append(text)

    @classmethod
    def total(cls, reports: Iterable["ReadReport"]) -> "ReadReport":
        total = cls()
        for each in reports:
            total.skipped += each.skipped
            total.problems = (total.problems + each.problems)[:MAX_PROBLEMS]
            total.hints += each.hints
            total.languages += each.languages
        return replace(total, hints=list(dict.fromkeys(total.hints)), languages=sorted({*total.languages}))

    def show(self) -> None:
        for hint in self.hints:
            warn(hint)
        if self.skipped:
            warn(f"skipped {self.skipped:,} bad records or files, such as: {self.problems[0]}")


def report(problem: str, settings: Settings, notes: ReadReport) -> None:
    """Stop, or count one more thing skipped."""
    problem = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in problem)  # it may quote the file
    if settings.on_error != "skip":
        raise RsvError(f"{problem} (--on-error skip goes on without it)") from None
    notes.skip(problem)


def too_long(record: str, limit: int) -> str:
    return f"{record} is longer than the limit of {limit // 10**6} MB; check the file and --format"
