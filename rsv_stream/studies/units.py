"""Sorts documents into groups, and into the units that are permuted and resampled.

A unit is a document, or all that share a field such as the speaker. Very many are bundled at random.
"""

import math
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import Any, NamedTuple

import numpy as np

from rsv_stream.errors import RsvError
from rsv_stream.messages import warn, without_folders
from rsv_stream.model.description import ModelText
from rsv_stream.sparse import Array
from rsv_stream.store.fields import Column, Value, at_precision, in_order, value_of
from rsv_stream.store.where import Where

_MOST_GROUPS = 256

FEWEST = 4  # units of a group that must hold a word
_PLENTY = 8  # units that a group needs of a field that is bound to be nested, such as years in periods
_NESTED, _PARTLY_NESTED = 0.8, 0.5  # see `_nesting`
_SMALL_GROUP = 16  # a group keeps at least a sixteenth of the units that the whole corpus may have
_PASSAGE = 500  # tokens
_PROFILED, _BUCKETS = 2000, 64  # see `_profiles`
_CLEARLY = 1.25  # how much larger a finer field's design effect must be, for it to win over the coarsest


@dataclass(frozen=True)
class Groups:
    by: str | None
    names: list[str]
    periods: bool  # they were made by cuts
    ordered: bool  # they are periods, numbers or dates
    of_document: Array  # -1 for a document in none

    @property
    def documents(self) -> list[int]:
        return [int(count) for count in np.bincount(self.of_document + 1)[1:]]


def group_documents(text: ModelText, where: Where, by: str | None, cuts: Iterable[str]) -> Groups:
    typed = [cut for cut in map(value_of, cuts) if cut is not None]
    if typed and by is None:
        raise RsvError("--cuts divides the values of a field: name it with --by")
    if where:
        where = where.fitted(map(where.surveyed, text.fields()))
    column = _column(text, by) if by else Column("", {})
    if typed:
        column.check_order()
    sorter, picked, codes = _Sorter(column, {column.bound(cut) for cut in typed}), 0, []
    for fields in text.fields():
        chosen = where.picks(fields)
        picked += int(chosen.sum())
        values = (value_of(each.get(by)) if by else "all" for each in fields)
        codes.append(
            np.fromiter((sorter.code(v) if ok else -1 for v, ok in zip(values, chosen, strict=True)), int)
        )
    if where and (not picked or where.lacks_a_field):
        where.check(text.ranges(), picked)
    names, ranks = sorter.names_and_ranks()
    if by and len(names) < 2:
        how = f"--cuts {' '.join(map(str, typed))}" if typed else f"--by {by}"
        raise RsvError(
            f"{how} leaves {'one group' if names else 'no group'} of documents, and a comparison "
            f"needs two. In the run, {by} is {text.ranges().need(by)}"
        )
    if typed and (empty := len(sorter.cuts) + 1 - len(names)):
        warn(f"{empty} of the {len(sorter.cuts) + 1} periods have no document")
    of_document = np.append(ranks, -1).astype(np.int16)[np.concatenate(codes)]
    if missing := picked - np.count_nonzero(of_document >= 0):
        warn(f"{missing:,} of {picked:,} documents have no usable {by}, and are left out")
    if by == "file" and not typed:
        names = _without_common_folder(names)
    return Groups(by, names, bool(typed), sorter.ordered, of_document)


def _column(text: ModelText, name: str) -> Column:
    column = sum((Column.of(name, _values(fields, name)) for fields in text.fields()), Column(name, {}))
    if not column.kinds:
        text.ranges().need(name)
    return column


def _values(documents: list[dict[str, Any]], name: str) -> Iterator[Value]:
    return (value for fields in documents if (value := value_of(fields.get(name))) is not None)


def _without_common_folder(paths: list[str]) -> list[str]:
    """Drops the paths' common folder. If there is none, keeps the fewest parts that tell them apart."""
    parts = [path.replace("\\", "/").split("/") for path in paths]
    folders = map(set, zip(*(each[:-1] for each in parts), strict=False))
    shared = len(list(takewhile(lambda names: len(names) == 1, folders)))
    starts = [shared]
    if shared < 2 and any(without_folders(path) != path for path in paths):
        starts = [-count for count in range(1, max(map(len, parts)))]
    choices = (["/".join(each[start:]) for each in parts] for start in starts)
    return next((names for names in choices if len(set(names)) == len(paths)), paths)


