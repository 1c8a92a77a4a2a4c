"""Plain text: paragraphs (`text`), or a tokenised sentence a line (`tokens`)."""

import dataclasses
import re
from collections.abc import Iterable, Iterator

import numpy as np

from rsv_stream.corpus import cleaning, records
from rsv_stream.corpus.batches import Documents, Text
from rsv_stream.corpus.readers.base import RecordReader
from rsv_stream.io import file as decoding
from rsv_stream.io.faults import BadInput
from rsv_stream.io.file import CorpusFile
from rsv_stream.native.intrinsics import bytes_between, lowest_bit
from rsv_stream.native.jit import kernel
from rsv_stream.sparse import Array

_LINE_FEEDS = {"line": 1, "paragraph": 2}  # in the white space before a document
_LINE_FEED, _SPACE = b"\n "


FOLLOWING = 512  # bytes of the next batch that a batch carries, if it ends inside a line
WORD_START = re.compile(rb"\s(?=\S)")
_PARAGRAPH_START = re.compile(rb"\n\r?\n(?=\S)")
_LINES = records.Layout("a line", records.line_before(rb"\S"))
# --unwrap may join words across a line break. It never does after a blank line, after ASCII other than a
# hyphen, or after a Chinese full stop, so only those breaks are cut.
_SAFE_BREAK = rb"[\r\n](?=\S)(?:%b)" % b"|".join(
    rb"(?<=%b%b)" % (last, line_end)
    for last in (rb"[!-,.-~]", "。".encode(), rb"\n")
    for line_end in (rb"[\r\n]", rb"\r\n")
)
_WRAPPED_LINES = records.Layout("a paragraph", re.compile(_SAFE_BREAK))
_WRAPPED_WORDS = records.Layout(
    "a stretch without a space or a blank line",
    re.compile(rb"[ \t](?<=\S[ \t])(?=\S)|" + _SAFE_BREAK),
    _WRAPPED_LINES.start,
    8_000_000,
)


class TextReader(RecordReader):
    # Cuts fall before a word, so that a run of blanks and line ends is always seen whole.
    layout = records.Layout(
        "a word or a run of white space", WORD_START, records.line_before(rb"\S"), 8_000_000
    )
    tokenised = False
    options: tuple[str, ...] = ("unwrap", "document", "encoding")

    def read(self, file: CorpusFile, start: int, stop: int | None) -> Iterator[Text]:
        if start == 0 and not (self.tokenised or file.settings.unwrap) and cleaning.looks_wrapped(file.head):
            file.notes.hint(
                "some text looks hard-wrapped, and every line end ends a sentence: --unwrap rejoins the lines"
            )
        unwraps = file.settings.unwrap and not self.tokenised
        words, lines = (_WRAPPED_WORDS, _WRAPPED_LINES) if unwraps else (self.layout, _LINES)
        whole_lines = file.settings.tokenizer and not self.tokenised  # another tokeniser must see them uncut
        start, stop = records.align(file, lines if whole_lines else words, start, stop)
        batches = self._batches(file, words, start, stop)
        if file.settings.document == "file":
            return batches
        return _with_documents(batches, file.settings.document, self._before(file, start))

    def _batches(
        self, file: CorpusFile, layout: records.Layout, start: int, stop: int | None
    ) -> Iterator[Text]:
        waiting: list[bytes] = []  # blocks that end inside a line, kept until the next text is known
        settings = file.settings
        if file.has_bzip2_ranges and (settings.unwrap or settings.document == "paragraph"):
            layout = layout._replace(better_start=_PARAGRAPH_START)  # no shard can look into the one before
        try:
            for block in records.blocks(file, layout, start, stop):
                waiting.append(self._prepared(file, block.data))
                while waiting and (_ends_line(waiting[0]) or sum(map(len, waiting[1:])) >= FOLLOWING):
                    data = waiting.pop(0)
                    yield text_before(data, b"".join(later[:FOLLOWING] for later in waiting), self.tokenised)
        except BadInput:
            if waiting:
                yield Text(b"".join(waiting), self.tokenised)
            raise
        if waiting:
            rest = b"" if stop is None or file.compression else self._text_at(file, stop, FOLLOWING)
            yield text_before(b"".join(waiting), rest, self.tokenised)

    def _prepared(self, file: CorpusFile, data: bytes) -> bytes:
        unwraps = file.settings.unwrap and not self.tokenised
        return cleaning.unwrap(data, file.settings.token_rules) if unwraps else data

    def _before(self, file: CorpusFile, start: int) -> bytes | None:
        """How the shard before ends, if there is one."""
        if not start or file.compression:  # a bzip2 file is cut only where a document begins
            return None
        return self._text_at(file, max(0, start - FOLLOWING), min(start, FOLLOWING))

    def _text_at(self, file: CorpusFile, offset: int, size: int) -> bytes:
        text = decoding.to_utf8([file.stored.read_at(offset, size)], file.encoding, file.name)
        return self._prepared(file, b"".join(decoding.with_line_feeds(text)))


class TokensReader(TextReader):
    tokenised = True
    options = ("document", "encoding")


def text_before(data: bytes, rest: bytes, tokenised: bool) -> Text:
    """A batch of `data`. If its last line goes on in `rest`, the batch carries the start of that."""
    following = b"" if _ends_line(data) else rest[:FOLLOWING].decode(errors="ignore").encode()
    return Text(data, tokenised, following)


def _ends_line(data: bytes) -> bool:
    """Whether the white space at the end holds a line end."""
    if data.endswith(b"\n"):
        return True
    end = max(data.rfind(b"\n"), data.rfind(b"\r"))
    return end >= 0 and data[end:].isspace()


def _with_documents(batches: Iterable[Text], unit: str, before: bytes | None) -> Iterator[Text]:
    """Makes each line or paragraph a document. `before` is the end of the shard before, if there is one."""
    needed = _LINE_FEEDS[unit]
    feeds = needed if before is None else before.count(b"\n", len(before.rstrip()))
    for batch in batches:
        starts = np.empty(len(batch.data) // 2 + 1, np.int64)
        found, feeds = _find_starts(np.frombuffer(batch.data, np.uint8), feeds, needed, starts)
        yield dataclasses.replace(batch, documents=Documents(starts[:found].copy()))


@kernel
def _find_starts(data: Array, feeds: int, needed: int, starts: Array) -> tuple[int, int]:
    """Returns how many there are, and the line feeds since the last word."""
    found = line = at = 0
    while at < len(data):
        if not feeds and at + 64 < len(data):  # inside a line, only its end matters
            at += lowest_bit(bytes_between(data, at, _LINE_FEED, _LINE_FEED))
        byte = data[at]
        if byte == _LINE_FEED:
            feeds, line = feeds + 1, at + 1
        elif feeds and byte != _SPACE and not 9 <= byte <= 13:
            starts[found] = line
            found, feeds = found + (feeds >= needed), 0
        at += 1
    return found, feeds
