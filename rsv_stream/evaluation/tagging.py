"""Parts of speech and entities from the frozen vectors of a window of words, and from nothing else."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rsv_stream.evaluation.datasets import Sentence
from rsv_stream.evaluation.measures import Ratio, Scores, standardised, token_coverage
from rsv_stream.model.vectors import WordVectors
from rsv_stream.native.blas import one_blas_thread

Entity = tuple[int, int, str]  # first token, one past the last, kind

REACH = 2  # words on each side

_HIDDEN = 128  # units of the network
_CHUNK = 16_384  # windows that are spelled out as vectors at one time
_TOKENS_SEEN = 600_000  # by default training makes the passes this takes, from 3 to 20


def spans(tags: Sequence[str]) -> list[Entity]:
    """Read IO, IOB1, IOB2, IOBES or BILOU tags as conlleval does: a stray `I-` opens an entity."""
    found: list[Entity] = []
    open_kind = None
    for at, tag in enumerate(tags):
        role, _, kind = tag.partition("-")
        if role in ("I", "E", "L") and kind == open_kind:
            found[-1] = (found[-1][0], at + 1, kind)
        elif role != "O":
            found.append((at, at + 1, kind))
        open_kind = kind if role in ("B", "I") else None
    return found


def iob2(tags: Sequence[str]) -> tuple[str, ...]:
    """The same entities, each opening with `B-`."""
    result = ["O"] * len(tags)
    for first, end, kind in spans(tags):
        result[first:end] = [f"B-{kind}"] + [f"I-{kind}"] * (end - first - 1)
    return tuple(result)


def span_measures(predicted: Sequence[Sequence[str]], gold: Sequence[Sequence[str]]) -> dict[str, Ratio]:
    """From the tags of each sentence. An entity is right only with both of its edges and its kind."""
    pairs = ((set(spans(ours)), set(spans(theirs))) for ours, theirs in zip(predicted, gold, strict=True))
    hits, proposed, wanted = np.array([(len(a & b), len(a), len(b)) for a, b in pairs]).T
    return {
        "f1": Ratio(2 * hits, proposed + wanted),
        "precision": Ratio(hits, proposed),
        "recall": Ratio(hits, wanted),
    }


def word_windows(sentences: Sequence[Sentence]) -> tuple[list[str], NDArray[np.int64]]:
    """The distinct words, and a window for each token: word i is i + 1, and 0 lies beyond the sentence."""
    numbers: dict[str, int] = {}
    padded = [0] * REACH
    for sentence in sentences:
        padded += [numbers.setdefault(word, len(numbers) + 1) for word in sentence.words] + [0] * REACH
    windows = np.lib.stride_tricks.sliding_window_view(np.array(padded), 2 * REACH + 1)
    return list(numbers), windows[windows[:, REACH] > 0]


def score_pos(
    model: WordVectors,
    train: Sequence[Sentence],
    test: Sequence[Sentence],
    *,
    epochs: int | None = None,
    seed: int = 0,
) -> Scores:
    """The `accuracy` of the window network's tags."""
    predicted = _predict(model, train, test, epochs, seed)
    hits = [sum(map(str.__eq__, sentence.tags, tags)) for sentence, tags in zip(test, predicted, strict=True)]
    accuracy = Ratio(np.array(hits), np.array([len(sentence.tags) for sentence in test]))
    return Scores({"accuracy": accuracy}, token_coverage(model, test))


def score_entities(
    model: WordVectors,
    train: Sequence[Sentence],
    test: Sequence[Sentence],
    *,
    epochs: int | None = None,
    seed: int = 0,
) -> Scores:
    """The `f1`, `precision` and `recall` of the window network's spans; edges and kind must all be right."""
    train = [replace(sentence, tags=iob2(sentence.tags)) for sentence in train]
    measures = span_measures(_predict(model, train, test, epochs, seed), [each.tags for each in test])
    return Scores(measures, token_coverage(model, test))


def _predict(
    model: WordVectors, train: Sequence[Sentence], test: Sequence[Sentence], epochs: int | None, seed: int
) -> list[list[str]]:
    from sklearn.neural_network import MLPClassifier  # slow to import, and the other tasks do without

    names, targets = np.unique([tag for sentence in train for tag in sentence.tags], return_inverse=True)
    table, windows = _windows(model, [*train, *test], len(targets))
    windows, unseen = windows[: len(targets)], windows[len(targets) :]
    epochs = epochs or min(max(round(_TOKENS_SEEN / len(targets)), 3), 20)
    batch = min(math.ceil(len(targets) / 50), 256)
    network = MLPClassifier((_HIDDEN,), batch_size=batch, learning_rate_init=0.003, random_state=seed)
    rng = np.random.default_rng(seed)
    chunks = math.ceil(len(targets) / _CHUNK)
    steps = [chunk for _ in range(epochs) for chunk in np.array_split(rng.permutation(len(targets)), chunks)]
    late: list[list[NDArray[np.float32]]] = []

    def inputs(rows: NDArray[np.int64]) -> NDArray[np.float32]:
        return table[rows].reshape(len(rows), -1)

    with one_blas_thread():  # more threads would change the rounding
        for step, chunk in enumerate(steps):
            network.partial_fit(inputs(windows[chunk]), targets[chunk], classes=np.arange(len(names)))
            if len(steps) - step <= min(math.ceil(len(steps) / 4), 16):
                late.append([array.copy() for array in (*network.coefs_, *network.intercepts_)])
        # The mean of the last weights is free of the noise of the last few batches.
        means = [np.mean(arrays, axis=0) for arrays in zip(*late, strict=True)]
        network.coefs_, network.intercepts_ = means[:2], means[2:]
        parts = np.array_split(unseen, math.ceil(len(unseen) / _CHUNK))
        tags = names[np.concatenate([network.predict(inputs(part)) for part in parts])]
    return [part.tolist() for part in np.split(tags, np.cumsum([len(s.words) for s in test])[:-1])]


def _windows(
    model: WordVectors, sentences: Sequence[Sentence], training_tokens: int
) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """A table of vectors, whose row 0 pads a sentence's ends, and each token's window as rows of it.

    The vectors are centred and scaled as a whole, so that their scale is no part of the score.
    """
    words, windows = word_windows(sentences)
    rows = map(model.find, words)
    vectors = np.array([model.unknown if row is None else model.vectors[row] for row in rows], np.float32)
    counts = np.bincount(windows[:training_tokens, REACH] - 1, minlength=len(vectors))
    return np.vstack([np.zeros_like(vectors[:1]), standardised(vectors, counts)]), windows
