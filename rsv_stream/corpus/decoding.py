"""From bytes in any encoding to UTF-8 with LF line ends."""

import codecs
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from rsv_stream.corpus.faults import BadInput
from rsv_stream.native.jit import kernel

_LINE_FEED, _RETURN = b"\n\r"
_MARKS = (  # UTF-32's little-endian mark begins with UTF-16's
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)

# What cannot be decoded becomes a lone surrogate. That is invalid UTF-8, so it is found with its line later.
_AS_SURROGATE = "rsv_stream.surrogate"
codecs.register_error(_AS_SURROGATE, lambda error: ("\ud800", error.end))


def encoding_of(opening: bytes, given: str | None) -> str:
    """What the byte-order mark says, or else the user, or else UTF-8."""
    marked = next((name for mark, name in _MARKS if opening.startswith(mark)), None)
    return marked or (given if given and given != "utf-8-sig" else "utf-8")


def can_start_anywhere(encoding: str) -> bool:
    """Whether an ASCII byte is always that character, whatever came before."""
    return encoding.startswith(("utf-8", "ascii", "iso8859", "cp125", "koi8"))


def to_utf8(chunks: Iterable[bytes], encoding: str, name: str) -> Iterator[bytes]:
    """Recode without checking: bad bytes come out as bad UTF-8."""
    if encoding == "utf-8":
        yield from chunks
        return
    decoder = codecs.getincrementaldecoder(encoding)(_AS_SURROGATE)
    try:
        for chunk in chunks:
            yield decoder.decode(chunk).encode(errors="surrogatepass")
        yield decoder.decode(b"", final=True).encode(errors="surrogatepass")
    except UnicodeError as error:
        raise BadInput(f"{name} is not {encoding} ({error}): give another --encoding") from None


@kernel
def _replace_returns(data: NDArray[np.uint8], previous: int, out: NDArray[np.uint8]) -> int:
    size = 0
    for byte in data:
        out[np.uint64(size)] = _LINE_FEED if byte == _RETURN else byte
        size += byte != _LINE_FEED or previous != _RETURN
        previous = byte
    return size


def with_line_feeds(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """CRLF and CR become LF."""
    previous = 0
    for chunk in filter(None, chunks):
        if previous == _RETURN or _RETURN in chunk:
            out = np.empty(len(chunk), np.uint8)
            yield out[: _replace_returns(np.frombuffer(chunk, np.uint8), previous, out)].tobytes()
        else:
            yield chunk
        previous = chunk[-1]
