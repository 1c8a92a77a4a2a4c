"""Quality against time: the presets beside other programs, on one file of tokens and the same two cores.

python benchmarks/quality.py --work FOLDER [--glove BIN_DIR] [--only ROW,...] [--plot docs/quality.png]

Each row's vectors and figures stay in the work folder, so a second run does only what is missing.
"""

import argparse
import hashlib
import os
import shutil
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import scoring
from measure import DATA, RSV, measure
from peers import fasttext_command, gensim_command, glove_command, plain_command, token_file
from quality_plot import plot
from results import kept, markdown

import rsv_stream
from rsv_stream.model.model import open_vectors
from rsv_stream.settings import PRESETS

SCORES = ("similarity", "similarity, held out", "analogy", "analogy, held out", "analogy, facts")
SCORES += ("tagging", "tagging (scorer)", "entities", "parsing")


@dataclass(frozen=True)
class Row:
    program: str
    window: int | None
    dim: int
    output: str  # in the row's folder
    command: Callable[[Path, Path], list[str]]  # of the tokens and the output


def rows(min_count: int, glove: Path | None, only_dim: int | None) -> dict[str, Row]:
    def preset(name: str, dim: int) -> Row:
        dim = only_dim or dim
        flags = f"--format tokens --preset {name} --dim {dim} --min-count {min_count} --quiet".split()
        flags += ["--memory", "1GB"] * (dim <= 100)
        return Row(
            f"rsv {name}",
            None,
            dim,
            "run.zarr",
            lambda tokens, run: [*RSV, "train", tokens, "-o", run, *flags],
        )

    def peer(name: str, command: Callable, window: int, dim: int, output: str = "vectors.txt") -> Row:
        dim = only_dim or dim
        return Row(name, window, dim, output, partial(command, window=window, dim=dim, min_count=min_count))

    found = {"paper": preset("paper", 50), "syntactic": preset("syntactic", 50)}
    found |= {"best": preset("best", 100)}
    for window, dim in ((1, 50), (5, 100)):
        found[f"plain-{dim}"] = peer("SciPy and scikit-learn", plain_command, window, dim)
        found[f"cbow-{dim}"] = peer("CBOW", partial(gensim_command, skip_gram=False), window, dim)
        found[f"skip-gram-{dim}"] = peer("skip-gram", partial(gensim_command, skip_gram=True), window, dim)
        if shutil.which("fasttext"):
            found[f"fasttext-{dim}"] = peer("fastText", fasttext_command, window, dim, "vectors.vec")
        if glove:
            found[f"glove-{dim}"] = peer("GloVe", partial(glove_command, glove), 1 if dim == 50 else 10, dim)
    return found


