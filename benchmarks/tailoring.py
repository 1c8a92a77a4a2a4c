"""Tailoring against its targets: a whole path of τ, plain FOBOS, and 50,000 queries by 50,000 candidates."""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from measure import DATA, RSV, measure
from threadpoolctl import threadpool_limits

from rsv_stream.bilexical.counting import count_pairs
from rsv_stream.bilexical.dataset import build_dataset
from rsv_stream.bilexical.likelihood import Likelihood
from rsv_stream.bilexical.options import Options
from rsv_stream.bilexical.solver import descend, tau_series
from rsv_stream.bilexical.tailoring import open_features
from rsv_stream.model.vectors import WordVectors
from rsv_stream.settings import Settings

TREEBANK = DATA / "eval/ud/en_ewt-ud-train.conllu.xz"
VECTORS = DATA / "vectors/skipgram-window5-100.txt.xz"
RELATION = "noun-adjective"
MANY = 50_000
PLAIN_SECONDS = 60


def rsv(*args):
    return measure([*RSV, *map(str, args), "--quiet"])


def verdict(what, figure, target, met):
    print(f"{what}: {figure}{'' if met else ' MISSED'}", flush=True)
    return met


def whole_path(what, folder, seconds, *source):
    """Times the command, reading and writing included. Returns the verdict and the τ chosen."""
    result = rsv("tailor", *source, TREEBANK, "--relation", RELATION, "--json", "-o", folder / "model.zarr")
    report = json.loads(result.output)
    figure = f"{result.seconds:.1f} s, {result.peak_bytes / 1e6:.0f} MB, {len(report['path'])} values of τ"
    return verdict(what, figure, f"under {seconds} s", result.seconds < seconds), report["tau"]


def plain_fobos(loss, taus, objectives):
    """Steps along the same path with a full SVD each: no momentum, and halving the step size as needed."""
    weights, size = np.zeros((loss.queries.shape[1],) * 2), 1e4
    value, gradient = loss.value_and_gradient(weights)
    for tau, target in zip(taus, objectives, strict=True):
        objective = np.inf
        while objective > target:
            left, values, right = np.linalg.svd(weights - size * gradient.dense())
            values = np.maximum(values - size * tau, 0)
            change = left * values @ right - weights
            new_value, new_gradient = loss.value_and_gradient(weights + change)
            if new_value > value + gradient.inner(change) + np.vdot(change, change) / (2 * size) + 1e-6:
                size /= 2
                continue
            weights, value, gradient = weights + change, new_value, new_gradient
            objective = value + tau * values.sum()
            yield


def against_plain(what, features, chosen_tau):
    """One thread each, down the path to the chosen τ. Plain FOBOS must reach our objective at every τ."""
    pairs = count_pairs([TREEBANK], RELATION, Settings(quiet=True)).pairs
    loss = Likelihood(*build_dataset(pairs, features, Options.max_words).split(0).train)
    with threadpool_limits(1):
        taus = [tau for tau in tau_series(loss, "nuclear") if tau > 0.99 * chosen_tau]
        start = time.process_time()
        fits = list(descend(loss, "nuclear", taus=taus))
        ours, start = time.process_time() - start, time.process_time()
        steps, bound = 0, ""
        for _ in plain_fobos(loss, taus, [fit.objective for fit in fits]):
            steps += 1
            if time.process_time() - start > max(PLAIN_SECONDS, 6 * ours):
                bound = "over "
                break
        plain = time.process_time() - start
    figure = (
        f"{bound}{plain / ours:.1f} times as fast as plain FOBOS "
        f"({ours:.1f} CPU s in {sum(fit.steps for fit in fits)} steps against {bound}{plain:.1f} in {steps})"
    )
    return verdict(what, figure, "5 times", plain >= 5 * ours)


def many_words(folder):
    """Random vectors, with a word's partners near it in the first dimension. One τ shows the memory."""
    random = np.random.default_rng(0)
    vectors = random.standard_normal((MANY, 100))
    vectors = vectors[np.argsort(vectors[:, 0])]
    WordVectors((f"w{number}" for number in range(MANY)), vectors).export(folder / "many.bin")
    lines = (f"w{word}\tw{(word + step) % MANY}\n" for word in range(MANY) for step in range(1, 11))
    (folder / "many.tsv").write_text("".join(lines))
    files = (folder / "many.bin", folder / "many.tsv", "-o", folder / "many.zarr")
    result = rsv("tailor", *files, "--rank", 10, "--tau", 0.007, "--json")
    report = json.loads(result.output)
    what = f"{sum(report['queries'].values()):,} queries by {report['candidates']:,} candidates"
    figure = f"{result.peak_bytes / 1e6:.0f} MB, {result.seconds:.0f} s for one τ"
    return verdict(what, figure, "under 2 GB", result.peak_bytes < 2e9)


def main(folder):
    count_pairs([TREEBANK], RELATION, Settings(quiet=True))  # compiles the kernels
    dense_met, tau = whole_path("100 dimensions, whole path", folder, 30, VECTORS)
    met = [dense_met, against_plain("100 dimensions", open_features(VECTORS, False), tau)]
    bag = folder / "bag.zarr"
    rsv(
        "train",
        DATA / "corpus",
        "-o",
        bag,
        "--min-count",
        20,
        "--context",
        "window",
        "--window",
        10,
        "--dim",
        2,
    )
    met.append(whole_path("bag of words, whole path", folder, 300, bag, "--bag-of-words")[0])
    return all([*met, many_words(folder)])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if main(Path(scratch)) else 1)
