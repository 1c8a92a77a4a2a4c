"""Times the client and a real Dask scheduler on the default job for a trillion tokens, with idle tasks.

    python benchmarks/trillion.py [--tokens 1e12] [--words N] [--cores N...]

The real stages plan every step and send its graph, with all that the tasks are given, to a LocalCluster.
The tasks do nothing (dask-ml's few aside), and their results are made up: Zipfian words, and types and
counts that grow as on Wikipedia. The work itself is a projection from the stages' costs, as in `--dry-run`.
It leaves out the store's and the network's time.
"""

import argparse
import multiprocessing
import operator
import resource
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict
from functools import cached_property, partial
from itertools import pairwise

import numpy as np
from distributed import Client, LocalCluster
from results import markdown

from rsv_stream.io.faults import ReadReport
from rsv_stream.io.sources import Source
from rsv_stream.method import blocks
from rsv_stream.method.reduction import FINAL_EXTRA
from rsv_stream.run.build import plan_parts
from rsv_stream.runtime import cluster
from rsv_stream.runtime.memory import Sizes, distinct_pairs
from rsv_stream.runtime.merge_tree import Piece
from rsv_stream.runtime.stage import Job
from rsv_stream.settings import Settings
from rsv_stream.stages.count import expected_counts
from rsv_stream.stages.read import bundles, read_bundles
from rsv_stream.store.corpus import StoredCorpus, StoredSegment
from rsv_stream.store.parts import block_key, pack
from rsv_stream.store.run import Run

FILE_BYTES, FILE_TOKENS, FILE_TYPES, TYPES_GROWTH = 13_000_000, 6_100_000, 180_000, 0.65
SUBWORDS = 0.68  # what `auto` comes to on much text; `auto` would read the tasks' results


def _pieces(merge, size: int) -> list[Piece]:
    spans = pairwise([merge.start, *merge.cuts, merge.stop])
    return [Piece(f"{merge.key}-{start}-{stop}/{start}", start, stop, size) for start, stop in spans]


