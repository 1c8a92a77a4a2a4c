"""A run's merged counts: a word-by-context matrix, stored in blocks of consecutive words."""

import bisect
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from rsv_stream.errors import RsvError
from rsv_stream.sparse import Rows
from rsv_stream.store.corpus import StoredCorpus
from rsv_stream.store.run import Record, Run


def block_key(part: str, number: int) -> str:
    return f"{part}/block-{number:06}"


class StoredCounts:
    """A count is a whole number of units: `unit` of them make one co-occurrence."""

    def __init__(self, run: Run, part: str) -> None:
        self.run, self.part = run, part
        record = run.need(part)
        self.edges: list[int] = record["edges"]
        self.unit: int = record["unit"]

    def blocks(self) -> Iterator[tuple[int, Rows]]:
        """Each block, with the number of its first word."""
        for number, first in enumerate(self.edges[:-1]):
            yield first, self.run.read_rows(block_key(self.part, number))

    def row(self, word: int) -> Rows:
        number = bisect.bisect_right(self.edges, word) - 1
        start = word - self.edges[number]
        return self.run.read_rows(block_key(self.part, number), start, start + 1)


# Lists of words as stored: UTF-8, each word followed by a line feed.


def pack(words: Iterable[str]) -> NDArray[np.uint8]:
    return np.frombuffer(bytearray("".join(word + "\n" for word in words).encode()), np.uint8)


def unpack(text: NDArray[np.uint8]) -> list[str]:
    return text.tobytes().decode().split("\n")[:-1]


# The text that counts: the stored text, as `--where`, `--dedupe` and `--phrases` have rewritten it.

# In order. Each rewrites the text of the one before, and its part's record is a `StoredCorpus`.
VIEWS = ("subset", "unique", "joined")


def counted_corpus(run: Run, model: Record) -> StoredCorpus:
    """The text that the model with this record was counted on, with its documents and their fields."""
    if run.root().get("corpus") is None:
        raise RsvError(f"{run.name} holds no text, since `rsv slim` removed it: train it with its corpus")
    return StoredCorpus.read(run, [model[name] for name in ("corpus", *VIEWS) if model.get(name)][-1])
