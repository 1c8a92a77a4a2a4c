"""A study's results: lists of named tuples that convert to a DataFrame and show as a table in Jupyter.

In a row, `low` and `high` are the ends of an interval, and None means that there were too few documents.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, SupportsIndex, TypeVar, overload

from rsv_stream.errors import require
from rsv_stream.markup import text

Row = TypeVar("Row")
_SHOWN = 60  # rows in a notebook


class Results(list[Row]):
    """The rows that a study returns, with a `title` that says what they are of.

    Examples
    --------
    >>> changes = study.change(top=None)
    >>> changes[:10].to_pandas().to_csv("changes.csv")
    >>> changes.records()[0]["word"]
    """

    def __init__(self, rows: Iterable[Row] = (), title: str = "") -> None:
        super().__init__(rows)
        self.title = title

    @overload
    def __getitem__(self, index: SupportsIndex) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> "Results[Row]": ...
    def __getitem__(self, index: SupportsIndex | slice) -> "Row | Results[Row]":
        """A slice keeps the title, and is still a table."""
        if isinstance(index, slice):
            return Results(super().__getitem__(index), self.title)
        return super().__getitem__(index)

    def records(self) -> list[dict[str, Any]]:
        """Plain dictionaries and lists, ready for JSON."""
        return [_plain(row) for row in self]

    def to_pandas(self) -> Any:
        """A DataFrame with a row for each result. A dictionary becomes columns such as `fields.year`."""
        return require("pandas", "pandas").json_normalize(self.records())

    def _repr_html_(self) -> str:
        records = self[:_SHOWN].records()
        names = [name for name in (records or [{}])[0] if any(row[name] not in (None, []) for row in records)]
        rows = [[_cell("th", name) for name in names]]
        rows += [[_cell("td", row[name]) for name in names] for row in records]
        more = f" (the first {_SHOWN} of {len(self):,})" * (len(self) > _SHOWN)
        body = "".join(f"<tr>{''.join(cells)}</tr>" for cells in rows)
        # The classes keep a notebook from reading two dollar signs in a sentence as mathematics.
        return (
            '<table class="tex2jax_ignore mathjax_ignore">'
            f"<caption>{text(self.title)}{more}</caption>{body}</table>"
        )


def figure(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.1e}" if 0 < value < 0.001 else f"{value:.3f}"


def interval(low: float | None, high: float | None) -> str:
    return "" if low is None or high is None else f"{low:.3f} to {high:.3f}"


def _plain(value: Any) -> Any:
    if hasattr(value, "_asdict"):
        return {name: _plain(item) for name, item in value._asdict().items()}
    return [_plain(item) for item in value] if isinstance(value, list) else value


def _cell(tag: str, value: Any) -> str:
    side = "left" if isinstance(value, str | list | dict) else "right"
    return f'<{tag} style="text-align: {side}">{text(_spelled(value))}</{tag}>'


def _spelled(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name}: {_spelled(item)}" for name, item in value.items())
    if isinstance(value, list):  # of nested rows, the first column says what they are
        return " | ".join(
            _spelled(next(iter(item.values())) if isinstance(item, dict) else item) for item in value
        )
    return figure(value) if value is None or isinstance(value, float) else str(value)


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
