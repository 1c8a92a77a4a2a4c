"""Memory and time on synthetic corpora of up to two billion tokens. Needs about 25 GB of disk.

python benchmarks/scale.py --work FOLDER [growth] [beside_wc] [workers] [billions]
"""

import argparse
import json
import shlex
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from measure import RSV, Measurement, measure
from peers import token_file
from synthetic import grown

from rsv_stream.run.build import STAGES
from rsv_stream.runtime.memory import default_budget
from rsv_stream.settings import Settings

# Each stage, and the part whose record it writes last.
PARTS = {"read": "corpus"} | {stage.label: stage.name for stage in STAGES if stage.applies(Settings())}
GB = 1e9
ROUNDS = 3  # of each way to use workers, in turn; the medians count
CACHED_COPIES = 10  # a larger corpus is read from the disk


def cache(files: list[Path]) -> None:
    """Bring files into the page cache, so that every command finds them there."""
    subprocess.run(["cat", *files], stdout=subprocess.DEVNULL, check=True)


class Bench:
    def __init__(self, work: Path) -> None:
        self.work, self.run, self.tokens = work, work / "scale.zarr", token_file(work)

    def corpus(self, copies: int) -> list[Path]:
        return grown(self.tokens, self.work / "synthetic", copies)

    def command(self, copies: int, flags: str, run: Path) -> list[str]:
        """Also makes things ready for it."""
        files = self.corpus(copies)
        shutil.rmtree(run, ignore_errors=True)
        if copies <= CACHED_COPIES:
            cache(files)
        return [*RSV, "train", *map(str, files), "-o", str(run), "--format", "tokens", *flags.split()]

    def train_twice_at_once(self, copies: int) -> Measurement:
        """What the machine's second core gives when no work is shared or waited for."""
        other = self.run.with_name("other.zarr")
        first, second = (shlex.join(self.command(copies, "--workers 1", run)) for run in (self.run, other))
        result = measure(["sh", "-c", f"{first} & {second} && wait $!"], sampled=False)
        shutil.rmtree(other)
        return result

    def train(self, copies: int, flags: str, **how: Any) -> Measurement:
        result = measure(self.command(copies, flags, self.run), **how)
        facts = self.facts()
        peak = f", peak {result.peak_bytes / 1e6:.0f} MB" if how.get("sampled", True) else ""
        print(
            f"{facts['tokens'] / 1e6:6.0f}M tokens  {flags.split(' /')[0]}: {result.seconds:.1f} s{peak}; "
            f"{facts['words']:,} words, {facts['entries']:,} counts "
            f"({12 * facts['entries'] / GB:.2f} GB as CSR), {facts['bytes'] / GB:.2f} GB kept\n"
            f"        {facts['seconds']}",
            flush=True,
        )
        return result

    def facts(self) -> dict[str, Any]:
        return json.loads(measure([*RSV, "info", self.run, "--json"]).output)


def growth(bench: Bench) -> None:
    flags = "--preset best --min-count 20 --memory 1GB"
    measure(bench.command(1, flags, bench.run))  # compiles the kernels
    small, large = (bench.train(copies, flags) for copies in (1, 10))
    print(f"ten times the text takes {large.seconds / small.seconds:.1f} times as long\n")


def beside_wc(bench: Bench) -> None:
    rounds = [
        (bench.train(10, "", sampled=False).seconds, measure(["wc", "-w", *bench.corpus(10)]).seconds)
        for _ in range(3)
    ]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    print(f"the default job takes {ours:.1f} s, {ours / theirs:.2f} times the {theirs:.1f} s of wc -w\n")


