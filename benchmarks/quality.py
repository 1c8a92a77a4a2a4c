"""Quality against time: the presets beside other programs, on one file of tokens and the same two cores.

python benchmarks/quality.py --work FOLDER [--glove BIN_DIR] [--only ROW,...] [--plot docs/quality.png]

Each row's vectors and figures stay in the work folder, so a second run does only what is missing.
"""

import argparse
import json
import os
import shutil
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import scoring
from measure import CORES, DATA, RSV, measure
from peers import gensim_command, glove_command, token_file

from rsv_stream.model.files import open_vectors
from rsv_stream.settings import PRESETS


@dataclass(frozen=True)
class Row:
    label: str
    dim: int
    output: str  # in the row's folder
    command: Callable[[Path, Path], list[str]]  # of the tokens and the output


def rows(min_count: int, glove: Path | None) -> dict[str, Row]:
    def preset(name: str, dim: int) -> Row:
        flags = f"--format tokens --preset {name} --min-count {min_count} --quiet".split()
        return Row(
            f"rsv {name}", dim, "run.zarr", lambda tokens, run: [*RSV, "train", tokens, "-o", run, *flags]
        )

    def peer(name: str, command: Callable, window: int, dim: int, output: str = "vectors.txt") -> Row:
        filled = partial(command, window=window, dim=dim, min_count=min_count)
        return Row(f"{name}, window {window}", dim, output, filled)

    found = {"paper": preset("paper", 50), "syntactic": preset("syntactic", 50)}
    found["semantic"] = preset("semantic", 100)
    for window, dim in ((1, 50), (5, 100)):
        found[f"plain-{dim}"] = peer("SciPy and scikit-learn", plain_command, window, dim)
        found[f"cbow-{dim}"] = peer("CBOW", partial(gensim_command, skip_gram=False), window, dim)
        found[f"skip-gram-{dim}"] = peer("skip-gram", partial(gensim_command, skip_gram=True), window, dim)
        if shutil.which("fasttext"):
            found[f"fasttext-{dim}"] = peer("fastText", fasttext_command, window, dim, "vectors.vec")
        if glove:
            found[f"glove-{dim}"] = peer("GloVe", partial(glove_command, glove), 1 if dim == 50 else 10, dim)
    return found


def plain_command(tokens: Path, output: Path, window: int, dim: int, min_count: int) -> list[str]:
    script = Path(__file__).with_name("in_memory.py")
    return [sys.executable, *map(str, (script, tokens, output, window, dim, min_count))]


def fasttext_command(tokens: Path, output: Path, window: int, dim: int, min_count: int) -> list[str]:
    flags = f"-ws {window} -dim {dim} -minCount {min_count} -epoch 5 -thread {CORES} -verbose 0".split()
    return ["fasttext", "skipgram", "-input", str(tokens), "-output", str(output.with_suffix("")), *flags]


def kept(path: Path, make: Callable[[], dict]) -> dict:
    if not path.exists():
        print(f"{path.parent.name}: {path.stem}", file=sys.stderr, flush=True)
        path.parent.mkdir(exist_ok=True)
        (draft := path.with_suffix(".partial")).write_text(json.dumps(make()))
        draft.rename(path)
    return json.loads(path.read_text())


def _forget_if_outdated(folder: Path, settings: list) -> None:
    if kept(folder / "settings.json", lambda: {"settings": settings})["settings"] != settings:
        shutil.rmtree(folder)
        _forget_if_outdated(folder, settings)


def timed(row: Row, tokens: Path, folder: Path, runs: int) -> dict:
    """Ours are short: one run compiles the kernels, and the median of the next ones counts."""
    output, found, ours = folder / row.output, [], row.output == "run.zarr"
    for _ in range(1 + runs if ours else 1):
        shutil.rmtree(output, ignore_errors=True)
        found.append(measure(row.command(tokens, output)))
    output.with_suffix(".bin").unlink(missing_ok=True)  # fastText's own model, of up to a gigabyte
    return {
        "seconds": statistics.median(run.seconds for run in found[-runs:]),
        "peak": max(run.peak_bytes for run in found[-runs:]),
    }


