"""The words whose use differs most between two corpora."""

import os
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter

from rsv_stream.errors import RsvError
from rsv_stream.limits import Limits
from rsv_stream.method.finishing import best_rotation, cross_product, to_length
from rsv_stream.model.model import Model, open_vectors, stored_model
from rsv_stream.model.vectors import WordVectors
from rsv_stream.settings import Settings, flag
from rsv_stream.sparse import Array

_PEERS = 201  # words of about the same frequency
_ROUNDING = 1e-3  # the distance that float32 leaves between equal vectors

_RELIABLE_COUNT = 50
_FEWEST_WORDS = 1000  # a rotation that is fitted to a few words hides their changes
_UNCOUNTED_WORDS = 10_000  # the first of a file, which are taken to be frequent enough


def aligned_cosines(first: "Array | _Rows", second: "Array | _Rows", at_once: int = 32_768) -> Array:
    """The cosine of each pair of rows, once the first directions are rotated onto the second."""
    blocks = [slice(start, start + at_once) for start in range(0, len(first), at_once)]
    first_directions, second_directions = _directions(first, blocks), _directions(second, blocks)
    cross = sum(cross_product(first_directions(rows), second_directions(rows)) for rows in blocks)
    rotation = best_rotation(np.asarray(cross))
    cosines = [np.vecdot(first_directions(rows) @ rotation, second_directions(rows)) for rows in blocks]
    return np.asarray(np.clip(np.concatenate(cosines), -1, 1))


def _directions(vectors: "Array | _Rows", blocks: list[slice]) -> Callable[[slice], Array]:
    """Frequent words have one direction in common, which says nothing about any of them."""
    mean = sum(to_length(vectors[rows], 1).sum(axis=0, dtype=np.float64) for rows in blocks) / len(vectors)
    return lambda rows: to_length(to_length(vectors[rows], 1) - mean, 1)


def relative_distances(cosines: Array) -> Array:
    """Each word's distance, over the median of words that are as frequent. The words are in that order.

    Rare words move by chance alone, and would otherwise fill the top of any ranking.
    """
    distances = np.sqrt(2 - 2 * cosines)
    usual = median_filter(distances, min(_PEERS, len(distances)), mode="mirror")
    return np.asarray(distances / np.maximum(usual, _ROUNDING))


class Change(NamedTuple):
    word: str
    score: float  # how many times as far it has moved as words that are as frequent
    cosine: float  # of its two vectors, after alignment
    counts: tuple[int | None, int | None]  # a file of vectors has none
    neighbors: tuple[list[str], list[str]]


def compare(
    first: WordVectors | str | os.PathLike[str],
    second: WordVectors | str | os.PathLike[str],
    *,
    topn: int = 20,
    neighbors: int = 5,
    min_count: int | None = None,
    limits: Limits | None = None,
) -> list[Change]:
    """The words whose vectors differ most between two models, with their neighbours in each.

    The scores are no test: two halves of one corpus have a top word too. `change` gives p and q.

    Parameters
    ----------
    first, second : Model, WordVectors, path or URL
        Models or runs with the same settings, or files of vectors that list frequent words first.
    topn : int
        How many words to return.
    neighbors : int
        How many neighbours to give for each word in each model.
    min_count : int, optional
        Rank only words that both corpora have so many times. By default that is 50, or as much less as
        leaves a thousand words. Two files have no counts, so their first 10,000 shared words are ranked.
    limits : Limits, optional
        The size of the blocks that are compared. The default suits any model.

    Returns
    -------
    list of Change
        The words, the most changed first.

    Examples
    --------
    >>> import rsv_stream
    >>> other = rsv_stream.train("more", "other.zarr")
    >>> words = [change.word for change in rsv_stream.compare("wiki.zarr", other, topn=5)]
    """
    one, other = (each if isinstance(each, WordVectors) else open_vectors(each) for each in (first, second))
    rows, other_rows, counts = _shared(one, other)
    dim = max(one.dim, other.dim)
    if len(rows) <= dim:
        raise RsvError(
            f"the runs share {len(rows):,} words, too few to align {dim} dimensions: "
            "train them on more text, or with a lower --min-count or --dim"
        )
    least, ranked = _threshold(counts, min_count)
    fitted, at_once = max(ranked, _FEWEST_WORDS), max(1, (limits or Limits()).compared_values // dim)
    cosines = aligned_cosines(_Rows(one, rows[:fitted]), _Rows(other, other_rows[:fitted]), at_once)
    scores = relative_distances(cosines)[:ranked]
    best = np.argsort(-scores, kind="stable")[: max(0, topn)]
    near = _near(one, rows[best], neighbors, least, at_once)
    other_near = _near(other, other_rows[best], neighbors, least, at_once)
    return [
        Change(
            one.words[rows[place]],
            float(scores[place]),
            float(cosines[place]),
            (_count(one, rows[place]), _count(other, other_rows[place])),
            (near[number], other_near[number]),
        )
        for number, place in enumerate(best)
    ]


def unlike_settings(one: Model, other: Model) -> list[str]:
    """The flags that make the vectors differ even where the text does not."""
    harmless = ("preset", "min_count", "max_words", "vocabulary", "scale", "unit_length", "seed")
    return [
        flag(name)
        for name, value in one.settings.items()
        if name not in harmless and other.settings.get(name) != value
    ]


class _Rows:
    """Some rows of a model's vectors. Those of a run are read for each slice, and not kept."""

    def __init__(self, vectors: WordVectors, rows: Array) -> None:
        self._vectors, self._rows = vectors, rows

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, places: slice) -> Array:
        if not isinstance(self._vectors, Model):
            return np.asarray(self._vectors.vectors[self._rows[places]])
        return stored_model(self._vectors).take(self._rows[places])


