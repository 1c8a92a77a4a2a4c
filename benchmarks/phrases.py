"""`--phrases auto` beside gensim's `Phrases`: time from a file of tokens to joined text, and agreement.

python benchmarks/phrases.py --work FOLDER [--lines N]
"""

import argparse
import shutil
import time
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from gensim.models.phrases import Phrases
from measure import CORES, RSV, measure
from peers import token_file

from rsv_stream.method.phrases import ENGLISH_CONNECTORS, LONGEST
from rsv_stream.store.parts import unpack
from rsv_stream.store.phrases import PhraseList
from rsv_stream.store.run import Run

MIN_COUNT, THRESHOLD = 20, 0.5


def ours(tokens: Path, path: Path, workers: int) -> tuple[float, set[str]]:
    """The stages that read, find and join, with the loading of their kernels."""
    shutil.rmtree(path, ignore_errors=True)
    flags = f"--format tokens --phrases auto --min-count {MIN_COUNT} --phrase-threshold {THRESHOLD}"
    measure([*RSV, "train", tokens, "-o", path, *flags.split(), f"--workers={workers}"], cores=workers)
    run = Run.open(path)
    record = run.need(run.root()["model"])
    seconds = sum(record["stage_seconds"][stage] for stage in ("read", "phrases", "join"))
    return seconds, set(unpack(PhraseList.read(run, record["phrases"]).parts))


def sentences(tokens: Path) -> Iterator[list[str]]:
    with tokens.open(encoding="utf-8", newline="\n") as file:
        yield from (line.split() for line in file)


def learnt(text: Iterable[list[str]]):
    rule = {"min_count": MIN_COUNT, "threshold": THRESHOLD, "scoring": "npmi"}
    return Phrases(text, delimiter=" ", connector_words=ENGLISH_CONNECTORS, **rule).freeze()


def theirs(tokens: Path) -> tuple[float, float, set[str], set[str]]:
    """The seconds of one round and of two, and each round's phrases. Joined text stays in memory."""
    started = time.perf_counter()
    pairs = learnt(sentences(tokens))
    joined = [pairs[sentence] for sentence in sentences(tokens)]
    once = time.perf_counter() - started
    longer = learnt(joined)
    deque((longer[sentence] for sentence in joined), maxlen=0)
    return once, time.perf_counter() - started, set(pairs.phrasegrams), set(longer.phrasegrams)


def is_allowed(phrase: str) -> bool:
    """gensim also joins punctuation and numbers, and makes phrases of any length."""
    words = phrase.split(" ")
    return len(words) <= LONGEST and all(word[0].isalnum() for word in words)


def is_pair(phrase: str) -> bool:
    return sum(word not in ENGLISH_CONNECTORS for word in phrase.split(" ")) == 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--work", type=Path, required=True, help="a folder for the tokens and the run")
    parser.add_argument("--lines", type=int, help="take only so many sentences; gensim holds them in memory")
    args = parser.parse_args()
    tokens, run = token_file(args.work), args.work / "phrases.zarr"
    if args.lines:
        with tokens.open("rb") as whole:
            tokens = args.work / "first-tokens.txt"
            tokens.write_bytes(b"".join(islice(whole, args.lines)))
    ours(tokens, run, CORES)  # compiles the kernels
    (alone, _), (seconds, found) = ours(tokens, run, 1), ours(tokens, run, CORES)
    once, twice, first, second = theirs(tokens)
    shutil.rmtree(run)

    print(f"{sum(map(len, sentences(tokens))):,} tokens\n")
    print(f"| | seconds | times rsv's on {CORES} cores |\n| --- | --- | --- |")
    times = {
        f"rsv, {CORES} cores": seconds,
        "rsv, one core": alone,
        "gensim, one round (two words)": once,
        "gensim, two rounds (up to four)": twice,
    }
    for name, taken in times.items():
        print(f"| {name} | {taken:.1f} | {taken / seconds:.1f} |")
    barred = {phrase for phrase in first | second if not is_allowed(phrase)}
    print(f"\n{len(barred):,} of gensim's have punctuation, numbers or over four words. The rest:\n")
    print("| phrases | rsv | gensim | both |\n| --- | --- | --- | --- |")
    pairs = set(filter(is_pair, found))
    for name, mine, other in (
        ("of the first round", pairs, first),
        ("of both rounds", found, first | second),
    ):
        print(f"| {name} | {len(mine):,} | {len(other - barred):,} | {len(mine & other):,} |")


if __name__ == "__main__":
    main()
