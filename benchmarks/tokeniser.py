"""The tokeniser against a treebank's gold tokens and sentences, and its speed on one core.

python benchmarks/tokeniser.py --treebank en_ewt-ud-test.conllu.xz --text enwiki-00.txt.xz
"""

import argparse
import itertools
import re
import time
from collections.abc import Iterable

import fsspec

from rsv_stream.corpus.batches import Text
from rsv_stream.corpus.tokens.tokeniser import render
from rsv_stream.corpus.tokens.tokeniser import tokenise as segments_of
from rsv_stream.io.faults import ReadReport
from rsv_stream.settings import Settings

Sentences = list[list[str]]

VERBATIM = Settings(lowercase=False, fold_numbers=False)


def read(path: str) -> bytes:
    with fsspec.open(path, compression="infer") as file:
        return file.read()


def read_treebank(path: str) -> tuple[list[list[str]], Sentences]:
    """The `# text` lines by paragraph, and the gold words by sentence."""
    paragraphs, gold = [[]], []
    for block in read(path).decode().split("\n\n"):
        if text := re.search(r"^# text = (.*)", block, re.MULTILINE):
            if re.search(r"^# new(par|doc)", block, re.MULTILINE):
                paragraphs.append([])
            paragraphs[-1].append(text[1])
            gold.append(gold_tokens(block))
    return paragraphs, gold


def gold_tokens(block: str) -> list[str]:
    """A sentence's words. A contraction that its words do not spell (French du = de le) stays whole."""
    words = dict(re.findall(r"^(\d+)\t([^\t]*)", block, re.MULTILINE))
    for first, last, form in re.findall(r"^(\d+)-(\d+)\t([^\t]*)", block, re.MULTILINE):
        ids = [str(number) for number in range(int(first), int(last) + 1)]
        if "".join(map(words.get, ids)) != form:
            words |= dict.fromkeys(ids, "") | {first: form}
    return [word for word in words.values() if word]


def tokenise(lines: Iterable[str]) -> Sentences:
    text = b"".join(render(segments_of([Text("\n".join(lines).encode())], VERBATIM, ReadReport())))
    return [line.decode().split(" ") for line in text.splitlines()]


def spans(units: Iterable[str]) -> set[tuple[int, int]]:
    """Where each unit lies in the text without its spaces, as in the CoNLL 2018 shared task."""
    sizes = (len("".join(unit.split())) for unit in units)
    return set(itertools.pairwise(itertools.accumulate(sizes, initial=0)))


def f1(found: set, gold: set) -> float:
    return 2 * len(found & gold) / (len(found) + len(gold))


def token_f1(path: str) -> float:
    """Each `# text` line is tokenised by itself. A token is right if both of its ends are."""
    paragraphs, gold = read_treebank(path)
    found, wanted = set(), set()
    for number, (line, words) in enumerate(zip(itertools.chain(*paragraphs), gold, strict=True)):
        found |= {(number, span) for span in spans(itertools.chain(*tokenise([line])))}
        wanted |= {(number, span) for span in spans(words)}
    return f1(found, wanted)


def sentence_f1(path: str) -> float:
    """Each paragraph is one line. A sentence is right if both of its ends are."""
    found, wanted = set(), set()
    for number, lines in enumerate(read_treebank(path)[0]):
        found |= {(number, span) for span in spans(map("".join, tokenise([" ".join(lines)])))}
        wanted |= {(number, span) for span in spans(lines)}
    return f1(found, wanted)


def speed(data: bytes, tokenised: bool) -> float:
    """MB per CPU-second from memory to segments: the best of five runs, a shard at a time."""
    settings, batches, start = Settings(), [], 0
    while start < len(data):
        stop = data.find(b"\n", start + 1_000_000) + 1 or len(data)
        batches.append(Text(data[start:stop], tokenised))
        start = stop
    per_shard = settings.shard_size // 1_000_000
    times = []
    for _ in range(5):
        began = time.process_time()
        for first in range(0, len(batches), per_shard):
            list(segments_of(batches[first : first + per_shard], settings, ReadReport()))
        times.append(time.process_time() - began)
    return len(data) / 1e6 / min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--treebank", help="a CoNLL-U file with `# text` lines")
    parser.add_argument("--text", help="prose, a paragraph a line")
    args = parser.parse_args()
    if not (args.treebank or args.text):
        parser.error("give --treebank, --text or both")
    if args.treebank:
        print(f"token F1     {token_f1(args.treebank):.4f}")
        print(f"sentence F1  {sentence_f1(args.treebank):.4f}")
    if args.text:
        prose = read(args.text)
        tokens = b"".join(render(segments_of([Text(prose)], VERBATIM, ReadReport())))
        print(f"text         {speed(prose, tokenised=False):.0f} MB/s")
        print(f"tokens       {speed(tokens, tokenised=True):.0f} MB/s")


if __name__ == "__main__":
    main()
