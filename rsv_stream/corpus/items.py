"""Joins documents and tokenised sentences into batches."""

import dataclasses
import html
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from html.entities import html5
from itertools import accumulate
from typing import Any

import orjson
from lxml.html import defs

from rsv_stream.corpus.batches import NO_FIELDS, Batch, Documents, Parsed, Text, rewritten
from rsv_stream.corpus.readers.base import Document, Item
from rsv_stream.corpus.readers.text import FOLLOWING, WORD_START, text_before
from rsv_stream.io.download import CHUNK
from rsv_stream.io.faults import BadInput, ReadReport

_BLANK = re.compile(r"\s")
_BLANK_BUT_SPACE = re.compile(r"[^\S ]")
_SURROGATE = re.compile("[\ud800-\udfff]")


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
    """As JSON. What JSON cannot hold is kept as text."""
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


class _Held:
    """Documents that wait to become a batch."""

    def __init__(self, tokenised: bool) -> None:
        self.tokenised, self.size = tokenised, 0
        self._texts: list[bytes] = []
        self._fields: list[bytes] = []

    def add(self, text: str, fields: Mapping[str, Any] | None) -> None:
        self._texts.append(data := _utf8(text))
        self._fields.append(line := fields_line(fields) if fields else NO_FIELDS)
        self.size += len(data) + len(line)

    def batches(self) -> Iterator[Text]:
        if not self._texts:
            return iter(())
        has_fields = self._fields.count(NO_FIELDS) < len(self._fields)
        return batches_of(self._texts, self._fields if has_fields else (), self.tokenised)


def to_batches(items: Iterable[Item], *, tokenised: bool = False) -> Iterator[Batch]:
    """Batches of about a megabyte. `tokenised` says how strings are to be split."""
    held = _Held(tokenised)
    try:
        for item in items:
            if isinstance(item, str):
                text, fields, is_tokenised = item, None, tokenised
            elif isinstance(item, Document):
                text, fields, is_tokenised = item.text, item.fields, tokenised or item.tokenised
            elif isinstance(item, Text | Parsed):
                yield from held.batches()
                held = _Held(tokenised)
                yield item
                continue
            else:
                text, fields, is_tokenised = sentence_of(item), None, True
            if held.size >= CHUNK or is_tokenised != held.tokenised:
                yield from held.batches()
                held = _Held(is_tokenised)
            held.add(text, fields)
    except BadInput:  # what came before the fault is good
        yield from held.batches()
        raise
    yield from held.batches()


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


# Character references in SGML and in WikiExtractor's output.

# Only with its semicolon: `html.unescape` alone would find the sign ¬ in "R&nothing".
_REFERENCE = re.compile(r"&(#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});")
_TREC = {"hyph": "-", "blank": " "}


def _character(match: re.Match[str]) -> str:
    name = match[1]
    if name.startswith("#"):
        return html.unescape(match[0])
    return _TREC.get(name) or html5.get(f"{name};") or html5.get(f"{name.lower()};") or match[0]


def unescape(text: str) -> str:
    """Replace known references by their characters, once."""
    return _REFERENCE.sub(_character, text) if "&" in text else text


# HTML tags and entities inside other text, such as reviews and tweets: what `--strip-html` removes.

# Elements that stand apart from the text around them.
BLOCKS = frozenset(
    """address article aside blockquote body br caption center dd details div dl dt fieldset figcaption figure
    footer form h1 h2 h3 h4 h5 h6 head header hr html legend li main nav ol option p pre section summary table
    tbody td tfoot th thead title tr ul""".split()  # noqa: SIM905
)
_NAMES = defs.tags | BLOCKS | {"o:p", "picture"}
# Only HTML's own names, and only attributes with values: <unk>, <3 and "a <b and c> d" are text.
_TAG = re.compile(
    r"""<(?:!--[^<>]*+(?<=--)|!doctype[^<>]*+
        | (script|style)\b[^<>]*+>(?:[^<]++|<(?!/?\1))*+</\1\s*+
        | /?([a-z][a-z0-9:]*+)
          (?:\s++[\w:-]++\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s<>]++)(?:\s++[\w-]++(?!\s*=))*+)*+\s*+/?)>""",
    re.IGNORECASE | re.VERBOSE,
)


def _replacement(tag: re.Match[str]) -> str:
    name = (tag[2] or "").lower()
    if name and name not in _NAMES:
        return tag[0]
    return "\n" if name in BLOCKS else " " if name in ("", "img") else ""


def strip_html(text: str) -> str:
    """Entities are decoded twice and tags removed after that too, since exports often escape their HTML."""
    for _ in range(2):
        text = unescape(_TAG.sub(_replacement, text) if "<" in text else text)
    return text


def without_html(batch: Batch) -> Batch:
    if not isinstance(batch, Text) or (b"<" not in batch.data and b"&" not in batch.data):
        return batch
    data, documents = rewritten(batch.data, batch.documents, lambda text: strip_html(text.decode()).encode())
    return dataclasses.replace(batch, data=data, documents=documents)


# Warns when a text still holds the syntax of a format, which would be counted as words.

_SAMPLE_BYTES, _SAMPLE_LINES = 1 << 15, 20
_BYTES_A_TAG = 2000  # HTML that is rarer than this gets no warning

_HTML = re.compile(
    rb"&(?:amp|lt|gt|quot|apos|nbsp|[a-zA-Z]{1,2}(?:acute|uml|quo)|#x?\w{2,6});"
    rb"|</(?!s>)[a-z]\w{0,5}>|<br ?/?>"
)
# How most lines of a text may begin, and the hint.
_OPENINGS = [
    (
        re.compile(
            rb"""\"?\[?\{\\?['"][^'"]+['"]:"""  # an object
            rb"""|\[[\[(]?(?:'[^']*'|"[^"]*")(?:, ?['"]|\]$)"""  # a list of strings
            rb"""|b(['"]).*\1$"""
        ),
        "the text looks like Python or JSON values written as strings, so their brackets, quotes and keys "
        "are counted as words: save the values themselves, as JSON lines or Parquet",
    ),
    (
        re.compile(rb'"[^" ]*" "'),
        "the text looks like a table with spaces between quoted cells, as R's write.table saves it, so all "
        "its columns are counted: save it as CSV",
    ),
]


def with_hints(batches: Iterator[Batch], notes: ReadReport) -> Iterator[Batch]:
    """The same batches. The first is looked at."""
    for number, batch in enumerate(batches):
        if number == 0 and isinstance(batch, Text):
            for hint in _hints(batch.data[:_SAMPLE_BYTES]):
                notes.hint(hint)
        yield batch


def _hints(sample: bytes) -> Iterator[str]:
    if (b"&" in sample or b"<" in sample) and len(_HTML.findall(sample)) > max(len(sample) / _BYTES_A_TAG, 1):
        yield "the text has many HTML tags or entities, which are counted as words: --strip-html removes them"
    if lines := [line for line in sample.split(b"\n", _SAMPLE_LINES)[:_SAMPLE_LINES] if line]:
        for opening, hint in _OPENINGS:
            if 2 * sum(map(bool, map(opening.match, lines))) > len(lines):
                yield hint
