"""Plain text: paragraphs (`text`), or a tokenised sentence a line (`tokens`)."""

import re
from collections.abc import Iterator

from rsv_stream.corpus import decoding, records, wrapping
from rsv_stream.corpus.batches import Text
from rsv_stream.corpus.faults import BadInput
from rsv_stream.corpus.file import CorpusFile
from rsv_stream.corpus.readers.base import RecordReader

_FOLLOWING = 512


class TextReader(RecordReader):
    # Cuts fall before a word, so that a run of blanks and line ends is always seen whole.
    layout = records.Layout(
        "a stretch without white space", re.compile(rb"\s(?=\S)"), records.line_before(rb"\S"), 8_000_000
    )
    tokenised = False

    def read(self, file: CorpusFile, start: int, stop: int | None) -> Iterator[Text]:
        if start == 0 and not (self.tokenised or file.settings.unwrap) and wrapping.looks_wrapped(file.head):
            file.notes.hints.append(
                "some text looks hard-wrapped, and every line end ends a sentence: --unwrap rejoins the lines"
            )
        start, stop = records.align(file, self.layout, start, stop)
        waiting: list[bytes] = []  # blocks whose line goes on into text not yet seen
        try:
            for block in records.blocks(file, self.layout, start, stop):
                waiting.append(self._prepared(file, block.data))
                while waiting and (_ends_line(waiting[0]) or sum(map(len, waiting[1:])) >= _FOLLOWING):
                    yield self._batch(waiting.pop(0), waiting)
        except BadInput:
            if waiting:
                yield Text(b"".join(waiting), self.tokenised)
            raise
        if waiting:
            yield self._batch(b"".join(waiting), [] if stop is None else [self._beyond(file, stop)])

    def _prepared(self, file: CorpusFile, data: bytes) -> bytes:
        return wrapping.unwrap(data) if file.settings.unwrap and not self.tokenised else data

    def _beyond(self, file: CorpusFile, stop: int) -> bytes:
        """How the next shard begins."""
        text = decoding.to_utf8([file.stored.read_at(stop, _FOLLOWING)], file.encoding, file.name)
        return self._prepared(file, b"".join(decoding.with_line_feeds(text)))

    def _batch(self, data: bytes, later: list[bytes]) -> Text:
        if _ends_line(data):
            return Text(data, self.tokenised)
        following = b"".join(block[:_FOLLOWING] for block in later)[:_FOLLOWING]
        return Text(data, self.tokenised, following.decode(errors="ignore").encode())


class TokensReader(TextReader):
    tokenised = True


def _ends_line(data: bytes) -> bool:
    """Whether the white space at the end holds a line end."""
    if data.endswith(b"\n"):
        return True
    feed = data.rfind(b"\n")
    return feed >= 0 and data[feed:].isspace()
