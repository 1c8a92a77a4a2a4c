"""Answers "a is to b as c is to what?" by 3CosAdd and 3CosMul (Levy and Goldberg, 2014)."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from rsv_stream.evaluation.data.words import Question
from rsv_stream.evaluation.scores import Ratio, Scores
from rsv_stream.method.scaling import to_length
from rsv_stream.model.vectors import WordVectors
from rsv_stream.native.jit import inline_kernel, kernel

Floats = NDArray[np.float32]

MEASURES = ("3cosadd", "3cosmul")
_BLOCK = 1024  # candidates at a time: memory does not grow with the vocabulary
_ONE, _FLOOR = np.float32(1), np.float32(1.002)  # ε = 0.001, on cosines moved to [0, 1]


def score_analogies(model: WordVectors, sections: Mapping[str, Sequence[Question]]) -> Scores:
    """Accuracy over the questions whose four words have vectors, in all and by section.

    An answer is right if d scores higher than every other word of the vocabulary but a, b and c.
    """
    rows = [[model.find(word) for word in question] for part in sections.values() for question in part]
    covered = np.array([None not in question for question in rows])
    right = np.zeros((len(MEASURES), len(rows)), np.bool_)
    right[:, covered] = _judge(model.vectors, np.array([q for q in rows if None not in q], np.int64))

    def scores(among: slice) -> tuple[dict[str, Ratio], float]:
        ratios = {
            name: Ratio(right[i, among], covered[among], may_skip=True) for i, name in enumerate(MEASURES)
        }
        return ratios, float(covered[among].mean())

    edges = np.cumsum([0, *map(len, sections.values())])
    parts = {name: Scores(*scores(slice(edges[i], edges[i + 1]))) for i, name in enumerate(sections)}
    return Scores(*scores(slice(None)), parts)


def _judge(vectors: Floats, questions: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Whether each measure gets each question right. Cosines are taken once a word, not once a question."""
    questions = questions.reshape(-1, 4)
    words, places = np.unique(questions, return_inverse=True)
    asked, places = to_length(vectors[words], 1), places.reshape(-1, 4)
    targets = _targets(asked, places)
    right = np.tile((questions[:, :3] != questions[:, 3:]).all(axis=1), (len(MEASURES), 1))
    for first in range(0, len(vectors), _BLOCK):
        cosines = asked @ to_length(vectors[first : first + _BLOCK], 1).T
        _mark_wrong(cosines, places, questions - first, targets, right)
    return right


@inline_kernel
def _score(measure: int, a: np.float32, b: np.float32, c: np.float32) -> np.float32:
    """A candidate's score from its cosines with a, b and c; 3CosMul's is doubled."""
    return (b + _ONE) * (c + _ONE) / (a + _FLOOR) if measure else b - a + c


@kernel
def _targets(asked: Floats, places: NDArray[np.int64]) -> Floats:
    """The score of each question's expected answer."""
    targets = np.empty((2, len(places)), np.float32)
    for i, (a, b, c, d) in enumerate(places):
        for measure in range(2):
            targets[measure, i] = _score(
                measure, asked[a] @ asked[d], asked[b] @ asked[d], asked[c] @ asked[d]
            )
    return targets


@kernel
def _mark_wrong(
    cosines: Floats,
    places: NDArray[np.int64],
    columns: NDArray[np.int64],
    targets: Floats,
    right: NDArray[np.bool_],
) -> None:
    """Mark as wrong the questions with a rival in this block. `columns` locates their own words in it."""
    rivals = np.empty(cosines.shape[1], np.uint8)
    for measure, i in zip(*np.nonzero(right)):  # noqa: B905 (Numba's zip has no `strict`)
        a, b, c, target = (
            cosines[places[i, 0]],
            cosines[places[i, 1]],
            cosines[places[i, 2]],
            targets[measure, i],
        )
        for j in range(len(rivals)):
            rivals[j] = _score(measure, a[j], b[j], c[j]) >= target
        for column in columns[i]:
            if 0 <= column < len(rivals):
                rivals[column] = 0
        right[measure, i] = rivals.sum() == 0
