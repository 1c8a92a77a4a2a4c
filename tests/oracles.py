"""The method in its plainest form: Python loops and dense arrays, with a row for each context."""

from collections import Counter
from fractions import Fraction

import numpy as np


def vocabulary(sentences, min_count=1):
    counts = Counter(token for sentence in sentences for token in sentence)
    return sorted(
        (item for item in counts.items() if item[1] >= min_count), key=lambda item: (-item[1], item[0])
    )


def window_counts(sentences, words, kind, window):
    """{(word, context): count}"""
    counts, units = Counter(), {*words, "<s>", "</s>"}
    for sentence in sentences:
        padded = ["<s>", *sentence, "</s>"]
        for place, word in enumerate(padded):
            for offset in range(-window, 0 if kind == "left" else window + 1):
                if offset and word in words and 0 <= place + offset < len(padded):
                    unit, distance = padded[place + offset], abs(offset)
                    if unit in units:
                        counts[word, f"{unit}@{offset:+d}" if kind == "positional" else unit] += Fraction(
                            1, distance
                        )
    return counts


def tree_counts(trees, words, kind, window):
    """A tree is a list of (word, head), with heads from 1 and 0 for the root."""
    counts = Counter()
    for tree in trees:
        for word, head in tree:
            for distance in range(1, window + 1):
                ancestor = tree[head - 1][0] if head else "<root>"
                if word in words and (ancestor in words or not head):
                    counts[word, ancestor] += Fraction(1, distance)
                    if head and kind == "tree":
                        counts[ancestor, word] += Fraction(1, distance)
                if not head:
                    break
                head = tree[head - 1][1]
    return counts


def _log(values):
    return np.log(np.where(values > 0, values, 1))


def entropies(counts):
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
    return -(shares * _log(shares)).sum(axis=1)


def selection(counts, by, how_many):
    seen = np.flatnonzero(counts.sum(axis=1))
    p, h = counts[seen].sum(axis=1) / counts.sum(), entropies(counts[seen])
    merit = np.log(p) - (h - p @ h) / (2 * h.var()) if by == "entropy" and h.std() > 1e-9 else np.log(p)
    return sorted(seen[sorted(range(len(seen)), key=lambda row: -round(merit[row], 9))[:how_many]])


def weighted(counts, name):
    rows, total = counts.sum(axis=1, keepdims=True), counts.sum()
    columns = np.maximum(counts.sum(axis=0), 1e-300)
    return {
        "raw": lambda: counts,
        "pwc": lambda: counts / rows,
        "pcw": lambda: counts / columns,
        "pmi": lambda: np.maximum(0, _log(counts * total / (rows * columns))),
        "tf-idf": lambda: (
            np.maximum(0, _log(counts)) * np.log(counts.shape[1] / (counts > 0).sum(1)[:, None])
        ),
        "tf-icf": lambda: np.maximum(0, _log(counts)) * np.log(total / rows),
    }[name]()


def transformed(values, family, theta, smallest):
    return {
        "power": lambda: values**theta,
        "log": lambda: np.log(1 + values / theta),
        "tanh": lambda: np.tanh(values / theta),
        "box-cox": lambda: ((1 + values / smallest) ** theta - 1) / theta,
    }[family]()


def objective(values, weights):
    histograms = np.array([np.histogram(row, 100, (0, row.max() or 1))[0] for row in values])
    return np.average(entropies(histograms), weights=weights)


def right_singular_vectors(values, dim, centre=True):
    centred = values - values.mean(axis=1, keepdims=True) * centre
    return np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :dim]


def overlap(first, second):
    """The mean squared cosine of the principal angles between two column spaces."""
    return (np.linalg.svd(np.linalg.qr(first)[0].T @ np.linalg.qr(second)[0], compute_uv=False) ** 2).mean()
