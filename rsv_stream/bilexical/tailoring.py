"""`tailor`: counts the pairs, learns W for a falling series of τ, and stores the best model."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from dask.system import CPU_COUNT

from rsv_stream.bilexical.dataset import (
    BagOfWords,
    Dataset,
    Features,
    Queries,
    Split,
    VectorFeatures,
    build_dataset,
    frequency_accuracy,
    operations,
    projection,
    singular_directions,
    unsupervised_accuracy,
    unsupervised_operations,
)
from rsv_stream.bilexical.likelihood import Factors, Likelihood, Spread
from rsv_stream.bilexical.options import SHARED, Options, SharedKeywords, sort_options
from rsv_stream.bilexical.pairs import count_pairs
from rsv_stream.bilexical.solver import Fit, descend, tau_series
from rsv_stream.bilexical.tailored import KIND, TailoredModel, write_tailored
from rsv_stream.corpus.normalise import Spelling
from rsv_stream.errors import RsvError
from rsv_stream.limits import Limits
from rsv_stream.messages import inform, warn
from rsv_stream.model.model import names_run, open_vectors
from rsv_stream.model.vectors import WordVectors
from rsv_stream.native.blas import one_blas_thread
from rsv_stream.settings import lists_settings
from rsv_stream.sparse import Array
from rsv_stream.store import locks
from rsv_stream.store.parts import pack
from rsv_stream.store.run import Run

_PATIENCE = 2
_LEAST_GAIN = 1e-3  # nats a pair
_CLEAR_RISE = 0.02
Figures = dict[str, Any]
_PAPERS_CONTEXT = ("window", 10)
_FEW_TEST_QUERIES = 30
Location = str | os.PathLike[str]


@lists_settings(names=[name for name in SHARED if name != "limits"])
def tailor(
    vectors: Location | WordVectors,
    pairs: Location | Sequence[Location],
    output: Location,
    *,
    relation: str | None = None,
    reverse: bool = False,
    bag_of_words: bool = False,
    penalty: str = Options.penalty,
    rank: int | None = None,
    tau: float | None = None,
    max_words: int = Options.max_words,
    seed: int = Options.seed,
    **shared: Unpack[SharedKeywords],
) -> TailoredModel:
    """Learn embeddings for one relation between words, such as noun and adjective, from general vectors.

    Parameters
    ----------
    vectors : path, URL or model
        A run, a word2vec or GloVe file, or an open model.
    pairs : path or list of paths
        Treebanks if `relation` is given. Otherwise TSV or CSV tables of query, candidate and optional count.
    output : path or URL
        The folder in which the model is stored.
    relation : str, optional
        The relation to take from treebanks: a name such as "noun-adjective", or a dependency label.
    reverse : bool
        Swap queries and candidates.
    bag_of_words : bool
        Start from the run's counts in place of its vectors.
    penalty : {"nuclear", "l1", "l2"}
        The regulariser.
    rank : int, optional
        The most dimensions that the embeddings may have.
    tau : float, optional
        The penalty's weight. By default it is chosen on development queries.
    max_words : int
        Keep so many of the commonest queries and candidates.
    seed : int
        Which split of the queries to use.

    Returns
    -------
    TailoredModel
        It predicts candidates for a query, and holds the vectors of both.

    Examples
    --------
    >>> import rsv_stream
    >>> model = rsv_stream.tailor("wiki.zarr", "pairs.tsv", "tailored.zarr", rank=3)
    >>> accuracy = model.report["accuracy"]
    """
    own = {"relation": relation, "reverse": reverse, "bag_of_words": bag_of_words, "penalty": penalty}
    options = {**own, "rank": rank, "tau": tau, "max_words": max_words, "seed": seed, **shared}
    chosen, settings = sort_options(options)
    run, say = Run(output), (lambda _: None) if settings.quiet else inform
    run.exists(KIND)  # refuses another kind of folder before any work is done
    features = open_features(vectors, chosen.bag_of_words)
    files = [pairs] if isinstance(pairs, str | os.PathLike) else pairs
    counted, notes = count_pairs(files, chosen.relation, settings)
    for message in (*notes.hints, *notes.problems):
        warn(message)
    if notes.skipped:
        warn(f"bad lines, sentences or files skipped: {notes.skipped:,}")
    if isinstance(features, BagOfWords) and features.context != _PAPERS_CONTEXT:
        say("the paper's bag of words is that of a run with --context window --window 10")
    dataset = build_dataset(counted.reversed() if chosen.reverse else counted, features, chosen.max_words)
    split = dataset.split(chosen.seed)
    # Blocks are spread over threads and BLAS keeps to one, so the result does not depend on the workers.
    with (
        locks.writing(run, settings.force, KIND) as check,
        ThreadPoolExecutor(settings.workers or CPU_COUNT) as pool,
        one_blas_thread(),
    ):
        factors, figures = learn(split, chosen, pool.map, lambda point: say(str(point)), settings.limits)
        report = {**_describe(chosen, dataset, split), "skipped": notes.skipped, **figures}
        record = {"report": report, **vars(Spelling.of(vars(features.vocabulary)))}
        arrays = _embeddings(factors, features, dataset)
        part = write_tailored(run, record, arrays)
        check()
        run.publish(KIND, model=part)
        run.sweep([part])
    if not report["converged"]:
        warn(f"the chosen fit was still improving after {settings.limits.fit_steps:,} steps")
    if report["queries"]["test"] < _FEW_TEST_QUERIES:
        warn(f"with only {report['queries']['test']} test queries, the accuracies are rough")
    return TailoredModel(record, arrays)


@dataclass(frozen=True)
class Point:
    fit: Fit
    accuracy: float  # on the development queries

    def __str__(self) -> str:
        rank = f", rank {self.fit.weights.rank}" if isinstance(self.fit.weights, Factors) else ""
        return f"tau {self.fit.tau:.2e}{rank}: {self.accuracy:.1%} on development queries"


def path(loss: Likelihood, development: Queries, options: Options) -> Iterator[Point]:
    """Fits for falling τ, down to `options.tau`, or else until the development queries stop improving.

    Their loss is watched as well as their accuracy, which can stand still at rank 1.
    """
    held_out = Likelihood(*development, loss.spread, loss.limits)
    taus = tau_series(loss, options.penalty)
    if options.tau:
        taus = [*(tau for tau in taus if tau > options.tau), options.tau]
    best_accuracy, best_loss, idle = -math.inf, math.inf, 0
    for fit in descend(loss, options.penalty, options.rank, taus):
        accuracy, value = development.accuracy(fit.weights), held_out.value(fit.weights)
        yield Point(fit, accuracy)
        idle = 0 if accuracy > best_accuracy or value < best_loss - _LEAST_GAIN else idle + 1
        overfits = idle and value > best_loss + _CLEAR_RISE
        best_accuracy, best_loss = max(best_accuracy, accuracy), min(best_loss, value)
        if (overfits or idle == _PATIENCE) and not options.tau:
            return


def learn(
    split: Split,
    options: Options,
    spread: Spread = map,
    on_point: Callable[[Point], None] = lambda point: None,
    limits: Limits = Limits(),
) -> tuple[Factors, Figures]:
    """The first of the fits that are most accurate on the development queries, or that at a given τ."""
    best, visited = None, []
    for point in path(Likelihood(*split.train, spread, limits), split.development, options):
        on_point(point)
        fit = point.fit
        visited.append({"tau": fit.tau, "development_accuracy": point.accuracy, "steps": fit.steps})
        if best is None or options.tau or point.accuracy > best.accuracy:
            best = point
    assert best is not None
    weights = best.fit.weights
    factors = weights if isinstance(weights, Factors) else Factors.of(weights)
    if not factors.rank:
        raise RsvError(f"--tau {options.tau} shrinks all of W to zero: give a smaller one, or leave it out")
    projected = projection(singular_directions(split), factors.rank)
    return factors, {
        "accuracy": split.test.accuracy(weights),
        "development_accuracy": best.accuracy,
        "unsupervised_accuracy": unsupervised_accuracy(split),
        "projected_accuracy": split.test.accuracy(projected),
        "frequency_accuracy": frequency_accuracy(split),
        "rank": factors.rank,
        "operations": operations(weights, split.test.features, split.test.candidates),
        "unsupervised_operations": unsupervised_operations(split),
        "tau": best.fit.tau,
        "converged": best.fit.converged,
        "path": visited,
    }


def open_features(vectors: Location | WordVectors, bag_of_words: bool) -> Features:
    if not bag_of_words:
        return VectorFeatures(vectors if isinstance(vectors, WordVectors) else open_vectors(vectors))
    if isinstance(vectors, WordVectors) or not names_run(os.fspath(vectors)):
        raise RsvError("--bag-of-words reads a run's counts: name the run's folder in place of vectors")
    return BagOfWords(Run.open(vectors))


def _describe(options: Options, dataset: Dataset, split: Split) -> Figures:
    counts = dataset.everything.counts
    return {
        "relation": options.relation,
        "reverse": options.reverse,
        "penalty": options.penalty,
        "bag_of_words": options.bag_of_words,
        "seed": options.seed,
        "pairs": float(counts.sum()),
        "unknown_share": dataset.unknown_share,
        "rare_share": dataset.rare_share,
        "queries": {name: len(part.features) for name, part in split._asdict().items()},
        "candidates": counts.shape[1],
    }


def _embeddings(factors: Factors, features: Features, dataset: Dataset) -> dict[str, Array]:
    words = features.vocabulary.words
    order = np.concatenate([dataset.query_rows, np.delete(np.arange(len(words)), dataset.query_rows)])
    return {
        "query_words": pack(words[row] for row in order.tolist()),
        "queries": features.times(factors.left)[order],
        "candidate_words": pack(words[row] for row in dataset.candidate_rows.tolist()),
        "candidates": (dataset.everything.candidates @ factors.right).astype(np.float32),
    }