def _our_code() -> str:
    sources = sorted(Path(rsv_stream.__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()


def _forget_if_outdated(folder: Path, settings: list) -> None:
    if kept(folder / "settings.json", lambda: {"settings": settings})["settings"] != settings:
        shutil.rmtree(folder)
        _forget_if_outdated(folder, settings)


def timed(row: Row, tokens: Path, folder: Path, runs: int) -> dict:
    """Ours are short: one run compiles the kernels, and the median of the next ones counts."""
    print(f"timing {folder.name}", file=sys.stderr, flush=True)
    output, found, ours = folder / row.output, [], row.output == "run.zarr"
    for _ in range(1 + runs if ours else 1):
        shutil.rmtree(output, ignore_errors=True)
        found.append(measure(row.command(tokens, output)))
    output.with_suffix(".bin").unlink(missing_ok=True)  # fastText's own model, of up to a gigabyte
    return {
        "seconds": statistics.median(run.seconds for run in found[-runs:]),
        "cpu_seconds": statistics.median(run.cpu_seconds for run in found[-runs:]),
        "peak": max(run.peak_bytes for run in found[-runs:]),
    }


def scored(row: Row, folder: Path, args: argparse.Namespace) -> dict:
    """A score that comes from a trained network is the mean over its seeds, with their range beside it."""
    model = cache(lambda: open_vectors(folder / row.output))
    figures = kept(folder / "meaning.json", lambda: scoring.meaning(model()))
    for name in args.tasks:
        task = scoring.TASKS[name]
        found = [
            kept(folder / f"{name}-{seed}.json", lambda task=task, seed=seed: task(model(), "test", seed))
            for seed in range(args.seeds)
        ]
        figures |= {name: statistics.fmean(found), f"{name}, range": (min(found), max(found))}
    if args.scorer:
        outside = kept(folder / "scorer.json", lambda: scoring.outside_tags(model(), args.scorer))
        figures["tagging (scorer)"] = outside
    return figures


def table(results: list[dict]) -> str:
    """Of results with the same number of dimensions."""
    columns = [name for name in SCORES if name in results[0]]

    def score(result: dict, name: str) -> str:
        low, high = result.get(f"{name}, range", (0, 0))
        return f"{result[name]:.3f}" + (f" ({low:.3f} to {high:.3f})" if low < high else "")

    def cells(result: dict) -> list:
        label = result["program"] + (f", window {result['window']}" if result["window"] else "")
        times = f"{result['seconds']:.1f}", f"{result['cpu_seconds']:.1f}"
        return [label, *times, round(result["peak"] / 1e6), *(score(result, name) for name in columns)]

    header = [f"{results[0]['dim']} dimensions", "seconds", "CPU-seconds", "peak MB", *columns]
    return markdown(header, map(cells, results))


def arguments() -> tuple[argparse.Namespace, dict[str, Row]]:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("--work", type=Path, required=True, help="keeps the tokens and each row's figures, for one corpus")
    add("--corpus", type=Path, nargs="+", default=[DATA / "corpus"])
    add("--min-count", type=int, default=20)
    add("--dim", type=int, help="of every row, in place of 50 and 100")
    add("--glove", type=Path, metavar="BIN_DIR", help="the folder of GloVe's four programs")
    add("--only", metavar="ROW,...", help="such as best,skip-gram-100")
    add("--runs", type=int, default=3, help="of each preset; the median counts")
    add("--time-only", action="store_true", help="leave the scoring for a later run")
    add("--tasks", nargs="*", choices=scoring.TASKS, default=["tagging"], help="the networks to train")
    add("--seeds", type=int, default=1, help="of each such network")
    add("--scorer", type=Path, metavar="PATH", help="a script whose `pos` gives a second tagging figure")
    add("--plot", type=Path, metavar="FILE.png")
    args = parser.parse_args()
    known = rows(args.min_count, args.glove, args.dim)
    names = args.only.split(",") if args.only else list(known)
    if unknown := [name for name in names if name not in known]:
        parser.error(f"no row {unknown[0]}; with the programs at hand there are {', '.join(known)}")
    if args.plot and (args.time_only or args.dim or "tagging" not in args.tasks):
        parser.error("the plot needs the usual dimensions, and the scores with tagging")
    if not shutil.which("fasttext"):
        print("no fastText rows: `apt install fasttext` adds them", file=sys.stderr)
    return args, {name: known[name] for name in names}


def main() -> None:
    args, chosen = arguments()
    os.environ.pop("OPENBLAS_NUM_THREADS", None)  # every program may use both cores
    tokens, results = token_file(args.work, args.corpus), {}
    folders = {name: args.work / (f"{name}-at-{args.dim}" if args.dim else name) for name in chosen}
    for name, row in chosen.items():  # all timing comes first, so that scoring disturbs none of it
        _forget_if_outdated(folders[name], [args.min_count, _our_code() if name in PRESETS else None])
        times = kept(folders[name] / "time.json", partial(timed, row, tokens, folders[name], args.runs))
        results[name] = {"program": row.program, "window": row.window, "dim": row.dim, **times}
    for name, row in () if args.time_only else chosen.items():
        results[name] |= scored(row, folders[name], args)
    for dim in sorted({row.dim for row in chosen.values()}):
        print(table([result for result in results.values() if result["dim"] == dim]))
    if {"best", "skip-gram-100"} <= results.keys():
        ratio = results["skip-gram-100"]["seconds"] / results["best"]["seconds"]
        print(f"--preset best is {ratio:.1f} times as fast as skip-gram")
    if args.plot:
        plot(list(results.values()), args.plot)


if __name__ == "__main__":
    main()
