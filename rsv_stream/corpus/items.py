"""Joins documents and tokenised sentences into batches."""

import re
from collections.abc import Iterable, Iterator, Sequence

from rsv_stream.corpus.batches import Batch, Parsed, Text
from rsv_stream.corpus.faults import BadInput
from rsv_stream.corpus.readers.base import Item
from rsv_stream.corpus.readers.text import FOLLOWING, WORD_START, text_before
from rsv_stream.corpus.stored import CHUNK

_BLANK = re.compile(r"\s")
_BLANK_BUT_SPACE = re.compile(r"[^\S ]")
_SURROGATE = re.compile("[\ud800-\udfff]")


def _sentence(tokens: Sequence[str]) -> str:
    line = " ".join(tokens)
    if line.count(" ") >= len(tokens) or _BLANK_BUT_SPACE.search(line):
        return " ".join(_BLANK.sub("_", token.strip()) for token in tokens)
    return line


def _encoded(item: str | Sequence[str]) -> bytes:
    text = item if isinstance(item, str) else _sentence(item)
    try:
        return text.encode()
    except UnicodeEncodeError:  # half of a pair, as a cut emoji leaves, is no character
        return _SURROGATE.sub("\ufffd", text).encode()


def _cut(documents: list[bytes], tokenised: bool) -> Iterator[Text]:
    """The documents as one batch, or as several if one of them is a book."""
    data, start = b"\n".join([*documents, b""]), 0
    while len(data) - start > 2 * CHUNK:
        end = data.find(b"\n", start + CHUNK, start + 2 * CHUNK) + 1
        if not end:
            match = WORD_START.search(data, start + CHUNK)
            end = match.end() if match else len(data)
        yield text_before(data[start:end], data[end : end + FOLLOWING], tokenised)
        start = end
    if start < len(data) and documents:
        yield Text(data[start:], tokenised)


def to_batches(items: Iterable[Item], *, tokenised: bool = False) -> Iterator[Batch]:
    """Batches of about a megabyte. `tokenised` says how strings are to be split."""
    held: list[bytes] = []
    size, held_tokenised = 0, tokenised
    try:
        for item in items:
            finished = isinstance(item, Text | Parsed)
            item_tokenised = tokenised or not isinstance(item, str)
            if finished or size >= CHUNK or item_tokenised != held_tokenised:
                yield from _cut(held, held_tokenised)
                held, size, held_tokenised = [], 0, item_tokenised
            if isinstance(item, Text | Parsed):
                yield item
            else:
                held.append(_encoded(item))
                size += len(held[-1]) + 1
    except BadInput:  # what came before the fault is good
        yield from _cut(held, held_tokenised)
        raise
    yield from _cut(held, held_tokenised)
