"""Word vectors the plain way, all in memory: SciPy's sparse counts, positive PMI, scikit-learn's SVD.

python benchmarks/in_memory.py TOKENS OUTPUT WINDOW DIM MIN_COUNT
"""

import argparse
from array import array
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array
from sklearn.decomposition import TruncatedSVD


def read(tokens: Path, window: int, min_count: int) -> tuple[list[str], np.ndarray]:
    """The words by falling count, and the text as their numbers, with -1 for rare words and between lines."""
    numbers, ids = defaultdict(lambda: len(numbers)), array("i")
    gap = [numbers[""]] * window
    with tokens.open(encoding="utf-8") as file:
        for line in file:
            ids.extend(map(numbers.__getitem__, line.split()))
            ids.extend(gap)
    counts = np.bincount(ids)
    counts[0] = 0
    kept = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= min_count)]
    rows, types = np.full(len(counts), -1, np.int32), list(numbers)
    rows[kept] = np.arange(len(kept))
    return [types[number] for number in kept], rows[np.asarray(ids)]


def pairs(text: np.ndarray, distance: int, words: int):
    left, right = text[:-distance], text[distance:]
    both = (left >= 0) & (right >= 0)
    weights = np.full(both.sum(), 1 / distance, np.float32)
    return coo_array((weights, (left[both], right[both])), (words, words)).tocsr()


def main(tokens: Path, output: Path, window: int, dim: int, min_count: int) -> None:
    words, text = read(tokens, window, min_count)
    counts = sum(pairs(text, distance, len(words)) for distance in range(1, window + 1))
    counts = (counts + counts.T).tocoo()
    sums = counts.sum(axis=1)
    smoothed = sums**0.75 / (sums**0.75).sum()
    counts.data = np.log(np.maximum(counts.data / (sums[counts.row] * smoothed[counts.col]), 1))
    counts.eliminate_zeros()
    svd = TruncatedSVD(dim, random_state=0)
    vectors = svd.fit_transform(counts.tocsr()) / np.sqrt(svd.singular_values_)
    with output.open("w", encoding="utf-8") as file:
        print(*vectors.shape, file=file)
        for word, vector in zip(words, vectors.tolist(), strict=True):
            print(word, *(f"{value:.6g}" for value in vector), file=file)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name, kind in {"tokens": Path, "output": Path, "window": int, "dim": int, "min_count": int}.items():
        parser.add_argument(name, type=kind)
    main(**vars(parser.parse_args()))
