"""The interface of a reader. `--format module:Class` names one of your own."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

from rsv_stream.corpus.batches import Batch
from rsv_stream.corpus.records import Layout
from rsv_stream.io.file import CorpusFile

_BZIP2_RATIO = 4  # the usual size of text over its compressed size


@dataclass(frozen=True, slots=True)
class Document:
    """A text with what is known about it, such as its year."""

    text: str
    fields: Mapping[str, Any] | None = None  # values that JSON can hold
    tokenised: bool = False  # a sentence a line, to be split at blanks and nowhere else


# A string is a document, and so is a list of tokens. A finished batch says itself where its documents begin.
Item = str | Sequence[str] | Document | Batch


class Span(NamedTuple):
    """The part of a file that one task reads. `start` and `stop` mean what the reader wants them to."""

    start: int
    stop: int | None  # None: to the end
    size: int  # stored bytes


class Reader(ABC):
    """Turns one format into text. It is made without arguments, once for each plan and each shard."""

    binary = False  # whether the content may be other than text
    options: tuple[str, ...] | None = None  # the input settings that it heeds; the user hears of any other
    own_fields: tuple[str, ...] = ()  # those that its documents have without `--fields`

    def plan(self, file: CorpusFile) -> list[Span]:
        """Parts that can be read apart, of about `file.settings.shard_size` bytes of text each."""
        return [Span(0, None, file.size or 0)]

    @abstractmethod
    def read(self, file: CorpusFile, start: int, stop: int | None) -> Iterator[Item]:
        """The text of one span. A pipe is not planned: its span is 0 to None."""


class RecordReader(Reader):
    """A format whose plain and bzip2 files can be cut wherever a record starts."""

    layout: Layout

    def plan(self, file: CorpusFile) -> list[Span]:
        if file.has_bzip2_ranges:
            return bzip2_spans(file)
        return even_spans(file) if file.splittable else super().plan(file)


def bzip2_spans(file: CorpusFile) -> list[Span]:
    """Equal ranges of a bzip2 file. They count bits, since its blocks start at any bit."""
    size = file.size or 0
    count = max(-(-size * _BZIP2_RATIO // file.settings.shard_size), 1)
    count += count % 2 if count > 1 else 0  # an even number keeps an even number of cores busy to the end
    spans = _equal_spans(size, count)
    return [Span(8 * start, stop and 8 * stop, stored) for start, stop, stored in spans if stored]


def even_spans(file: CorpusFile) -> list[Span]:
    """Equal ranges of stored bytes, chosen blindly: `records.align` moves them when they are read."""
    size = file.size or 0
    return _equal_spans(size, max(-(-size // file.settings.shard_size), 1))


def _equal_spans(size: int, count: int) -> list[Span]:
    edges = pairwise(size * part // count for part in range(count + 1))
    return [Span(start, stop if stop < size else None, stop - start) for start, stop in edges]
