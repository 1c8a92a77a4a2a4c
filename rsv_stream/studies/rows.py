"""The rows of a study's results. `low` and `high` end an interval; None means too few documents."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Example(NamedTuple):
    sentence: str  # its tokens as they were counted, with spaces between
    score: float  # the cosine of this use's context with the mean of all
    source: str
    document: int  # its number in the corpus, from 0
    fields: dict[str, Any]

    def labels(self, shown: Callable[[str], str] = str) -> list[str]:
        """The fields as text. A file inside an archive is named without the archive, which is the source."""
        return [
            f"{name} {shown(str(value).removeprefix(f'{self.source}/'))}"
            for name, value in self.fields.items()
        ]


class WordChange(NamedTuple):
    word: str
    score: float  # the distance, shrunk towards 0 where it is uncertain
    p: float | None
    q: float | None
    distance: float  # squared, between the groups' mean contexts; without bias, so it can be below 0
    low: float | None
    high: float | None
    counts: dict[str, int]  # the uses in each group


class Neighbor(NamedTuple):
    word: str
    of: str
    group: str
    cosine: float | None
    low: float | None
    high: float | None


class Usage(NamedTuple):
    """One word in one group."""

    word: str
    group: str
    uses: int
    per_million: float  # tokens of the group
    distance: float | None  # from the first period, or from the other groups where they have no order
    low: float | None
    high: float | None
    neighbors: list[Neighbor]
    examples: list[Example]


class Similarity(NamedTuple):
    first: str
    second: str
    group: str
    cosine: float | None
    low: float | None
    high: float | None


class Position(NamedTuple):
    word: str
    group: str
    position: float | None  # the mean cosine with the axis's end, less that with its start
    low: float | None
    high: float | None


class Association(NamedTuple):
    group: str
    effect: float | None  # WEAT's effect size
    low: float | None
    high: float | None
    words: list[list[str]]  # those of the four lists that were frequent enough