def _cuts_through(cut: str, date: str) -> bool:
    """Whether the date may lie on either side, as 2019 does of 2019-06-01."""
    return cut.startswith(date) and bool(at_precision(date, cut) < cut)


class _Sorter:
    """Gives each group a code when it is first seen, and keeps the lowest and highest value in it."""

    def __init__(self, column: Column, cuts: set[Value]) -> None:
        self.column, self.cuts = column, cuts
        self._ends: list[tuple[Any, Any]] = []
        self._codes: dict[Value, int] = {}

    @property
    def ordered(self) -> bool:
        placed = all(self.column.place(low) is not None for low, _ in self._ends)
        return placed and not self.column.unclear_dates

    def code(self, value: Value | None) -> int:
        key = value
        if self.cuts and value is not None:  # a cut is the first value of a period
            value = self.column.place(value)
            if isinstance(value, str) and any(_cuts_through(str(cut), value) for cut in self.cuts):
                return -1
            key = None if value is None else sum(at_precision(value, cut) >= cut for cut in self.cuts)
        if key is None or value is None:
            return -1
        code = self._codes.setdefault(key, len(self._ends))
        if code == _MOST_GROUPS:
            raise RsvError(
                f"{self.column.name} makes more than {_MOST_GROUPS} groups: divide it into periods with "
                "--cuts, or choose some of its values with --where"
            )
        if code == len(self._ends):
            self._ends.append((value, value))
        elif self.cuts:
            low, high = self._ends[code]
            self._ends[code] = min(low, value), max(high, value)
        return code

    def names_and_ranks(self) -> tuple[list[str], Array]:
        """The groups' names in order, and for each code its place among them."""
        lows, ordered = [low for low, _ in self._ends], self.ordered
        keys = [(self.column.place(low) if ordered else 0, in_order(low)) for low in lows]
        order = sorted(range(len(keys)), key=keys.__getitem__)
        return [" to ".join(map(str, dict.fromkeys(self._ends[code]))) for code in order], np.argsort(order)


class Spans(NamedTuple):
    """In a segment, the tokens from `edges[i]` to `edges[i + 1]` belong to `units[i]`, or for -1 to none."""

    key: str
    edges: Array
    units: Array


@dataclass(frozen=True)
class Units:
    spans: list[Spans]
    groups: Array  # of each unit
    sizes: Array  # the documents or clusters in each unit
    independent: bool  # False: passages stand in for too few documents, so nothing can be tested
    cluster: str | None = None  # the field whose documents stay together

    @property
    def noun(self) -> str:
        """What a message calls the units."""
        return _noun(self.cluster if self.independent else None)

    def splits(self) -> int:
        """In how many ways the units can be divided into groups of these sizes."""
        sizes = [int(size) for size in np.bincount(self.groups) if size >= FEWEST]
        alike = [*sizes, *map(sizes.count, set(sizes))]
        return math.factorial(sum(sizes)) // math.prod(map(math.factorial, alike))


class _Clusters(NamedTuple):
    """The documents that share a value of one field. A document without a value is alone."""

    field: str | None
    of_document: Array
    counts: Array  # of clusters in each group; one that lies in two groups counts in both
    values: int
    even_count: float  # the effective number: so many clusters of equal size would be as informative
    nesting: float


