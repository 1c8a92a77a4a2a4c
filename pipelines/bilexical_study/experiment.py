"""Every method's curve for each φ, relation and split. Curves are saved, and only missing ones are made."""

import hashlib
import json
import multiprocessing
import os
import signal
import threading
from collections import defaultdict
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from bilexical_study.curves import METHODS, Curves
from common import kept
from threadpoolctl import threadpool_limits

from rsv_stream.bilexical.dataset import Dataset, build_dataset
from rsv_stream.bilexical.options import NAMED, Options
from rsv_stream.bilexical.pairs import count_pairs
from rsv_stream.bilexical.tailoring import open_features
from rsv_stream.cli.terminal import tell
from rsv_stream.errors import RsvError
from rsv_stream.settings import Settings
from rsv_stream.version import VERSION


class Source(NamedTuple):
    """A φ, and how many splits it gets."""

    name: str
    location: str
    is_bag: bool
    splits: int


class Trial(NamedTuple):
    """One split of one relation: a worker's task, since its learners share work."""

    name: str
    relation: str
    seed: int
    dataset: Dataset
    folder: Path

    def file(self, method):
        return self.folder / f"{self.seed}-{method.replace(' ', '-').replace('ℓ', 'l')}.json"


def experiment(treebank, sources, output, workers):
    """Curves by (relation, φ), method and split."""
    trials = list(_trials(treebank, sources, output))
    distinct = {(trial.folder, trial.seed): trial for trial in trials}.values()  # two names may hold one φ
    missing = [trial for trial in distinct if not all(trial.file(method).exists() for method in METHODS)]
    # The widest φ first, so that short tasks fill the cores at the end.
    missing.sort(key=lambda trial: (-trial.dataset.everything.features.shape[1], trial.seed))
    run_all(_save_curves, missing, workers, _announce)
    curves = defaultdict(lambda: defaultdict(list))
    for trial in trials:
        for method in METHODS:
            curves[trial.relation, trial.name][method].append(json.loads(trial.file(method).read_text()))
    return curves


def _trials(treebank, sources, output):
    opened = [open_features(source.location, source.is_bag) for source in sources]  # refuses a bad one now
    pairs_of = cache(lambda relation: count_pairs([treebank], relation, Settings(quiet=True)).pairs)
    for source, features in zip(sources, opened, strict=True):
        for relation in NAMED:
            dataset = build_dataset(pairs_of(relation), features, Options.max_words)
            folder = output / "curves" / f"{relation}-{_fingerprint(dataset)}"
            yield from (Trial(source.name, relation, seed, dataset, folder) for seed in range(source.splits))


def _fingerprint(dataset):
    features, candidates, counts = dataset.everything
    digest = hashlib.sha256(json.dumps([VERSION, dataset.query_words]).encode())
    for array in (features, candidates, counts.indptr, counts.indices, counts.data):
        digest.update(array.tobytes())
    return digest.hexdigest()[:16]


def _save_curves(trial):
    curves = Curves(trial.dataset, trial.seed)
    with threadpool_limits(1, "blas"):  # the same bits on any number of cores
        for method in METHODS:
            kept(trial.file(method), partial(curves.of, method))


def _announce(trial, done, total):
    tell(f"{done} of {total}: {trial.name}, {trial.relation}, split {trial.seed}")


def run_all(function, tasks, workers, on_done):
    """Calls `function` on each task in a worker, and then `on_done(task, done, total)` here.

    The workers end with the script, however it ends.
    """
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(workers, context, _follow_parent)
    try:
        # Ctrl-C goes to every process of the terminal. Those started here inherit that they ignore it.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            futures = {pool.submit(function, task): task for task in tasks}
        finally:
            signal.signal(signal.SIGINT, handler)
        for done, future in enumerate(as_completed(futures), 1):
            future.result()
            on_done(futures[future], done, len(futures))
    except BrokenExecutor:
        raise RsvError("a worker process was killed: if memory ran out, give fewer --workers") from None
    finally:
        for worker in multiprocessing.active_children():
            worker.terminate()
        pool.shutdown()


def _follow_parent():
    def wait():
        multiprocessing.parent_process().join()
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
