"""Every method's curve for each φ, relation and split. Curves are saved, and only missing ones are made."""

import hashlib
import json
from collections import defaultdict
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from benchmark_tools import kept
from threadpoolctl import threadpool_limits

from bilexical_study.curves import METHODS, Curves
from bilexical_study.workers import run_all
from rsv_stream.bilexical.counting import count_pairs
from rsv_stream.bilexical.dataset import Dataset, build_dataset
from rsv_stream.bilexical.options import NAMED, Options
from rsv_stream.bilexical.tailoring import open_features
from rsv_stream.cli.terminal import tell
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