def _clusters(field: str | None, values: Array, groups: Groups) -> _Clusters:
    """`values` has a hash of each document's value, or 0."""
    inside = groups.of_document >= 0
    known = inside & (values != 0)
    _, firsts, numbers = np.unique(values[known], return_index=True, return_inverse=True)
    of_document = np.arange(len(values))
    of_document[known] = np.flatnonzero(known)[firsts][numbers]  # each is named after its first document
    width = len(groups.names)
    cells, sizes = np.unique(of_document[inside] * width + groups.of_document[inside], return_counts=True)
    even_count = float(sizes.sum() ** 2 / max(1, sizes @ sizes))
    nesting = _nesting(cells // width, sizes, np.array(groups.documents)) if width > 1 else 1.0
    counts = np.bincount(cells % width, minlength=width)
    return _Clusters(field, of_document, counts, len(firsts), even_count, nesting)


def _nesting(clusters: Array, sizes: Array, group_sizes: Array) -> float:
    """The intraclass correlation of the group: 1 if each cluster lies in one group, and 0 by chance.

    `clusters` and `sizes` have an entry for each cluster's share of a group.
    """
    totals, squares = np.bincount(clusters, sizes), np.bincount(clusters, sizes**2.0)
    totals, squares = totals[totals > 1], squares[totals > 1]
    if not len(totals):
        return 0.0
    within = (totals - squares / totals).sum() / (totals - 1).sum()
    return float(1 - within / (1 - ((group_sizes / group_sizes.sum()) ** 2).sum()))


def _hashed_fields(text: ModelText, count: int, only: str | None) -> dict[str, Array]:
    """Hashes take eight bytes for a document, however long its values are."""
    hashes: dict[str, Array] = {}
    start = 0
    for documents in text.fields():
        for name in [only] if only else {name for fields in documents for name in fields}:
            if name not in hashes:
                hashes[name] = np.zeros(count, np.int64)
            values = (value_of(fields.get(name)) for fields in documents)
            hashes[name][start : start + len(documents)] = [0 if v is None else hash(str(v)) for v in values]
        start += len(documents)
    return hashes


def _choose_clusters(text: ModelText, groups: Groups, cluster: str | None) -> _Clusters:
    """By the field that was named, by none, or by the coarsest nested field that leaves enough units."""
    count = len(groups.of_document)
    alone = _clusters(None, np.zeros(count, np.int64), groups)
    if cluster == "none":
        return alone
    hashes = _hashed_fields(text, count, cluster)
    if cluster:
        if not hashes[cluster].any():
            text.ranges().need(cluster)
        return _clusters(cluster, hashes[cluster], groups)
    documents = alone.counts.sum()
    fields = (_clusters(name, hashes.pop(name), groups) for name in sorted(hashes))
    nested = [each for each in fields if each.nesting >= _PARTLY_NESTED and each.counts.sum() < documents]
    # A field that joins only a few documents must not win over one that joins many but is less well nested.
    nested.sort(key=lambda c: (2 * c.counts.sum() > documents, c.nesting < _NESTED, c.counts.sum()))
    enough = [each for each in nested if _leaves_enough(each, alone, groups)]
    chosen = enough[0] if enough else alone
    if len(groups.names) == 1 and len(enough) > 1:  # fields may be crossed, as months are with speakers
        profiles = _profiles(text, groups)
        chosen = max(enough, key=lambda c: _design_effect(c, *profiles) * (_CLEARLY if c is enough[0] else 1))
    passed_over = [
        each
        for each in takewhile(lambda each: each is not chosen, nested)
        if each.nesting >= _NESTED and 1 < len(groups.names) < each.values and each.field != groups.by
    ]
    if passed_over and _testable(alone.counts):
        few = passed_over[-1]
        no_finer_speaker = not _may_be_speaker(text, chosen) or 2 * chosen.counts.sum() > documents
        if no_finer_speaker and few.field != "file" and (_may_be_speaker(text, few) or not groups.periods):
            chosen = few  # no test is better than one that takes a few speakers for many documents
        else:
            warn(
                f"there are too few values of {few.field} to resample them, so a difference may be due to "
                f"one {few.field} and not to its group"
            )
    if chosen.field:
        warn(
            f"documents with the same {chosen.field} are not independent, so they are resampled together "
            f"({chosen.counts.sum():,} units). --cluster names another field, or none"
        )
    return chosen


def _may_be_speaker(text: ModelText, clusters: _Clusters) -> bool:
    """Files, years and dates do not make the documents of one speaker independent."""
    if clusters.field in (None, "file"):
        return False
    column = _column(text, str(clusters.field))
    return not column.has_dates and not ("year" in column.kinds and "number" not in column.kinds)


def _profiles(text: ModelText, groups: Groups) -> tuple[Array, Array]:
    """A sample of the documents, and for each the shares of its first word pairs in a few hash buckets."""
    inside = np.flatnonzero(groups.of_document >= 0)
    sample = np.sort(np.random.default_rng(0).permutation(inside)[:_PROFILED])
    counts = np.zeros((len(sample), _BUCKETS))
    for part in text.documents():
        rows = range(*np.searchsorted(sample, [part.first + part.continued, part.first + len(part.fields)]))
        if not rows:
            continue
        tokens, types = (text.run.read(f"{part.segment.key}/{name}") for name in ("tokens", "types"))
        words = types.tobytes().split(b"\n")
        for row in rows:
            start, stop = part.edges[sample[row] - part.first :][:2]
            pairs = pairwise(words[token] for token in tokens[start:stop][:_PASSAGE].tolist())
            buckets = np.array([zlib.crc32(b" ".join(pair)) % _BUCKETS for pair in pairs], np.intp)
            counts[row] = np.bincount(buckets, minlength=_BUCKETS)
    return sample, counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)