@contextmanager
def cluster(folder: Path, workers: int) -> Iterator[str]:
    """A scheduler and single-threaded worker processes on loopback. Yields the scheduler's address."""
    from distributed import Client

    file, dask = folder / "scheduler.json", [sys.executable, "-m", "dask"]
    file.unlink(missing_ok=True)
    local = [
        "--scheduler-file",
        str(file),
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
    ]
    limit = str(default_budget() // workers)  # together what the local run has
    worker = [*dask, "worker", *local, "--nthreads", "1", "--memory-limit", limit]
    with ExitStack() as running:
        for command in ([*dask, "scheduler", *local, "--port", "0"], *[worker] * workers):
            process = running.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            running.callback(process.terminate)
        with Client(scheduler_file=str(file)) as client:
            client.wait_for_workers(workers, timeout=60)
            address = client.scheduler.address
        yield address


def spread_of(values: Sequence[float], digits: int) -> str:
    middle, least, most = (f"{pick(values):.{digits}f}" for pick in (statistics.median, min, max))
    return f"{middle} ({least} to {most})"


def round_by_round(seconds: Sequence[float], others: Sequence[float]) -> str:
    """A machine's speed drifts, so the ratio of two medians can differ from that of neighbouring runs."""
    return spread_of([first / second for first, second in zip(seconds, others, strict=True)], 3)


def workers(bench: Bench) -> None:
    timed = partial(bench.train, 10, sampled=False)

    def on_new_cluster() -> Measurement:
        with cluster(bench.work, 2) as address:
            return timed(f"--scheduler {address}")

    ways = {
        "one worker": lambda: timed("--workers 1"),
        "two workers": lambda: timed("--workers 2"),
        "a cluster of two": on_new_cluster,
        "two such jobs at once": lambda: bench.train_twice_at_once(10),
    }
    rounds = [[way().seconds for way in ways.values()] for _ in range(ROUNDS)]
    times = dict(zip(ways, zip(*rounds, strict=True), strict=True))
    for name, seconds in times.items():
        print(f"{name}: {spread_of(seconds, 1)} s")
    one, two, spread, both = map(statistics.median, times.values())
    print(f"two workers are {one / two:.3f} times as fast as one")
    print(f"    round by round: {round_by_round(times['one worker'], times['two workers'])}")
    print(f"two jobs of one worker that share nothing do {2 * one / both:.2f} times the work of one")
    print(f"a cluster of two takes {spread / two:.3f} times the local run")
    print(f"    round by round: {round_by_round(times['a cluster of two'], times['two workers'])}")


class StageWatch:
    """The peaks of memory and of the run's size on disk, by the stage that is under way."""

    def __init__(self, run: Path) -> None:
        self.run, self.waiting, self.looked = run, list(PARTS), 0.0
        self.memory, self.disk = dict.fromkeys(PARTS, 0), dict.fromkeys(PARTS, 0)

    def __call__(self, resident: int) -> None:
        while len(self.waiting) > 1 and any(self.run.glob(f"{PARTS[self.waiting[0]]}-*/zarr.json")):
            self.waiting.pop(0)
            self.looked = 0
        stage = self.waiting[0]
        self.memory[stage] = max(self.memory[stage], resident)
        if time.monotonic() - self.looked > 3:
            listed = subprocess.run(["du", "-sk", self.run], capture_output=True, check=False).stdout.split()
            self.disk[stage] = max(self.disk[stage], 1024 * int(listed[0] if listed else 0))
            self.looked = time.monotonic()


def billions(bench: Bench) -> None:
    watch = StageWatch(bench.run)
    bench.train(43, "--memory 2GB", watch=watch)
    for stage, seconds in bench.facts()["seconds"].items():
        resident, stored = watch.memory[stage] / 1e6, watch.disk[stage] / GB
        print(f"{stage:<12}{seconds:7.1f} s{resident:7.0f} MB{stored:7.2f} GB on disk")


def main() -> None:
    studies = {study.__name__: study for study in (growth, beside_wc, workers, billions)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", metavar="|".join(studies), default=list(studies))
    parser.add_argument("--work", type=Path, required=True, help="keeps the synthetic corpus")
    args = parser.parse_args()
    bench = Bench(args.work)
    for flags in ("--dim 2", "--dim 2 --window 2"):  # compiles the kernels
        measure(
            [*RSV, "train", bench.tokens, "-o", args.work / "warm.zarr", "--format", "tokens", *flags.split()]
        )
    shutil.rmtree(args.work / "warm.zarr")
    for name in args.studies:
        studies[name](bench)


if __name__ == "__main__":
    main()
