"""A run's merged counts: a word-by-context matrix, stored in blocks of consecutive words."""

import bisect
from collections.abc import Iterator

from rsv_stream.sparse import Rows
from rsv_stream.store.run import Run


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
