"""Joins what readers yield (strings, lists of tokens and documents) into batches of text."""

import dataclasses
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any

import orjson

from rsv_stream.corpus.batches import NO_FIELDS, Batch, Documents, Parsed, Text
from rsv_stream.corpus.readers.base import Document, Item
from rsv_stream.corpus.readers.text import FOLLOWING, WORD_START, text_before
from rsv_stream.io.download import CHUNK
from rsv_stream.io.faults import BadInput

_BLANK = re.compile(r"\s")
_BLANK_BUT_SPACE = re.compile(r"[^\S ]")
_SURROGATE = re.compile("[\ud800-\udfff]")


def to_batches(items: Iterable[Item], *, tokenised: bool = False) -> Iterator[Batch]:
    """Batches of about a megabyte. `tokenised` says how strings are to be split."""
    texts: list[bytes] = []
    fields: list[bytes] = []
    size, held_tokenised = 0, tokenised

    def flushed() -> Iterator[Text]:
        nonlocal texts, fields, size
        if texts:
            yield from batches_of(
                texts, fields if fields.count(NO_FIELDS) < len(fields) else (), held_tokenised
            )
            texts, fields, size = [], [], 0

    try:
        for item in items:
            if isinstance(item, str):
                text, own, is_tokenised = item, None, tokenised
            elif isinstance(item, Document):
                text, own, is_tokenised = item.text, item.fields, tokenised or item.tokenised
            elif isinstance(item, Text | Parsed):
                yield from flushed()
                yield item
                continue
            else:
                text, own, is_tokenised = sentence_of(item), None, True
            if size >= CHUNK or is_tokenised != held_tokenised:
                yield from flushed()
                held_tokenised = is_tokenised
            texts.append(data := _utf8(text))
            fields.append(line := fields_line(own) if own else NO_FIELDS)
            size += len(data) + len(line)
    except BadInput:  # what came before the fault is good
        yield from flushed()
        raise
    yield from flushed()


def batches_of(
    texts: Sequence[bytes], fields: Sequence[bytes] = (), tokenised: bool = False
) -> Iterator[Text]:
    """These documents as one batch, or as several if they are too long for one."""
    data, start = b"\n".join([*texts, b""]), 0
    documents = Documents([*accumulate((len(text) + 1 for text in texts), initial=0)][:-1], fields)
    if texts and len(data) <= 2 * CHUNK:
        yield Text(data, tokenised, documents=documents)
        return
    while start < len(data):
        end = _batch_end(data, start)
        batch = text_before(data[start:end], data[end : end + FOLLOWING], tokenised)
        yield dataclasses.replace(batch, documents=documents.between(start, end))
        start = end


def _batch_end(data: bytes, start: int) -> int:
    if len(data) - start <= 2 * CHUNK:
        return len(data)
    if end := data.find(b"\n", start + CHUNK, start + 2 * CHUNK) + 1:
        return end
    match = WORD_START.search(data, start + CHUNK)
    return match.end() if match else len(data)


def sentence_of(tokens: Sequence[str]) -> str:
    """A line of tokenised text. A blank inside a token becomes an underscore."""
    line = " ".join(tokens)
    if line.count(" ") >= len(tokens) or _BLANK_BUT_SPACE.search(line):
        return " ".join(_BLANK.sub("_", token.strip()) for token in tokens)
    return line


def _utf8(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:  # half of a pair, as a cut emoji leaves, is no character
        return _SURROGATE.sub("\ufffd", text).encode()


def fields_line(fields: Mapping[str, Any]) -> bytes:
    """A document's fields as a line of JSON. What JSON cannot hold is kept as text."""
    try:
        line = orjson.dumps(fields, default=as_text, option=orjson.OPT_SERIALIZE_NUMPY)
    except TypeError:  # half of a surrogate pair, or a whole number of more than 64 bits
        line = orjson.dumps({as_text(name): _writable(value) for name, value in fields.items()})
    return bytes(memoryview(line))  # a copy, since each result of orjson holds a buffer of 4 kB


def _writable(value: Any) -> Any:
    try:
        return orjson.Fragment(orjson.dumps(value, default=as_text, option=orjson.OPT_SERIALIZE_NUMPY))
    except TypeError:
        return as_text(value)


def as_text(value: Any) -> str:
    """Bytes that are no text, such as a binary id, are written in hexadecimal."""
    if not isinstance(value, bytes):
        return _utf8(str(value)).decode()
    text = value.decode(errors="surrogateescape")
    return text if text.isprintable() else f"0x{value.hex()}"


def opening_a_document(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Makes any text before a file's first marked document a document of its own."""
    for batch in batches:
        starts, data = batch.documents.starts, batch.data if isinstance(batch, Text) else batch.words
        if len(starts) and not data[: starts[0]].strip():
            yield batch
        elif not data or data.isspace():
            continue
        else:
            fields = [NO_FIELDS, *batch.documents.fields] if batch.documents.fields else ()
            yield dataclasses.replace(batch, documents=Documents([0, *starts], fields))
        break
    yield from batches
