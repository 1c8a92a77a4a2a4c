"""Warns when a text still holds the syntax of a format, which would be counted as words."""

import re
from collections.abc import Iterator

from rsv_stream.corpus.batches import Batch, ReadReport, Text

_SAMPLE_BYTES, _SAMPLE_LINES = 1 << 15, 20
_BYTES_A_TAG = 2000  # HTML that is rarer than this gets no warning

_HTML = re.compile(
    rb"&(?:amp|lt|gt|quot|apos|nbsp|[a-zA-Z]{1,2}(?:acute|uml|quo)|#x?\w{2,6});"
    rb"|</(?!s>)[a-z]\w{0,5}>|<br ?/?>"
)
# How most lines of a text may begin, and the hint.
_OPENINGS = [
    (
        re.compile(
            rb"""\"?\[?\{\\?['"][^'"]+['"]:"""  # an object
            rb"""|\[[\[(]?(?:'[^']*'|"[^"]*")(?:, ?['"]|\]$)"""  # a list of strings
            rb"""|b(['"]).*\1$"""
        ),
        "the text looks like Python or JSON values written as strings, so their brackets, quotes and keys "
        "are counted as words: save the values themselves, as JSON lines or Parquet",
    ),
    (
        re.compile(rb'"[^" ]*" "'),
        "the text looks like a table with spaces between quoted cells, as R's write.table saves it, so all "
        "its columns are counted: save it as CSV",
    ),
]


def with_hints(batches: Iterator[Batch], notes: ReadReport) -> Iterator[Batch]:
    """The same batches. The first is looked at."""
    for number, batch in enumerate(batches):
        if number == 0 and isinstance(batch, Text):
            for hint in _hints(batch.data[:_SAMPLE_BYTES]):
                notes.hint(hint)
        yield batch


def _hints(sample: bytes) -> Iterator[str]:
    if (b"&" in sample or b"<" in sample) and len(_HTML.findall(sample)) > max(len(sample) / _BYTES_A_TAG, 1):
        yield "the text has many HTML tags or entities, which are counted as words: --strip-html removes them"
    if lines := [line for line in sample.split(b"\n", _SAMPLE_LINES)[:_SAMPLE_LINES] if line]:
        for opening, hint in _OPENINGS:
            if 2 * sum(map(bool, map(opening.match, lines))) > len(lines):
                yield hint
