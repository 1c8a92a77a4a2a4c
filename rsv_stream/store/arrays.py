"""Zarr arrays that check what they read: a missing or damaged chunk is an error, never zeros."""

import asyncio
import json
import math
import zlib
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self, TypeVar

import numpy as np
import zarr.api.asynchronous
from numpy.typing import DTypeLike
from zarr.abc.store import Store
from zarr.core.buffer import Buffer, BufferPrototype

from rsv_stream.errors import RsvError
from rsv_stream.sparse import Array
from rsv_stream.store.folders import Folder, LocalFolder

Result = TypeVar("Result")

CHUNK_BYTES = 1 << 20
_METADATA = "zarr.json"
_CODECS = {"bytes", "blosc", "crc32c"}


class DamageError(RsvError):
    """Something that a run should hold is missing or unreadable."""

    def __init__(self, run: str, key: str, fault: str) -> None:
        super().__init__(run, key, fault)
        self.run, self.key, self.fault = run, key, fault

    def __str__(self) -> str:
        return f"{self.run}/{self.key} {self.fault}: `rsv train -o {self.run} --verify` redoes what it can"


def _checksum(metadata: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps({**metadata, "attributes": None}, sort_keys=True).encode())


def _sealed(content: bytes) -> bytes:
    """Metadata has a checksum too: one changed digit of a shape would drop rows unnoticed."""
    metadata = json.loads(content)
    metadata.setdefault("attributes", {})["metadata_crc32"] = _checksum(metadata)
    return json.dumps(metadata).encode()


def _intact(content: bytes) -> bool:
    """Only our own codecs pass, since Zarr would load any plug-in that the metadata names."""
    try:
        metadata = json.loads(content)
        ours = {codec["name"] for codec in metadata["codecs"]} <= _CODECS
        return ours and metadata["attributes"].get("metadata_crc32") in (None, _checksum(metadata))
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return False


class _ArrayFiles(Store):
    """One array's files as a Zarr store of their own, so that Zarr writes no parent groups ahead of time."""

    supports_writes = True
    supports_deletes = False
    supports_listing = False

    def __init__(self, folder: Folder, path: str) -> None:
        super().__init__()
        self.folder, self.path, self.holds_array = folder, path, False

    def __eq__(self, other: object) -> bool:
        return self is other

    async def get(self, key: str, prototype: BufferPrototype, byte_range: Any = None) -> Buffer | None:
        if not self.holds_array:
            return None  # an array is always made anew, whatever a failed task left
        content = await asyncio.to_thread(self.folder.read, f"{self.path}/{key}")
        if content is None:
            raise DamageError(self.folder.name, f"{self.path}/{key}", "is missing")
        if key == _METADATA and not _intact(content):
            raise DamageError(self.folder.name, f"{self.path}/{key}", "is damaged")
        return prototype.buffer.from_bytes(content)

    async def set(self, key: str, value: Buffer) -> None:
        content = _sealed(value.to_bytes()) if key == _METADATA else value.as_numpy_array().data
        await asyncio.to_thread(self.folder.write, f"{self.path}/{key}", content)

    async def exists(self, key: str) -> bool:
        return self.holds_array

    def _unsupported(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError("whole chunks are read and written, and nothing else")

    get_partial_values = delete = _unsupported
    list: Callable[..., AsyncIterator[str]] = _unsupported
    list_prefix = list_dir = list


class _CallingThread(ThreadPoolExecutor):
    def submit(self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any) -> "Future[Result]":
        future: Future[Result] = Future()
        try:
            future.set_result(fn(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future


def _finish(folder: Folder, work: Coroutine[Any, Any, Result]) -> Result:
    """Run Zarr in the task's own thread. Its shared loop would make all tasks queue for one thread."""
    if asyncio._get_running_loop() is not None:  # as in a notebook, whose thread has a loop already
        with ThreadPoolExecutor(1) as aside:
            return aside.submit(lambda: _finish(folder, work)).result()
    loop = asyncio.new_event_loop()
    loop.set_default_executor(_CallingThread() if isinstance(folder, LocalFolder) else ThreadPoolExecutor(4))
    try:
        return loop.run_until_complete(work)
    finally:
        if unfinished := asyncio.all_tasks(loop):  # the other chunks, after one has failed
            for task in unfinished:
                task.cancel()
            loop.run_until_complete(asyncio.gather(*unfinished, return_exceptions=True))
        loop.close()


class StoredArray:
    """An array that is chunked, read and written by rows."""

    def __init__(self, files: _ArrayFiles, array: Any) -> None:
        self._files, self._array = files, array
        self.shape: tuple[int, ...] = array.shape
        self.chunk_rows: int = array.chunks[0]

    @classmethod
    def create(
        cls, folder: Folder, path: str, shape: tuple[int, ...], dtype: DTypeLike, attributes: Any = None
    ) -> Self:
        kind = np.dtype(dtype)
        most_rows = max(1, CHUNK_BYTES // (kind.itemsize * max(1, math.prod(shape[1:]))))
        # Chunks of even size, since Zarr pads the last one.
        rows = max(1, math.ceil(shape[0] / max(1, math.ceil(shape[0] / most_rows))))
        blosc = {"name": "blosc", "configuration": {"cname": "lz4", "clevel": 1, "shuffle": "shuffle"}}
        codecs: Any = [{"name": "crc32c"}] if kind.kind == "f" else [blosc, {"name": "crc32c"}]
        files = _ArrayFiles(folder, path)
        creation = zarr.api.asynchronous.create_array(
            files,
            shape=shape,
            dtype=kind,
            chunks=(rows, *(max(1, size) for size in shape[1:])),
            compressors=codecs,
            attributes=attributes,
            zarr_format=3,
            chunk_key_encoding={"name": "default", "separator": "."},
        )
        return cls(files, _finish(folder, creation))

    @classmethod
    def open(cls, folder: Folder, path: str) -> Self:
        files = _ArrayFiles(folder, path)
        files.holds_array = True
        return cls(files, _checked(files, zarr.AsyncArray.open(files, zarr_format=3)))

    def read(self, start: int = 0, stop: int | None = None) -> Array:
        return np.asarray(_checked(self._files, self._array.getitem(slice(int(start), stop))))

    def write(self, values: Array, start: int = 0) -> None:
        """Write whole chunks: two writers of one chunk would lose each other's rows."""
        stop = start + len(values)
        if start % self.chunk_rows or (stop % self.chunk_rows and stop != self.shape[0]):
            raise ValueError(f"rows {start} to {stop} are not whole chunks of {self.chunk_rows}")
        # A chunk of zeros is stored too, so that an absent chunk always means damage.
        config = type(self._array.config)(order="C", write_empty_chunks=True)
        array = zarr.AsyncArray(self._array.metadata, self._array.store_path, config)
        _finish(self._files.folder, array.setitem(slice(start, stop), values))


def _checked(files: _ArrayFiles, reading: Coroutine[Any, Any, Result]) -> Result:
    try:
        return _finish(files.folder, reading)
    except (ValueError, TypeError, KeyError, RuntimeError) as error:
        cause = "fails its checksum" if "checksum" in str(error) else f"is unreadable ({error})"
        raise DamageError(files.folder.name, files.path, f"is damaged: it {cause}") from None
