"""Neighbour queries on a synthetic model of a million words, beside gensim's on the same vectors.

python benchmarks/queries.py [--words N] [--dim K] [--run RUN]
"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from measure import RSV, measure

from rsv_stream.model.model import load
from rsv_stream.settings import Settings
from rsv_stream.store.parts import pack
from rsv_stream.store.run import Run, part_name

QUERIES, COMMANDS = 200, 5
GENSIM = (
    "import sys; from gensim.models import KeyedVectors; "
    "print(KeyedVectors.load(sys.argv[1], mmap='r').most_similar(sys.argv[2]))"
)


def write_synthetic(location, size, dim):
    """Random vectors for distinct random words of 5 to 12 letters."""
    random, words = np.random.default_rng(0), {}
    while len(words) < size:
        letters = random.integers(ord("a"), ord("z") + 1, (size, 12), np.uint8)
        letters[np.arange(12) >= random.integers(5, 13, (size, 1))] = 0
        words.update(dict.fromkeys(letters.view("S12").ravel().astype(str).tolist()))
    arrays = {
        "words": pack(list(words)[:size]),
        "frequencies": np.arange(size, 0, -1),
        "vectors": random.standard_normal((size, dim), np.float32),
        "unknown": np.zeros(dim, np.float32),
    }
    run, part = Run(location), part_name("model")
    run.write(part, {"settings": Settings().group("tokens", "method"), "words": size, "dim": dim}, arrays)
    run.publish(model=part)


def time_queries(ours, theirs):
    """Both answer the same words in turn, so that neither has the quieter machine."""
    seconds = {"rsv-stream": [], "gensim": []}
    for row in np.random.default_rng(1).integers(len(ours), size=QUERIES):
        cosines = []
        for name, vectors in zip(seconds, (ours, theirs), strict=True):
            start = time.perf_counter()
            ranking = vectors.most_similar(ours.words[row])
            seconds[name].append(time.perf_counter() - start)
            cosines.append([cosine for _, cosine in ranking])
        np.testing.assert_allclose(*cosines, atol=1e-5)
    for name, times in seconds.items():
        print(f"one query, {name:<28} {1000 * statistics.median(times):8.2f} ms")


def time_command(name, command):
    results = [measure(command) for _ in range(COMMANDS)]
    seconds = statistics.median(result.seconds for result in results)
    peak = max(result.peak_bytes for result in results)
    print(f"whole command, {name:<24} {seconds:8.2f} s  {peak / 1e6:6.0f} MB")


def compare(run, scratch):
    model = load(run)
    keyed, word = model.to_gensim(), model.words[len(model) // 2]
    print(
        f"{len(model):,} words, {model.dim} dimensions; medians of {QUERIES} queries and {COMMANDS} commands"
    )
    time_queries(model, keyed)
    keyed.save(str(scratch / "keyed"))
    time_command("rsv neighbors", [*RSV, "neighbors", run, "--", word])
    time_command("gensim, memory-mapped", [sys.executable, "-c", GENSIM, scratch / "keyed", word])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--words", type=int, default=1_000_000)
    parser.add_argument("--dim", type=int, default=50)
    parser.add_argument("--run", help="time this trained run instead")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        run = args.run or Path(folder, "synthetic.zarr")
        if not args.run:
            write_synthetic(run, args.words, args.dim)
        compare(run, Path(folder))


if __name__ == "__main__":
    main()
