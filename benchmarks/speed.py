"""The paper's method beside gensim's CBOW: whole commands on the same file of tokens and the same two cores.

python benchmarks/speed.py [--work FOLDER] [--runs N]
"""

import argparse
import json
import lzma
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from measure import DATA, RSV, Measurement, measure
from peers import gensim_command, token_file

DIM, WINDOW, MIN_COUNT = 50, 1, 20


def train(corpus: Path, run: Path, format_name: str) -> Measurement:
    shutil.rmtree(run, ignore_errors=True)
    settings = f"--preset paper --format {format_name} --min-count {MIN_COUNT}".split()
    return measure([*RSV, "train", corpus, "-o", run, *settings])


def unpacked_text(folder: Path) -> Path:
    text = folder / "text.txt"
    if not text.exists():
        text.write_bytes(
            b"".join(lzma.decompress(path.read_bytes()) for path in sorted(DATA.glob("corpus/*.xz")))
        )
    return text


def report(name: str, runs: list[Measurement]) -> float:
    seconds = [run.seconds for run in runs]
    median, peak = statistics.median(seconds), max(run.peak_bytes for run in runs)
    print(
        f"{name:<26}{median:8.2f} s  ({min(seconds):.2f} to {max(seconds):.2f}){peak / 1e6:7.0f} MB",
        flush=True,
    )
    return median


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, help="keep the inputs and CBOW's vectors here")
    parser.add_argument("--runs", type=int, default=5, help="of each short command; the median counts")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, run = args.work or Path(scratch), Path(scratch, "run.zarr")
        tokens = token_file(folder)
        inputs = {
            "rsv, xz files": (DATA / "corpus", "auto"),
            "rsv, text": (unpacked_text(folder), "text"),
            "rsv, tokens": (tokens, "tokens"),
        }
        train(DATA / "corpus", run, "auto")  # compiles the kernels
        rounds = [[train(corpus, run, name) for corpus, name in inputs.values()] for _ in range(args.runs)]
        _, text, ours = (report(name, list(runs)) for name, *runs in zip(inputs, *rounds, strict=True))
        print("  stages:", json.loads(measure([*RSV, "info", run, "--json"]).output)["seconds"])
        report("wc -w", [measure(["wc", "-w", tokens]) for _ in range(args.runs)])
        command = gensim_command(tokens, folder / "cbow.txt", False, WINDOW, DIM, MIN_COUNT)
        theirs = report("gensim CBOW, 5 epochs", [measure(command)])
    peak = max(each[-1].peak_bytes for each in rounds)
    print(f"\n{theirs / ours:.1f} times as fast as CBOW")
    print(f"text takes {text / ours:.2f} times as long as tokens")
    print(f"peak memory {peak / 1e6:.0f} MB")
    sys.exit(not (theirs / ours >= 30 and text / ours <= 2 and peak < 1e9))


if __name__ == "__main__":
    main()
