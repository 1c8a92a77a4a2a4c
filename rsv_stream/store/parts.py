"""What both the stages and a finished model read from a run: counts, word lists and the counted text."""

import bisect
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from rsv_stream.errors import RsvError
from rsv_stream.sparse import Rows
from rsv_stream.store.corpus import StoredCorpus
from rsv_stream.store.run import Record, Run

# The stages of --where, --dedupe and --phrases, in order. Each rewrites the text of the one before, and its
# part's record is a `StoredCorpus`.
VIEWS = ("subset", "unique", "joined")


def block_key(part: str, number: int) -> str:
    return f"{part}/block-{number:06}"


class StoredCounts:
    """The word-by-context matrix, in blocks of words. A stored count of `unit` is one co-occurrence."""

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


def pack(words: Iterable[str]) -> NDArray[np.uint8]:
    """Words as they are stored: in UTF-8, each followed by a line feed."""
    return np.frombuffer(bytearray("".join(word + "\n" for word in words).encode()), np.uint8)


def unpack(text: NDArray[np.uint8]) -> list[str]:
    return text.tobytes().decode().split("\n")[:-1]


def counted_corpus(run: Run, model: Record) -> StoredCorpus:
    """The text that the model with this record was counted on, with its documents and their fields."""
    if run.root().get("corpus") is None:
        raise RsvError(f"{run.name} holds no text, since `rsv slim` removed it: train it with its corpus")
    return StoredCorpus.read(run, [model[name] for name in ("corpus", *VIEWS) if model.get(name)][-1])
