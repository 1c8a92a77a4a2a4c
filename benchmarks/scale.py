"""Time, memory, disk and quality on the 48M tokens of Wikipedia and on a large real corpus.

python benchmarks/scale.py LARGE --work FOLDER [--only ROW,...] [--plot docs/scale.png]

LARGE is a folder of text files of about equal size. Each row's figures stay in the work folder, so a second
run does only what is missing. All rows take about an hour on two cores, and 10 GB of disk.
"""

import argparse
import json
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import scoring
from matplotlib.figure import Figure
from measure import DATA, RSV, measure
from peers import gensim_command, token_file
from results import kept, markdown

from rsv_stream.model.model import open_vectors
from rsv_stream.runtime.memory import default_budget

MIN_COUNT = 20
SHARES = (16, 8, 3)  # the smaller corpora take one in so many files
FIXED = "--bag-words 30000 --window 6"
SCORES = ("similarity", "similarity, held out", "analogy", "analogy, held out", "analogy, facts")


class DiskPeak:
    """Looks at a run's size every few seconds."""

    def __init__(self, run: Path) -> None:
        self.run, self.bytes, self.looked = run, 0, 0.0

    def __call__(self, _: int) -> None:
        if time.monotonic() - self.looked > 3:
            listed = subprocess.run(["du", "-sk", self.run], capture_output=True, check=False).stdout.split()
            self.bytes, self.looked = (
                max(self.bytes, 1024 * int(listed[0] if listed else 0)),
                time.monotonic(),
            )


def train(corpus: list[Path], flags: str, run: Path) -> dict:
    shutil.rmtree(run, ignore_errors=True)
    disk = DiskPeak(run)
    took = measure([*RSV, "train", *corpus, "-o", run, "--min-count", str(MIN_COUNT), *flags.split()], disk)
    facts = json.loads(measure([*RSV, "info", run, "--json"]).output)
    return {
        "seconds": took.seconds,
        "cpu": took.cpu_seconds,
        "memory": took.peak_bytes,
        "disk": disk.bytes,
        "facts": facts,
    }


def train_on_cluster(corpus: list[Path], flags: str, run: Path) -> dict:
    """The memory and the CPU time are the client's alone."""
    with cluster(run.parent, 2) as address:
        return train(corpus, f"{flags} --scheduler {address}", run)


def skip_gram(corpus: list[Path], output: Path) -> dict:
    """One epoch on the same tokens. Making those is not timed."""
    took = measure(
        gensim_command(token_file(output.parent, corpus), output, True, 5, 100, MIN_COUNT, epochs=1)
    )
    return {"seconds": took.seconds, "cpu": took.cpu_seconds, "memory": took.peak_bytes}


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


def rows(large: Path) -> dict:
    small, files = [DATA / "corpus"], sorted(large.iterdir())
    return {
        "small": partial(train, small, "--memory 1GB"),
        "large": partial(train, files, "--memory 1GB"),
        "large-300": partial(train, files, "--dim 300"),
        **{f"share-{each}": partial(train, files[each // 2 :: each], "--dim 300") for each in SHARES},
        "one-thread": partial(train, files, f"{FIXED} --workers 1"),
        "two-threads": partial(train, files, f"{FIXED} --workers 2"),
        "two-processes": partial(train_on_cluster, files, FIXED),
        "skip-gram": partial(skip_gram, files),
    }


def cells(name: str, row: dict) -> list:
    facts = row.get("facts", {})
    sizes = (
        row.get("memory"),
        row.get("disk"),
        facts.get("bytes"),
        facts.get("tokens"),
        facts.get("entries"),
    )
    millions = [each and round(each / 1e6) for each in sizes]
    return [name, round(row["seconds"], 1), round(row["cpu"]), *millions, *(row.get(each) for each in SCORES)]


def plot(results: list[dict], path: Path) -> None:
    figure = Figure((9, 3.2), layout="constrained")
    results = sorted(results, key=lambda row: row["facts"]["tokens"])
    millions = [row["facts"]["tokens"] / 1e6 for row in results]
    for axes, name in zip(figure.subplots(1, 3), ("similarity", "analogy", "analogy, facts"), strict=True):
        axes.plot(millions, [row[name] for row in results], "o-")
        axes.set(xscale="log", xlabel="million tokens", title=name)
        axes.set_xticks(millions, [f"{each:.0f}" for each in millions])
        axes.minorticks_off()
        axes.grid(alpha=0.3)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("large", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--only", metavar="ROW,...", help="such as small,large")
    parser.add_argument("--time-only", action="store_true", help="leave the scoring for a later run")
    parser.add_argument(
        "--plot", type=Path, metavar="FILE.png", help="quality against size, at 300 dimensions"
    )
    args = parser.parse_args()
    known, results = rows(args.large), {}
    for name in args.only.split(",") if args.only else known:
        folder = args.work / name
        folder.mkdir(parents=True, exist_ok=True)
        output = folder / ("vectors.txt" if name == "skip-gram" else "run.zarr")
        results[name] = kept(folder / "time.json", partial(known[name], output))
        if not args.time_only:
            results[name] |= kept(folder / "scores.json", lambda at=output: scoring.meaning(open_vectors(at)))
    header = ["row", "seconds", "CPU-seconds", "peak MB", "peak disk MB", "kept MB", "M tokens", "M counts"]
    print(markdown([*header, *SCORES], [cells(*each) for each in results.items()]))
    for slower, faster in (
        ("skip-gram", "large"),
        ("one-thread", "two-threads"),
        ("two-processes", "two-threads"),
    ):
        if {slower, faster} <= results.keys():
            print(
                f"{slower} takes {results[slower]['seconds'] / results[faster]['seconds']:.2f} times {faster}"
            )
    if args.plot:
        plot([row for row in results.values() if row.get("facts", {}).get("dim") == 300], args.plot)


if __name__ == "__main__":
    main()