class Results:
    """What the client would get back from each step, and what it would find in the store."""

    def __init__(self, tokens: int, words: int) -> None:
        shares = 1 / (np.arange(words) + 2.7) ** 1.15
        self.frequencies = np.maximum(1, tokens * shares / shares.sum()).astype(np.int64)
        self.tokens, self.words, self.parts = tokens, words, None

    @cached_property
    def sizes(self) -> Sizes:
        return Sizes.guessed(self.parts.job.settings, self.tokens, self.words)

    def of_map(self, step, items) -> list:
        match step.label:
            case "reading the text" if step.sizes:
                return [self._shard(number, work.key) for number, work in enumerate(items)]
            case "counting words":
                return list(map(self._types, items, step.sizes))
            case "counting contexts":
                return self._leaves(items)
            case "adding up counts":
                return self._merged(items)
            case "ranking words":
                words = pack([f"w{number}" for number in range(self.words)])
                arrays = {"words": words, "frequencies": self.frequencies}
                self.parts.job.run.write_arrays(self.parts.name("vocabulary"), arrays)
                return [{"words": self.words, "unseen": 0}]
            case "projecting words" if items != [None]:
                self._write_sketches(items)
        return [{"singular_values": []}] * len(items)

    def of_fold(self, step, then):
        match step.label.split(",")[0]:
            case "choosing contexts":
                return {"contexts": self.sizes.selected, "entropy": 0, "selected_entropy": 0}
            case "tuning the transform":
                return {"transform": {"family": "log", "theta": 0.25}}
            case "finding dimensions":
                return {"passes": int(step.label.split()[-1])}
            case "writing vectors":
                zeros = np.zeros(self.parts.job.settings.dim)
                return (zeros, zeros) if then else zeros
        return {"singular_values": []}

    def _shard(self, number: int, key: str) -> dict:
        segment = StoredSegment(f"{key}/segment-00000", FILE_TOKENS, FILE_TYPES, 8 * FILE_TYPES, False)
        stretch = {"source": file_name(number), "digest": (number, FILE_TOKENS), "boundaries": 0}
        stretch |= {"closes": False, "open": False, "parsed": False}
        return {"segments": [vars(segment)], "stretches": [stretch], "notes": asdict(ReadReport())}

    def _types(self, merge, given: int) -> dict:
        types = int(given * len(merge.inputs) ** (TYPES_GROWTH - 1))
        return {
            "pieces": _pieces(merge, types // (len(merge.cuts) + 1)),
            "types": types,
            "highest": 0,
            "long": 0,
        }

    def _leaves(self, items) -> list:
        settings, length = self.parts.job.settings, items[0][1].length
        size = settings.limits.piece_entries
        expected = expected_counts(settings, self.frequencies, length / self.tokens)
        pieces = -(-distinct_pairs(length * self.sizes.contexts.per_token) // size)
        spans = list(pairwise(blocks.cut(expected, int(expected.sum() / pieces) + 1, self.words)))
        return [{"pieces": [Piece(f"{key}/{a}", a, b, size) for a, b in spans]} for key, *_ in items]

    def _merged(self, merges) -> list:
        if merges[0].key.startswith("partial"):
            size = self.parts.job.settings.limits.piece_entries
            return [{"pieces": _pieces(merge, size)} for merge in merges]
        expected = expected_counts(self.parts.job.settings, self.frequencies)
        return [{"entries": int(expected[merge.start : merge.stop].sum())} for merge in merges]

    def _write_sketches(self, groups) -> None:
        job, edges = self.parts.job, self.parts.record("counts")["edges"]
        for number in (number for group in groups for number in group):
            shape = edges[number + 1] - edges[number], job.settings.dim + FINAL_EXTRA
            sketch = np.random.default_rng(number).random(shape, np.float32)
            job.run.write_arrays(block_key(self.parts.name("sketch"), number), {"sketch": sketch})


class IdleTasks(cluster.ClusterTasks):
    """Each function travels to the workers with its item, where the two are only compared."""

    def __init__(self, client: Client, settings: Settings, results: Results) -> None:
        super().__init__(client, settings)
        self.results, self.totals = results, Counter()
        self.by_stage = defaultdict(Counter)

    def map(self, function, items, step):
        with self._timed("sending", len(items)):
            super().map(partial(operator.is_, function), items, step)
        with self._timed("making up"):
            return self.results.of_map(step, items)

    def fold(self, function, items, combine, step, then=None):
        with self._timed("sending", len(items)):
            idle = partial(operator.is_, function)
            super().fold(idle, items, operator.and_, step, then and partial(operator.is_, then))
        with self._timed("making up"):
            return self.results.of_fold(step, then)

    def compute(self, collection, step):
        with self._timed("sending"):
            return super().compute(collection, step)

    @contextmanager
    def _timed(self, name: str, calls: int = 0) -> Iterator[None]:
        started = time.process_time()
        yield
        self.totals.update({name: time.process_time() - started, "calls": calls})

    @contextmanager
    def stage(self, label: str) -> Iterator[None]:
        """Adds what happens within to the stage's figures."""
        before = self._now()
        yield
        self.by_stage[label].update({name: value - before[name] for name, value in self._now().items()})

    def _now(self) -> Counter:
        seconds, tasks = self.client.run_on_scheduler(
            lambda dask_scheduler: (time.process_time(), dask_scheduler.n_tasks)
        )
        planning = time.process_time() - self.totals["sending"] - self.totals["making up"]
        return Counter(**self.totals, planning=planning, scheduler=seconds, tasks=tasks)


def file_name(number: int) -> str:
    return f"memory://corpus/{number:07}.txt.gz"  # never opened


def serve(pipe, workers: int) -> None:
    """In a process of its own, whose CPU time is thus the scheduler's."""
    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": None, "silence_logs": 40}
    with LocalCluster(n_workers=workers, threads_per_worker=16, **options) as started:
        pipe.send(started.scheduler_address)
        pipe.poll(None)  # until the other end is closed


def host_lightly(dask_worker) -> None:
    """A call still reports its progress, but sets up no BLAS and no allocator, which takes milliseconds."""
    cluster.hosted = lambda _, topic, *rest: nullcontext(partial(dask_worker.log_event, topic))


@contextmanager
def local_cluster(workers: int) -> Iterator[Client]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    (server := context.Process(target=serve, args=(theirs, workers))).start()
    theirs.close()
    with ours, Client(ours.recv()) as client:
        client.run(host_lightly)
        yield client
    server.join()


def rehearse(job: Job, files: int, read_seconds: float) -> dict[str, float]:
    """Goes through the stages. Returns the projected CPU-seconds of each one's work."""
    tasks, results, work = job.tasks, job.tasks.results, {"read": read_seconds}
    sources = [Source(name, name, FILE_BYTES, "stamp") for name in map(file_name, range(files))]
    with tasks.stage("read"):
        texts = read_bundles(job, bundles(sources, job.settings))
        corpus = StoredCorpus(job.settings.group("tokens"), texts)
        corpus.write(job.run)
        parts = results.parts = plan_parts(job, corpus, None)
    for stage in parts.stages.values():
        with tasks.stage(stage.label):
            parts.record(stage.name)
        work[stage.label] = stage.cost(parts.job.settings, results.sizes).seconds
    return work


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("--tokens", type=float, default=1e12)
    add("--words", type=int, default=2_000_000, help="as --max-words")
    add("--cores", type=int, nargs="+", default=[256, 1024, 4096], help="over which the work is divided")
    add("--read-ns", type=float, default=80, help="CPU time to read a token (default: 80)")
    add("--workers", type=int, default=1, help="processes that take the idle tasks")
    args = parser.parse_args()
    files = int(args.tokens // FILE_TOKENS)
    settings = Settings.of({"max_words": args.words, "subwords": SUBWORDS, "quiet": True})
    results = Results(files * FILE_TOKENS, args.words)
    with local_cluster(args.workers) as client, tempfile.TemporaryDirectory() as folder:
        tasks = IdleTasks(client, settings, results)
        job = Job(Run(folder), settings, tasks, lambda: None)
        work = rehearse(job, files, args.read_ns * 1e-9 * results.tokens)
    rows = tasks.by_stage
    for label, seconds in work.items():
        rows[label]["work"] = seconds
    rows["all"] = total = sum(rows.values(), Counter())
    columns = {"calls": ",", "tasks": ",", "planning": ".1f", "sending": ".1f", "scheduler": ".1f"}
    columns["work"] = ",.0f"
    header = ["stage", "calls", "Dask tasks", "client plans", "client sends", "scheduler", "work, projected"]
    cells = [
        [label, *(format(row[name], form) for name, form in columns.items())] for label, row in rows.items()
    ]
    entries = results.parts.record("counts")["entries"]
    print(f"{results.tokens:,} tokens, {args.words:,} words, {results.parts.job.grown}")
    print(f"at most {sum(entries):,} non-zero counts, in {len(entries):,} blocks. Times are CPU-seconds.\n")
    print(markdown(header, cells))
    print(f"the client's peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB")
    alone = total["planning"] + total["sending"]
    for cores in args.cores:
        print(
            f"on {cores:,} cores: work {total['work'] / cores:,.0f} s (projected), beside it the scheduler "
            f"{total['scheduler']:,.0f} s, and between the steps the client {alone:,.0f} s"
        )


if __name__ == "__main__":
    main()