def _shared(one: WordVectors, other: WordVectors) -> tuple[Array, Array, Array | None]:
    """The rows in each of the words that both have, frequent ones first, and the lower of their counts."""
    places = {word: row for row, word in enumerate(other.words)}
    other_rows = np.array([places.get(word, -1) for word in one.words])
    rows = np.flatnonzero(other_rows >= 0)
    other_rows = other_rows[rows]
    known = [
        each.frequencies[at] for each, at in ((one, rows), (other, other_rows)) if isinstance(each, Model)
    ]
    counts = np.min(known, axis=0) if known else None
    order = np.argsort(np.maximum(rows, other_rows) if counts is None else -counts, kind="stable")
    return rows[order], other_rows[order], None if counts is None else counts[order]


def _threshold(counts: Array | None, min_count: int | None) -> tuple[int, int]:
    """The lowest count that is ranked, and the most words that reach it."""
    if counts is None:
        if min_count is not None:
            raise RsvError("files of vectors have no counts: leave out --min-count")
        return 0, _UNCOUNTED_WORDS
    least = Settings(min_count=min_count).min_count or min(_RELIABLE_COUNT, counts[:_FEWEST_WORDS][-1])
    if counts[0] < least:
        raise RsvError(
            f"no word occurs {least:,} times in both runs: lower --min-count to {counts[0]:,} or less"
        )
    return least, int(np.count_nonzero(counts >= least))


def _count(vectors: WordVectors, row: int) -> int | None:
    return int(vectors.frequencies[row]) if isinstance(vectors, Model) else None


def _near(vectors: WordVectors, rows: Array, count: int, least: int, at_once: int) -> list[list[str]]:
    """The neighbours of each of these rows among the frequent words."""
    frequent = (vectors.frequencies >= least).sum() if isinstance(vectors, Model) else _UNCOUNTED_WORDS
    candidates = _Rows(vectors, np.arange(min(max(frequent, _FEWEST_WORDS), len(vectors))))
    targets, count = to_length(_Rows(vectors, rows)[:], 1), max(0, count)
    best, cosines = np.empty((len(rows), 0), int), np.empty((len(rows), 0), np.float32)
    step = max(1, at_once * vectors.dim // max(vectors.dim, len(rows)))
    for start in range(0, len(candidates), step):
        more = targets @ to_length(candidates[start : start + step], 1).T
        best = np.hstack([best, np.broadcast_to(start + np.arange(more.shape[1]), more.shape)])
        cosines = np.hstack([cosines, more])
        kept = np.argpartition(-cosines, min(count, best.shape[1] - 1), axis=1)[:, : count + 1]
        best, cosines = np.take_along_axis(best, kept, 1), np.take_along_axis(cosines, kept, 1)
    best = np.take_along_axis(best, np.lexsort((best, -cosines)), 1)
    return [
        [vectors.words[at] for at in own if at != row][:count] for row, own in zip(rows, best, strict=True)
    ]