def scored(row: Row, folder: Path, args: argparse.Namespace) -> dict:
    model = open_vectors(folder / row.output)
    figures = kept(folder / "meaning.json", lambda: scoring.meaning(model))
    tasks = {"tagging": scoring.tags, "entities": scoring.entities}
    if args.parse and row.dim == 50:
        tasks["parsing"] = scoring.trees
    for name, task in tasks.items():
        figures |= kept(folder / f"{name}.json", lambda name=name, task=task: {name: task(model, "test")})
    if args.scorer:
        outside = partial(scoring.outside_tags, model, args.scorer)
        figures |= kept(folder / "scorer.json", lambda: {"tagging (scorer)": outside()})
    return figures


def print_table(results: dict[Row, dict], dim: int) -> None:
    results = {row: figures for row, figures in results.items() if row.dim == dim}
    if not results:
        return
    wanted = ("similarity", "similarity, held out", "analogy", "analogy, held out", "analogy, facts")
    wanted += ("tagging", "tagging (scorer)", "entities", "parsing")
    columns = [name for name in wanted if all(name in figures for figures in results.values())]
    base = [figures["seconds"] for row, figures in results.items() if row.label.startswith("skip-gram")]
    scoring.print_header([f"{dim} dimensions", "seconds", "× skip-gram's speed", "peak MB", *columns])
    for row, figures in results.items():
        seconds, peak = figures["seconds"], round(figures["peak"] / 1e6)
        ratio = f"{base[0] / seconds:.1f}" if base else ""
        print(scoring.table_row([row.label, f"{seconds:.1f}", ratio, peak, *map(figures.get, columns)]))


def plot(results: dict[Row, dict], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((13, 4.2), layout="constrained")
    panels = (("tagging", 50), ("similarity", 100), ("analogy", 100))
    programs = list(dict.fromkeys(row.label.partition(",")[0] for row in results))
    points = {}
    for axes, (name, dim) in zip(figure.subplots(1, len(panels)), panels, strict=True):
        for row, figures in results.items():
            if row.dim == dim:
                program = row.label.partition(",")[0]
                marker, size = ("*", 240) if program.startswith("rsv") else ("o", 60)
                colour = f"C{programs.index(program)}"
                points[program] = axes.scatter(figures["seconds"], figures[name], size, colour, marker=marker)
        axes.set(xscale="log", xlabel="seconds on two cores", title=f"{name}, {dim} dimensions")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.tick_params("x", which="minor", labelbottom=False)
        axes.margins(0.1)
        axes.grid(alpha=0.3)
    figure.legend(
        points.values(), points.keys(), loc="outside lower center", ncols=len(points), frameon=False
    )
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("--work", type=Path, required=True, help="keeps the tokens and each row's vectors and figures")
    add("--corpus", type=Path, default=DATA / "corpus")
    add("--min-count", type=int, default=20)
    add("--glove", type=Path, metavar="BIN_DIR", help="the folder of GloVe's four programs")
    add("--only", metavar="ROW,...", help="such as semantic,skip-gram-100")
    add("--runs", type=int, default=3, help="of each preset; the median counts")
    add("--time-only", action="store_true", help="leave the scoring for a later run")
    add("--parse", action="store_true", help="also train a parser on each row of 50 dimensions")
    add("--scorer", type=Path, metavar="PATH", help="a script whose `pos` gives a second tagging figure")
    add("--plot", type=Path, metavar="FILE.png")
    args = parser.parse_args()
    known = rows(args.min_count, args.glove)
    names = args.only.split(",") if args.only else list(known)
    if unknown := [name for name in names if name not in known]:
        parser.error(f"no row {unknown[0]}; with the programs at hand there are {', '.join(known)}")
    if not shutil.which("fasttext"):
        print("no fastText rows: `apt install fasttext` adds them", file=sys.stderr)
    os.environ.pop("OPENBLAS_NUM_THREADS", None)  # every program may use both cores
    tokens, results = token_file(args.work, args.corpus), {}
    for name in names:  # all timing comes first, so that scoring disturbs none of it
        folder = args.work / name
        _forget_if_outdated(folder, [args.min_count, PRESETS.get(name)])
        results[known[name]] = kept(
            folder / "time.json", partial(timed, known[name], tokens, folder, args.runs)
        )
    for name in () if args.time_only else names:
        results[known[name]] |= scored(known[name], args.work / name, args)
    for dim in (50, 100):
        print_table(results, dim)
    if args.plot and not args.time_only:
        plot(results, args.plot)


if __name__ == "__main__":
    main()
