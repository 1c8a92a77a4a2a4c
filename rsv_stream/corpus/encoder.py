"""Batches of text to segments of token ids, and back to text.

Only the splitting at white space sees every byte. Everything else (splitting off punctuation, lower case,
NFC, numbers) is done once for each distinct string of a segment, and reaches the tokens through one gather.
"""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from rsv_stream.corpus.batches import BOUNDARY, Batch, Notes, Parsed, Segment, Syntax, Text
from rsv_stream.corpus.tokens.forms import normalised
from rsv_stream.corpus.tokens.interning import Ids, Interner
from rsv_stream.corpus.tokens.machine import padded, room
from rsv_stream.corpus.tokens.sequences import renumber, spell
from rsv_stream.corpus.tokens.spans import LF
from rsv_stream.errors import RsvError
from rsv_stream.settings import Settings

MAX_TOKEN_BYTES = 1_000_000

_BYTES_PER_TYPE = 24  # of `max_types`, so that long strings end a segment too
_BLANK = re.compile(rb"\s")
_RENDERED_BYTES = 1 << 20


def encode(
    batches: Iterable[Batch],
    settings: Settings,
    notes: Notes,
    max_tokens: int = 8_000_000,
    max_types: int = 1_000_000,
) -> Iterator[Segment]:
    """Tokenise, normalise and number. A segment ends with the batch that takes it to either limit."""
    draft: _Draft | None = None
    for batch in batches:
        kind = _Trees if isinstance(batch, Parsed) else _Draft
        if draft and (type(draft) is not kind or draft.reaches(max_tokens, max_types)):
            yield from draft.finish()
            draft = None
        draft = draft or kind(settings, notes)
        draft.add(batch)
    if draft:
        yield from draft.finish()


def render(segments: Iterable[Segment]) -> Iterator[bytes]:
    """A sentence a line with single spaces, in pieces of whole tokens. The last line is ended too."""
    is_open = False
    for segment in segments:
        types, tokens = padded(segment.types), np.require(segment.tokens, np.uint32, "CW")
        starts = np.concatenate([[0], np.flatnonzero(types == LF) + 1])
        capacity = _RENDERED_BYTES + int(np.diff(starts).max())
        text = room(capacity)[:capacity]
        while len(tokens):
            done, size, is_open = spell(tokens, types, starts, is_open, text)
            tokens = tokens[done:]
            if size:
                yield text[:size].tobytes()
    if is_open:
        yield b"\n"


class _Draft:
    """A segment in the making, of text that is already tokenised."""

    markers = True

    def __init__(self, settings, notes):
        self.settings, self.notes = settings, notes
        self.strings = Interner()

    def reaches(self, max_tokens, max_types):
        return self.strings.tokens >= max_tokens or self.strings.strings > max_types

    def add(self, batch):
        self.strings.add(batch.data if batch.following else batch.data + b"\n")

    def finish(self):
        new_ids, types = normalised(self.strings.text, self.strings.strings, self.settings, self.markers)
        tokens, counts = self.strings.ids, np.zeros(types.strings, np.int64)
        size = renumber(tokens, new_ids, counts)
        if size:
            yield Segment(tokens[:size], types.text.copy(), counts, self.syntax())

    def syntax(self):
        return None


class _Trees(_Draft):
    markers = False

    def __init__(self, settings, notes):
        super().__init__(settings, notes)
        self.names, self.rows = {}, []

    def add(self, batch):
        self.strings.add(batch.words)
        ids = np.array([self.names.setdefault(n, len(self.names)) for n in batch.names], np.uint16)
        self.rows.append((batch.heads, ids[batch.labels], ids[batch.tags]))

    def syntax(self):
        return Syntax(*map(np.concatenate, zip(*self.rows)), tuple(self.names))
