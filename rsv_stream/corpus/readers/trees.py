"""Penn Treebank brackets: each tree's leaves are a tokenised sentence."""

import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from rsv_stream.corpus import records
from rsv_stream.corpus.batches import Text
from rsv_stream.corpus.formats import N_BEST
from rsv_stream.corpus.readers.base import RecordReader
from rsv_stream.io.file import CorpusFile
from rsv_stream.native.jit import inline_kernel, kernel

Bytes = NDArray[np.uint8]

_OPEN, _CLOSE, _LINE_FEED, _SPACE = b"()\n "
_TRACE = tuple(b"-NONE-")
# How lines between trees begin: the Treebank's notice, comments, and the Chinese Treebank's tags.
_REMARK = tuple(b"*#;<")
_FINE, _UNCLOSED, _OUTSIDE = range(3)
_CAUSES = {
    _UNCLOSED: "this tree is never closed (only a tree's first line may begin with a bracket)",
    _OUTSIDE: "a word or a closing bracket stands outside any tree",
}
_ESCAPES = {
    **{b"-LRB-": b"(", b"-RRB-": b")", b"-LSB-": b"[", b"-RSB-": b"]", b"-LCB-": b"{", b"-RCB-": b"}"},
    **{rb"\/": b"/", rb"\*": b"*"},
}
_HEADING = rb"\d{1,6}[ \t]+(?!-|\d+\.\d)[^\s()]{1,150}[ \t]*"  # the list's length, and an id
_LIST_HEADING = re.compile(_HEADING)
_SCORES = re.compile(rb"(?:\s*+-?\d[\d.e+-]*+)++\s*")
_LISTS = records.Layout("a list of parses", records.line_before(_HEADING + rb"[\r\n]"), limit=8_000_000)


class TreesReader(RecordReader):
    layout = records.Layout("a tree", records.line_before(rb"\("))
    options = ("encoding",)

    def read(self, file: CorpusFile, start: int, stop: int | None) -> Iterator[Text]:
        is_n_best = N_BEST.match(file.head)
        layout = _LISTS if is_n_best else self.layout
        start, stop = records.align(file, layout, start, stop)
        for block in records.blocks(file, layout, start, stop):
            if is_n_best:
                block = block._replace(data=_first_trees(block.data))
            data, out = np.frombuffer(block.data, np.uint8), np.empty(len(block.data) + 1, np.uint8)
            at, size, line, counted = 0, 0, block.line, 0
            while at < len(data):
                fault, place, at, size = _leaves(data, at, out, size)
                if fault:
                    line, counted = line + block.data.count(b"\n", counted, place), place
                    file.bad_record(file.place(start, line), f"{_CAUSES[fault]}; check the brackets")
            words = out[:size].tobytes()
            for escape, character in _ESCAPES.items():
                words = words.replace(escape, character)
            if words:
                yield Text(words, tokenised=True)


def _first_trees(data: bytes) -> bytes:
    """Of each list, only the best parse. The other lines are emptied, so that lines keep their numbers."""
    lines, trees = data.split(b"\n"), 0
    for number, line in enumerate(lines):
        if line.startswith(b"("):
            trees += 1
        elif _LIST_HEADING.fullmatch(line):
            lines[number], trees = b"", 0
        elif _SCORES.fullmatch(line):
            lines[number] = b""
        if trees > 1:
            lines[number] = b""
    return b"\n".join(lines)


@inline_kernel
def _is_blank(byte: int) -> bool:
    return byte == _SPACE or 9 <= byte <= 13


@inline_kernel
def _starts_record(data: Bytes, at: int) -> bool:
    return bool(data[at] == _OPEN and at > 0 and data[at - 1] == _LINE_FEED)


@inline_kernel
def _is_trace(data: Bytes, start: int, stop: int) -> bool:
    same = stop - start == len(_TRACE)
    for offset in range(len(_TRACE)):
        same = same and data[start + offset] == _TRACE[offset]
    return same


@kernel
def _tree(data: Bytes, at: int, out: Bytes, size: int) -> tuple[bool, int, int]:
    """Write the leaves of the tree that opens here. Returns whether it closed, and both new positions."""
    at, depth, is_label, in_trace = at + 1, 1, True, False
    while depth and at < len(data) and not _starts_record(data, at):
        byte, start = data[at], at
        at += 1
        if byte == _OPEN or byte == _CLOSE:  # noqa: SIM109 (faster)
            depth += 1 if byte == _OPEN else -1
            is_label, in_trace = byte == _OPEN, False
        elif not _is_blank(byte):
            while at < len(data) and not (_is_blank(data[at]) or data[at] == _OPEN or data[at] == _CLOSE):
                at += 1
            if is_label:
                is_label, in_trace = False, _is_trace(data, start, at)
            elif not in_trace:
                for index in range(start, at):
                    out[size + index - start] = data[index]
                size += at - start + 1
                out[size - 1] = _SPACE
    return depth == 0, at, size


@kernel
def _leaves(data: Bytes, at: int, out: Bytes, size: int) -> tuple[int, int, int, int]:
    """Write a line for each tree, up to a fault. Returns the fault, its offset and both positions."""
    record_size = size  # a bracket too many closes a tree early, so what it gave so far is taken back
    while at < len(data):
        if _is_blank(data[at]):
            at += 1
        elif data[at] == _OPEN:
            record_size = size if _starts_record(data, at) else record_size
            closed, after, end = _tree(data, at, out, size)
            if not closed:
                return _UNCLOSED, at, after, record_size
            if end > size:
                out[end - 1] = _LINE_FEED
            at, size = after, end
        elif data[at] in _REMARK:
            while at < len(data) and data[at] != _LINE_FEED:
                at += 1
        else:
            after = at
            while after < len(data) and not _starts_record(data, after):
                after += 1
            return _OUTSIDE, at, after, record_size
    return _FINE, at, at, size
