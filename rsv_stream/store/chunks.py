"""One chunk's bytes, by Zarr's codecs: Blosc for integers, then a CRC32C.

The codecs are called directly. Zarr's own pipeline spends more time in Python than they take, and that would
make the tasks of a process wait for each other.
"""

import struct

import google_crc32c
import numcodecs.blosc
import numpy as np

from rsv_stream.sparse import Array

BLOSC = {"cname": "lz4", "clevel": 1}

_CHECKSUM = struct.Struct("<I")
_BLOSC_SIZES = struct.Struct("<4xI4xI")  # in its header: the bytes before and after compression
_blosc = numcodecs.blosc.Blosc(**BLOSC, shuffle=numcodecs.blosc.SHUFFLE)
numcodecs.blosc.use_threads = False  # as Zarr sets it: Blosc's own threads share one lock


def encode(values: Array, compressed: bool) -> bytes:
    """`values` is contiguous."""
    payload = np.frombuffer(_blosc.encode(values) if compressed else values, np.uint8)
    return b"".join((payload.data, _CHECKSUM.pack(google_crc32c.value(payload))))


def decode(content: bytes, compressed: bool, out: Array) -> None:
    """Fill the contiguous `out`, or raise a ValueError that says what is wrong with the chunk."""
    payload = np.frombuffer(content, np.uint8)[: -_CHECKSUM.size]
    if content[len(payload) :] != _CHECKSUM.pack(google_crc32c.value(payload)):
        raise ValueError("fails its checksum")
    if not compressed and len(payload) == out.nbytes:
        out[...] = payload.view(out.dtype).reshape(out.shape)
    elif compressed and _blosc_sizes(payload) == (out.nbytes, len(payload)):  # Blosc would trust them
        try:
            _blosc.decode(payload, out)
        except RuntimeError as error:
            raise ValueError(f"is unreadable ({error})") from None
    else:
        raise ValueError("has the wrong size")


def _blosc_sizes(payload: Array) -> tuple[int, ...]:
    return _BLOSC_SIZES.unpack_from(payload.data) if len(payload) >= _BLOSC_SIZES.size else ()
