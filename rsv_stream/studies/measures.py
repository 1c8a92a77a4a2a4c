"""Similarities, neighbours, axes, WEAT and a word's path, in each group and with intervals."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rsv_stream.errors import RsvError
from rsv_stream.messages import warn
from rsv_stream.sparse import Array
from rsv_stream.studies import statistics
from rsv_stream.studies.results import Association, Neighbor, Position, Similarity
from rsv_stream.studies.sentences import is_word
from rsv_stream.studies.units import FEWEST
from rsv_stream.studies.uses import Space, UseReader, Uses

Figures = tuple[float | None, float | None, float | None]  # an estimate, and the ends of its interval
_NONE: Figures = (None, None, None)
_NEIGHBOUR_USES = 10  # that a neighbour needs in the group, so that 1800 does not get "internet"


@dataclass(frozen=True)
class Measures:
    reader: UseReader
    space: Space
    names: list[str]  # of the groups
    level: float

    def similarity(self, first: str, second: str) -> Iterator[Similarity]:
        placed = self._placed([first, second])
        for group, name in enumerate(self.names):
            figures = self._of_cosines([placed[first], placed[second]], group, lambda each: each[:, 0, 1], 1)
            yield Similarity(first, second, name, *figures)

    def axis(self, words: list[str], start: list[str], end: list[str]) -> Iterator[Position]:
        placed = self._placed([*words, *start, *end])
        start, end = self._common(placed, [start, end], 1)

        def position(cosines: Array) -> Array:
            towards_start, towards_end = np.split(cosines[:, 0, 1:], [len(start)], axis=1)
            return np.asarray(towards_end.mean(axis=1) - towards_start.mean(axis=1))

        for word in words:
            for group, name in enumerate(self.names):
                uses = [placed[each] for each in (word, *start, *end)]
                yield Position(word, name, *self._of_cosines(uses, group, position, 2))

    def weat(self, lists: list[list[str]]) -> Iterator[Association]:
        placed = self._placed([word for each in lists for word in each])
        x, y, a, b = self._common(placed, lists, 2)
        targets = len(x) + len(y)

        def effect(cosines: Array) -> Array:
            with_a, with_b = np.split(cosines[:, :targets, targets:], [len(a)], axis=2)
            leanings = with_a.mean(axis=2) - with_b.mean(axis=2)
            difference = leanings[:, : len(x)].mean(axis=1) - leanings[:, len(x) :].mean(axis=1)
            return np.asarray(difference / (leanings.std(axis=1, ddof=1) + 1e-12))

        for group, name in enumerate(self.names):
            uses = [placed[word] for word in (*x, *y, *a, *b)]
            yield Association(name, *self._of_cosines(uses, group, effect, np.inf), [x, y, a, b])

    def neighbors(
        self, word: str, uses: Uses, group: int, top: int, among: int | None = None
    ) -> list[Neighbor]:
        own = self.space.place(uses.pick(uses.groups == group))
        if len(own.units) < FEWEST:
            return []
        words, rows = self.reader.table.words, np.flatnonzero(self._candidates[group, :among])
        closeness = (self.space.vectors @ own.sums.sum(axis=0).astype(np.float32))[rows]
        best = [row for row in rows[np.argsort(-closeness, kind="stable")[: top + 1]] if words[row] != word]
        replicates = statistics.cosines_with(own.sums, own.weights, self.space.vectors[best[:top]])
        return [
            Neighbor(words[row], word, self.names[group], *self._figures(statistics.estimate(each), 1))
            for row, each in zip(best[:top], replicates.T, strict=True)
        ]

    def path(self, uses: Uses, ordered: bool) -> list[Figures]:
        """Each period's distance from the first with the word, or each other group's from the rest."""
        uses, path = uses.estimable(), [_NONE] * len(self.names)
        present = np.unique(uses.groups)
        for group in present:
            pair = uses.pick(np.isin(uses.groups, [present[0], group])) if ordered else uses
            inside = pair.groups == group
            if not inside.all():
                path[group] = self._figures(statistics.squared_distance(pair.sums, pair.weights, inside), 4)
            elif ordered:
                path[group] = self._figures(statistics.Estimate(np.zeros(()), np.zeros(()), np.ones(())), 4)
        return path

    @cached_property
    def tokens(self) -> list[int]:
        """Of each group."""
        return [int(count) for count in self._frequencies.sum(axis=1)]

    @cached_property
    def _frequencies(self) -> Array:
        return self.reader.frequencies()

    @cached_property
    def _candidates(self) -> Array:
        frequent = self._frequencies[:, :-1] >= _NEIGHBOUR_USES
        return np.asarray(frequent & np.array([is_word(word) for word in self.reader.table.words]))

    def _placed(self, words: list[str]) -> dict[str, Uses]:
        distinct = list(dict.fromkeys(words))
        return dict(zip(distinct, map(self.space.place, self.reader.read(distinct)), strict=True))

    def _common(self, placed: Mapping[str, Uses], lists: list[list[str]], fewest: int) -> list[list[str]]:
        """Groups can be compared only on the same words, so a word that is rare in one is used in none."""
        large = np.bincount(self.reader.units.groups) >= FEWEST
        rare = {
            word: None
            for each in lists
            for word in each
            if (np.bincount(placed[word].groups, minlength=len(large))[large] < FEWEST).any()
        }
        kept = [[word for word in each if word not in rare] for each in lists]
        cause = f"in fewer than {FEWEST} {self.reader.units.noun}{' of some group' * (len(large) > 1)}"
        for given, left in zip(lists, kept, strict=True):
            if len(left) < min(fewest, len(given)):
                raise RsvError(
                    f"too few of {', '.join(given)} are left without those that are {cause}: "
                    "name more frequent words, or make larger groups"
                )
        if rare:
            warn(f"left out, since they are {cause}: {', '.join(rare)}")
        return kept

    def _of_cosines(
        self, words: Sequence[Uses], group: int, statistic: Callable[[Array], Array], bound: float
    ) -> Figures:
        own = [uses.pick(uses.groups == group) for uses in words]
        if min(len(uses.units) for uses in own) < FEWEST:
            return _NONE
        units = np.unique(np.concatenate([uses.units for uses in own]))
        weights = np.zeros((len(units), len(own)))
        sums = np.zeros((*weights.shape, own[0].sums.shape[1]))
        for column, uses in enumerate(own):
            rows = np.searchsorted(units, uses.units)
            sums[rows, column], weights[rows, column] = uses.sums, uses.weights
        return self._figures(statistics.estimate(statistic(statistics.cosines(sums, weights))), bound)

    def _figures(self, estimate: statistics.Estimate, bound: float) -> Figures:
        """Taking out the noise can carry an estimate past the `bound` of what is possible."""
        value, low, high = map(float, np.clip([estimate.value, *estimate.bounds(self.level)], -bound, bound))
        return (value, low, high) if self.reader.units.independent else (value, None, None)
