"""Batches of text to segments of token ids, and back to text.

Only the splitting at white space sees every byte. Everything else (splitting off punctuation, lower case,
NFC, numbers) is done once for each distinct string of a segment, and reaches the tokens through one gather.
"""

import dataclasses
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

import numpy as np

from rsv_stream.corpus.batches import Batch, Parsed, ReadReport, Segment, Text
from rsv_stream.corpus.tokens.builders import ProseBuilder, SegmentBuilder, TokensBuilder, TreesBuilder
from rsv_stream.corpus.tokens.plugin import tokenised_by
from rsv_stream.corpus.tokens.sequences import spell
from rsv_stream.corpus.tokens.spans import LF
from rsv_stream.native.intrinsics import padded, room
from rsv_stream.settings import Settings

_RENDERED_BYTES = 1 << 20


def tokenise(
    batches: Iterable[Batch],
    settings: Settings,
    notes: ReadReport,
    max_tokens: int = 8_000_000,
    max_types: int = 1_000_000,
) -> Iterator[Segment]:
    """Tokenise, normalise and number. A segment ends with the batch that takes it to either limit."""
    if settings.tokenizer:
        batches = tokenised_by(settings.tokenizer, batches, settings.token_rules)
    if settings.split == "spaces":
        batches = (
            dataclasses.replace(each, tokenised=True) if isinstance(each, Text) else each for each in batches
        )
    for (kind, language), alike in groupby(batches, _kind_of):
        own = settings
        if language and not settings.language and settings.token_rules >= 2:
            own = dataclasses.replace(settings, language=language)
            notes.languages = sorted({*notes.languages, language})
        for first in alike:
            segment = kind(own, notes, max_tokens, max_types).fill(first, alike)  # noqa: B031
            if len(segment.tokens):
                yield segment


def _kind_of(batch: Batch) -> tuple[type[SegmentBuilder[Any]], str | None]:
    if isinstance(batch, Parsed):
        return TreesBuilder, None
    return TokensBuilder if batch.tokenised else ProseBuilder, batch.language


def render(segments: Iterable[Segment]) -> Iterator[bytes]:
    """A sentence a line with single spaces, in pieces of whole tokens. The last line is ended too."""
    is_open = False
    for segment in segments:
        types, tokens = padded(segment.types), np.require(segment.tokens, np.uint32, ["C", "W"])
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