def _design_effect(clusters: _Clusters, sample: Array, profiles: Array) -> float:
    """The variance of the mean profile if clusters are resampled, over that if documents are."""
    centred = profiles - profiles.mean(axis=0)
    names, numbers = np.unique(clusters.of_document[sample], return_inverse=True)
    sums = np.zeros((len(names), _BUCKETS))
    np.add.at(sums, numbers, centred)
    return float((sums**2).sum() * len(names) / max(1, len(names) - 1) / ((centred**2).sum() + 1e-12))


def _leaves_enough(clusters: _Clusters, alone: _Clusters, groups: Groups) -> bool:
    if len(groups.names) == 1:  # every field is nested in a single group
        return clusters.even_count >= _PLENTY
    if groups.periods and clusters.field in (groups.by, "file"):
        return _testable(clusters.counts) and bool((clusters.counts >= _PLENTY)[alone.counts >= FEWEST].all())
    return _testable(clusters.counts)


def _testable(counts: Array) -> bool:
    return int(np.count_nonzero(counts >= FEWEST)) >= min(2, len(counts))


def make_units(text: ModelText, groups: Groups, cluster: str | None, most: int, seed: int) -> Units:
    """About `most` units at most: beyond that, those of a group are bundled at random."""
    members = [groups.of_document == group for group in range(len(groups.names))]
    clusters = _choose_clusters(text, groups, cluster)
    counts, independent = clusters.counts, _testable(clusters.counts)
    _warn_of_small_groups(groups, clusters)
    keys, edges, documents = [], [], []
    for part in text.documents():
        cut, numbers = (part.edges, np.arange(len(part.fields))) if independent else _passages(part.edges)
        keys.append(part.segment.key)
        edges.append(cut)
        documents.append(part.first + numbers)
    of_span = np.concatenate(documents)
    items = clusters.of_document[of_span] if independent else np.arange(len(of_span))
    size = -(-(counts.sum() if independent else np.count_nonzero(groups.of_document[of_span] >= 0)) // most)
    units, rng = np.full(len(of_span), -1, np.int32), np.random.default_rng(seed)
    sizes: list[Array] = []
    for each in members:
        inside = each[of_span]
        distinct, numbers = np.unique(items[inside], return_inverse=True)
        count = max(len(distinct) // size, min(len(distinct), max(FEWEST, most // _SMALL_GROUP)), 1)
        bundles = rng.permutation(len(distinct)) % count
        units[inside] = sum(map(len, sizes)) + bundles[numbers]
        sizes.append(np.bincount(bundles))
    parts = np.split(units, np.cumsum([len(each) for each in documents])[:-1])
    spans = [Spans(*each) for each in zip(keys, edges, parts, strict=True) if (each[2] >= 0).any()]
    of_unit = np.repeat(np.arange(len(sizes)), [len(each) for each in sizes])
    return Units(spans, of_unit, np.concatenate(sizes), independent, clusters.field)


def _passages(edges: Array) -> tuple[Array, Array]:
    """Their edges, and the document of each."""
    cut = np.union1d(edges, np.arange(edges[0], edges[-1], _PASSAGE))
    return cut, np.searchsorted(edges, cut[:-1], "right") - 1


def _noun(cluster: str | None) -> str:
    return f"values of {cluster}" if cluster else "documents"


def _warn_of_small_groups(groups: Groups, clusters: _Clusters) -> None:
    counts, noun = clusters.counts, _noun(clusters.field)
    few = [f"{groups.names[group]} has {counts[group]}" for group in np.flatnonzero(counts < FEWEST)]
    listed = ", ".join(few[:5]) + ", ..." * (len(few) > 5) if len(counts) > 1 else f"there are {counts[0]}"
    if not _testable(counts):
        way_out = "join values with --cuts, or " * (groups.ordered and len(counts) > 2) + (
            f"give --cluster none if documents with the same {clusters.field} are independent"
            if clusters.field
            else "train on more documents (--document paragraph or line divides a plain text file)"
        )
        warn(
            f"too few {noun} for a test or an interval, so there are none: a group needs {FEWEST} {noun}, "
            f"and {listed}. To get them, {way_out}"
        )
    elif few:
        warn(f"groups with fewer than {FEWEST} {noun} get no estimates: {listed}")
