"""Running the encoder in tests, checking each segment's invariants on the way."""

import numpy as np

from rsv_stream.corpus.batches import BOUNDARY, Text
from rsv_stream.corpus.tokens.tokeniser import render, tokenise
from rsv_stream.io.faults import ReadReport
from rsv_stream.settings import Settings

VERBATIM = Settings(lowercase=False, fold_numbers=False)


def checked_segments(batches, settings=VERBATIM, notes=None, **limits):
    segments = list(tokenise(batches, settings, notes or ReadReport(), **limits))
    for segment in segments:
        *types, rest = segment.types.tobytes().split(b"\n")
        assert types[0] == rest == b""
        assert len(set(types)) == len(types)
        assert segment.counts.tolist() == np.bincount(segment.tokens, minlength=len(types)).tolist()
        assert len(segment.tokens)
        assert segment.counts[1:].all()
        assert not ((segment.tokens[1:] == BOUNDARY) & (segment.tokens[:-1] == BOUNDARY)).any()
    return segments


def printed(batches, settings=VERBATIM, notes=None, **limits):
    """The sentences as `rsv tokenize` prints them."""
    text = b"".join(render(checked_segments(batches, settings, notes, **limits)))
    assert not text or text.endswith(b"\n")
    return text.decode().split("\n")[:-1]


def prose(text, settings=VERBATIM, notes=None):
    return printed([Text(text.encode())], settings, notes)


def cut(text, places, tokenised=False):
    """Batches that end at those of the places that touch white space, each with the least `following`."""
    data, batches, start = text.encode(), [], 0
    for stop in sorted(places):
        if start < stop < len(data) and (data[stop - 1 : stop].isspace() or data[stop : stop + 1].isspace()):
            batches.append(Text(data[start:stop], tokenised, data[stop:].lstrip(b" \t")[:64]))
            start = stop
    return [*batches, Text(data[start:], tokenised)]
