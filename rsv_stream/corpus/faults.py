"""What is wrong with a file: an error, or under `--on-error skip` a note."""

from rsv_stream.corpus.batches import ReadReport
from rsv_stream.errors import RsvError
from rsv_stream.settings import Settings

MAX_RECORD = 64_000_000  # bytes in one document, sentence or tree


class BadInput(RsvError):
    """A fault of the file itself, which `--on-error skip` may pass over. A failing network is none."""


def report(problem: str, settings: Settings, notes: ReadReport) -> None:
    """Stop, or count one more thing skipped."""
    problem = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in problem)  # it may quote the file
    if settings.on_error != "skip":
        raise RsvError(f"{problem} (--on-error skip goes on without it)") from None
    notes.skip(problem)


def too_long(record: str, limit: int) -> str:
    return f"{record} is longer than the limit of {limit // 10**6} MB; check the file and --format"
