"""What readers hand to the tokeniser, and what it makes of them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rsv_stream.sparse import offsets_of

BOUNDARY = 0  # the token id that ends a sentence
NO_TREE = -(2**31)  # the head of every word in a sentence whose heads are absent or form no tree
SYNTAX_ARRAYS = ("heads", "labels", "tags")  # of a `Syntax`, and their names in a stored segment

# The sources of a segment in order, each with the number of its documents that begin there.
Owners = list[tuple[str, int]]

NO_FIELDS = b"{}"


class Documents(NamedTuple):
    """The documents that begin in a batch or a segment. What comes before the first ends an earlier one.

    In a batch a start counts bytes and lies at the start of a line. In a segment it counts token ids.
    An empty document has the same start as the next.
    """

    starts: Sequence[int] | NDArray[np.integer] = ()
    fields: Sequence[bytes] = ()  # a one-line JSON object for each document; empty if none has fields

    def filled(self) -> Sequence[bytes]:
        """The fields, with an empty object for each document if there are none."""
        return self.fields or [NO_FIELDS] * len(self.starts)

    def with_fields(self, lines: Iterable[bytes]) -> "Documents":
        """With more fields, as a JSON object for each document. Its own field of the same name wins."""
        pairs = zip(lines, self.filled(), strict=False)
        fields = [line if own == NO_FIELDS else b"%b,%b" % (line[:-1], own[1:]) for line, own in pairs]
        return Documents(self.starts, fields)

    def between(self, start: int, stop: int) -> "Documents":
        """Those that begin in this range, counted from its start."""
        first, last = np.searchsorted(self.starts, [start, stop])
        return Documents(np.asarray(self.starts[first:last], np.int64) - start, self.fields[first:last])


def joined_documents(parts: Sequence[Documents], offsets: Sequence[int] | NDArray[np.integer]) -> Documents:
    """The documents of several batches or segments, given where each of those begins in the whole."""
    starts = [
        np.asarray(part.starts, np.int64) + offset for part, offset in zip(parts, offsets, strict=False)
    ]
    fields = [line for part in parts for line in part.filled()] if any(part.fields for part in parts) else ()
    return Documents(np.concatenate(starts), fields)


def rewritten(
    data: bytes, documents: Documents, rewrite: Callable[[bytes], bytes]
) -> tuple[bytes, Documents]:
    """The text with each document passed through a function, and the documents at their new starts."""
    parts = [rewrite(data[start:stop]) for start, stop in pairwise([0, *documents.starts, len(data)])]
    return b"".join(parts), Documents(offsets_of([len(part) for part in parts])[1:-1], documents.fields)


@dataclass(frozen=True)
class Text:
    """Valid UTF-8, about a megabyte at a time. A line end (LF or CR) ends a sentence.

    A batch ends at ASCII white space or where its document ends. `following` is empty if the last sentence
    ends with the batch. Otherwise the line goes on, and `following` holds at least the first 64 bytes after
    the blanks that come next (less where the file ends), so that a cut changes no sentence break.
    """

    data: bytes
    tokenised: bool = False  # split at ASCII white space and nothing else
    following: bytes = b""
    documents: Documents = Documents()  # noqa: RUF009
    language: str | None = None  # the one that the file names for itself


@dataclass(frozen=True)
class Parsed:
    """Whole sentences of a treebank. Each array has a row for every word and one after every sentence."""

    words: bytes  # a sentence a line, each line ended, single spaces; every word is a word, even `<s>`
    heads: NDArray[np.int32]  # the head's row minus this row; 0 for a root and after a sentence; or NO_TREE
    labels: NDArray[np.uint16]  # into `names`: the relation to the head, such as `nsubj:pass`
    tags: NDArray[np.uint16]  # into `names`: the coarse part of speech, column 4
    names: tuple[str, ...]
    documents: Documents = Documents()  # noqa: RUF009 (their starts count the bytes of `words`)


Batch = Text | Parsed


@dataclass(frozen=True)
class Syntax:
    """The arrays of `Parsed`, row for row with a segment's tokens."""

    heads: NDArray[np.int32]
    labels: NDArray[np.uint16]
    tags: NDArray[np.uint16]
    names: tuple[str, ...]


@dataclass(frozen=True)
class Segment:
    """A stretch of a source as integers. A source's segments, joined, are the same however it was cut.

    `BOUNDARY` follows each sentence, and a sentence may go on in the next segment. Boundaries never stand
    side by side within a segment, but a segment may open with one: it ends the sentence that the segment
    before left open, and means nothing if there was none.
    """

    tokens: NDArray[np.uint32]  # id i > 0 is line i of `types`
    types: NDArray[np.uint8]  # distinct normalised tokens in UTF-8, each followed by LF; line 0 is empty
    counts: NDArray[np.int64]  # how often each id occurs in `tokens`
    syntax: Syntax | None = None
    documents: Documents = Documents()  # noqa: RUF009
