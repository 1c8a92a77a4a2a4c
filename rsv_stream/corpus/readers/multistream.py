"""Enters a bzip2 file of many streams anywhere, with no index.

A range of bytes owns the streams that start in it. Streams start on a whole byte with ten known bytes, but
compressed data may hold those by chance, so a start counts only if a block can be decoded from it.
"""

import bz2
import re
from collections.abc import Iterator
from itertools import pairwise

from rsv_stream.corpus.compression import decompress
from rsv_stream.corpus.faults import BadInput, report
from rsv_stream.corpus.file import CorpusFile

_MAGIC = re.compile(rb"BZh[1-9]1AY&SY")
_MAGIC_LENGTH = 10
_STEP = 1 << 18
_LONGEST_BLOCK = 2_400_000  # 900,000 symbols of at most 20 bits, and the tables
_LONGEST_FIRST_STREAM = 8_000_000  # Wikimedia's holds only the header, and pbzip2's one block


def _starts_stream(file: CorpusFile, offset: int) -> bool:
    stream = bz2.BZ2Decompressor()
    for at in range(offset, offset + _LONGEST_BLOCK, _STEP):
        data = file.stored.read_at(at, _STEP)
        try:
            if stream.decompress(data, 1):
                return True
        except OSError:
            return False
        if stream.eof or not data:
            break
    return False


def next_stream(file: CorpusFile, start: int, stop: int | None) -> int | None:
    """Where the first stream of a range starts, if one does."""
    stop = (file.size or 0) if stop is None else stop
    for at in range(start, stop, _STEP):
        data = file.stored.read_at(at, min(_STEP, stop - at) + _MAGIC_LENGTH - 1)
        for magic in _MAGIC.finditer(data):
            if _starts_stream(file, at + magic.start()):
                return at + magic.start()
    return None


def has_many_streams(file: CorpusFile) -> bool:
    return next_stream(file, 1, min(file.size or 0, _LONGEST_FIRST_STREAM)) is not None


def read_streams(file: CorpusFile, start: int, stop: int | None) -> Iterator[bytes | None]:
    """The content of whole streams. Under `--on-error skip`, None stands for the rest of a damaged one."""
    reached = start

    def pieces(offset: int) -> Iterator[bytes]:
        # Cut at what may be starts, so that a fault is known to lie in the stream of the last piece.
        nonlocal reached
        for chunk in file.stored.chunks(offset, stop):
            for begin, end in pairwise([0, *(magic.start() for magic in _MAGIC.finditer(chunk)), len(chunk)]):
                reached = offset + begin
                yield chunk[begin:end]
            offset += len(chunk)

    resume: int | None = start
    while resume is not None:
        try:
            yield from decompress(pieces(resume), "bzip2", file.name, resume)
            return
        except BadInput as fault:
            report(str(fault), file.settings, file.notes)
        yield None
        resume = next_stream(file, reached + 1, stop)
