"""Zarr arrays that check what they read: a missing or damaged chunk is an error, never zeros.

A chunk is compressed with Blosc if it holds integers, and ends in a CRC32C. The codecs are called directly,
since Zarr's own pipeline spends more time in Python than they take, and tasks would wait for each other.
"""

import contextvars
import functools
import json
import math
import struct
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Self

import google_crc32c
import numcodecs.blosc
import numpy as np
from numpy.typing import DTypeLike

from rsv_stream.errors import RsvError
from rsv_stream.sparse import Array
from rsv_stream.store.folders import Folder, LocalFolder

BLOSC = {"cname": "lz4", "clevel": 1}

_CHECKSUM = struct.Struct("<I")
_BLOSC_SIZES = struct.Struct("<4xI4xI")  # in its header: the bytes before and after compression
_blosc = numcodecs.blosc.Blosc(**BLOSC, shuffle=numcodecs.blosc.SHUFFLE)
numcodecs.blosc.use_threads = False  # as Zarr sets it: Blosc's own threads share one lock

_PLAIN, _COMPRESSED = ["bytes", "crc32c"], ["bytes", "blosc", "crc32c"]
_PARSED_KEPT = 512  # neighbouring merges open the same arrays
_TYPES = {np.dtype(code).name for code in "?bBhHiIqQefd"}

_METADATA = "zarr.json"
_REMOTE_REQUESTS = 4  # of one array at once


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
    elif compressed and _blosc_sizes(payload) == (out.nbytes, len(payload)):  # Blosc does not check
        try:
            _blosc.decode(payload, out)
        except RuntimeError as error:
            raise ValueError(f"is unreadable ({error})") from None
    else:
        raise ValueError("has the wrong size")


def _blosc_sizes(payload: Array) -> tuple[int, ...]:
    return _BLOSC_SIZES.unpack_from(payload.data) if len(payload) >= _BLOSC_SIZES.size else ()


