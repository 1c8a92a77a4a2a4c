"""The data for the page's scripts. Neighbours are computed here, since full vectors would take more room."""

import base64
from typing import Any

import numpy as np

from rsv_stream.evaluation.report.facts import Facts
from rsv_stream.method.scaling import to_length
from rsv_stream.sparse import Array

_NEIGHBOURS = 10
_MAP_DIMENSIONS = 48
_ROWS_AT_ONCE = 128


def search_data(facts: Facts) -> dict[str, Any]:
    """`pairs` holds each word's neighbours: a row and a thousandfold cosine, 16 bits each."""
    count = min(_NEIGHBOURS, len(facts.words) - 1)
    unit = to_length(facts.vectors, 1)
    pairs = np.concatenate([_nearest(unit, start, count) for start in range(0, len(unit), _ROWS_AT_ONCE)])
    return {
        "words": facts.words,
        "count": count,
        "pairs": base64.b64encode(pairs.astype("<i2").tobytes()).decode(),
        "dim": min(_MAP_DIMENSIONS, unit.shape[1]),
        "vectors": base64.b64encode(_coarse(unit).tobytes()).decode(),
        "lowercase": facts.model["settings"]["lowercase"],
        "foldNumbers": facts.model["settings"]["fold_numbers"],
        "language": facts.model["settings"].get("language"),
    }


def _coarse(unit: Array) -> Array:
    """Enough to draw a map: the main axes, at a byte for each value."""
    _, axes = np.linalg.eigh((unit.T @ unit).astype(np.float64))
    main = unit @ axes[:, ::-1][:, :_MAP_DIMENSIONS]
    return np.asarray(
        np.round(127 * main / np.maximum(np.abs(main).max(axis=1, keepdims=True), 1e-9)), np.int8
    )


def _nearest(unit: Array, start: int, count: int) -> Array:
    cosines = unit[start : start + _ROWS_AT_ONCE] @ unit.T
    np.fill_diagonal(cosines[:, start:], -np.inf)
    floors = np.partition(cosines, -count, axis=1)[:, -count]
    pairs = np.empty((len(cosines), count, 2))
    for found, scores, floor in zip(pairs, cosines, floors, strict=True):
        rows = np.flatnonzero(scores >= floor)
        rows = rows[np.argsort(-scores[rows], kind="stable")[:count]]  # among equals, the more frequent first
        found[:, 0], found[:, 1] = rows, np.round(1000 * scores[rows])
    return pairs