@dataclass(frozen=True)
class ArrayMetadata:
    """An array's zarr.json. It has a checksum, since one changed digit of a shape would drop rows."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    chunk_rows: int
    compressed: bool

    @functools.cached_property
    def chunk_shape(self) -> tuple[int, ...]:
        return self.chunk_rows, *(max(1, size) for size in self.shape[1:])

    def to_json(self) -> bytes:
        grid = {"name": "regular", "configuration": {"chunk_shape": self.chunk_shape}}
        metadata = {**_template(self.dtype, self.compressed), "shape": self.shape, "chunk_grid": grid}
        return json.dumps({**metadata, "attributes": {"metadata_crc32": _checksum(metadata)}}).encode()

    @classmethod
    @functools.lru_cache(_PARSED_KEPT)
    def from_json(cls, content: bytes) -> Self | None:
        """None if it is damaged, or describes an array of another kind than ours."""
        try:
            metadata = json.loads(content)
            shape, chunks = metadata["shape"], metadata["chunk_grid"]["configuration"]["chunk_shape"]
            codecs = [codec["name"] for codec in metadata["codecs"]]
            if (
                metadata["attributes"].get("metadata_crc32") not in (None, _checksum(metadata))
                or metadata["data_type"] not in _TYPES
                or codecs not in (_PLAIN, _COMPRESSED)
                or not all(type(size) is int and size >= 0 for size in (*shape, chunks[0] - 1))
            ):
                return None
            described = cls(tuple(shape), np.dtype(metadata["data_type"]), chunks[0], codecs == _COMPRESSED)
            return described if shape and described.chunk_shape == tuple(chunks) else None
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
            return None


def _checksum(metadata: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps({**metadata, "attributes": None}, sort_keys=True).encode())


@functools.cache
def _template(dtype: np.dtype[Any], compressed: bool) -> dict[str, Any]:
    """What Zarr writes for an array of this type. Asking it for each array would cost more than the data."""
    import zarr  # only a writer waits for this import

    blosc = {"name": "blosc", "configuration": {**BLOSC, "shuffle": "shuffle"}}
    codecs: Any = [blosc, {"name": "crc32c"}] if compressed else [{"name": "crc32c"}]
    files: dict[str, Any] = {}
    zarr.create_array(
        files,
        shape=(1,),
        dtype=dtype,
        compressors=codecs,
        zarr_format=3,
        chunk_key_encoding={"name": "default", "separator": "."},
    )
    metadata: dict[str, Any] = json.loads(files["zarr.json"].to_bytes())
    return metadata


class DamageError(RsvError):
    """Something that a run should hold is missing or unreadable."""

    def __init__(self, run: str, key: str, fault: str) -> None:
        super().__init__(run, key, fault)
        self.run, self.key, self.fault = run, key, fault

    def __str__(self) -> str:
        return f"{self.run}/{self.key} {self.fault}: `rsv train -o {self.run} --verify` redoes what it can"


class StoredArray:
    """An array that is chunked, read and written by rows."""

    def __init__(self, folder: Folder, path: str, metadata: ArrayMetadata) -> None:
        self._folder, self._path, self._metadata = folder, path, metadata
        self.shape, self.dtype, self.chunk_rows = metadata.shape, metadata.dtype, metadata.chunk_rows

    @classmethod
    def create(
        cls, folder: Folder, path: str, shape: tuple[int, ...], dtype: DTypeLike, chunk_bytes: int
    ) -> Self:
        kind, shape = np.dtype(dtype), tuple(map(int, shape))
        most_rows = max(1, chunk_bytes // (kind.itemsize * max(1, math.prod(shape[1:]))))
        # Chunks of even size, since the last one is padded.
        rows = max(1, math.ceil(shape[0] / max(1, math.ceil(shape[0] / most_rows))))
        metadata = ArrayMetadata(shape, kind, rows, compressed=kind.kind != "f")
        folder.write(f"{path}/{_METADATA}", metadata.to_json())
        return cls(folder, path, metadata)

    @classmethod
    def open(cls, folder: Folder, path: str) -> Self:
        metadata = ArrayMetadata.from_json(_needed(folder, f"{path}/{_METADATA}"))
        if metadata is None:
            raise DamageError(folder.name, f"{path}/{_METADATA}", "is damaged")
        return cls(folder, path, metadata)

    def read(self, start: int = 0, stop: int | None = None) -> Array:
        rows = range(self.shape[0])[start:stop]
        values = np.empty((len(rows), *self.shape[1:]), self.dtype)
        self.read_into(values, rows.start)
        return values

    def read_into(self, out: Array, start: int) -> None:
        """Fill a contiguous array with the rows from `start` on."""
        if start + len(out) > self.shape[0]:
            raise DamageError(self._folder.name, self._path, "is damaged: it is too short")

        def read_chunk(first: int) -> None:
            part = out[max(0, first - start) : first + self.chunk_rows - start]
            direct = len(part) == self.chunk_rows and out.dtype == self.dtype
            chunk = part if direct else np.empty(self._metadata.chunk_shape, self.dtype)
            try:
                decode(_needed(self._folder, self._key(first)), self._metadata.compressed, chunk)
            except ValueError as fault:
                raise DamageError(self._folder.name, self._path, f"is damaged: it {fault}") from None
            if not direct:
                part[...] = chunk[max(0, start - first) :][: len(part)]

        self._for_chunks(read_chunk, start, out)

    def write(self, values: Array, start: int = 0) -> None:
        """Write whole chunks: two writers of one chunk would lose each other's rows."""
        stop = start + len(values)
        if start % self.chunk_rows or (stop % self.chunk_rows and stop != self.shape[0]):
            raise ValueError(f"rows {start} to {stop} are not whole chunks of {self.chunk_rows}")

        def write_chunk(first: int) -> None:  # even one of zeros, so that an absent chunk always means damage
            chunk = np.ascontiguousarray(values[first - start :][: self.chunk_rows], self.dtype)
            if missing := self.chunk_rows - len(chunk):
                chunk = np.concatenate([chunk, np.zeros((missing, *self.shape[1:]), self.dtype)])
            self._folder.write(self._key(first), encode(chunk, self._metadata.compressed))

        self._for_chunks(write_chunk, start, values)

    def _key(self, first_row: int) -> str:
        return f"{self._path}/c.{first_row // self.chunk_rows}" + ".0" * (len(self.shape) - 1)

    def _for_chunks(self, action: Callable[[int], None], start: int, values: Array) -> None:
        """Call the action with the first row of each chunk that holds some of these values."""
        firsts = range(start - start % self.chunk_rows, start + len(values), self.chunk_rows)
        if not values.size:
            return
        if isinstance(self._folder, LocalFolder) or len(firsts) == 1:
            for first in firsts:
                action(first)
            return
        context = contextvars.copy_context()  # it tells a request when to stop retrying
        with ThreadPoolExecutor(_REMOTE_REQUESTS) as pool:
            list(pool.map(lambda first: context.copy().run(action, first), firsts))


def _needed(folder: Folder, key: str) -> bytes:
    content = folder.read(key)
    if content is None:
        raise DamageError(folder.name, key, "is missing")
    return content
