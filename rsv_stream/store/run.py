"""A run: a Zarr hierarchy of parts, each named by a fingerprint and finished once its record is written."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

from numpy.typing import DTypeLike

from rsv_stream.errors import RsvError
from rsv_stream.limits import Limits
from rsv_stream.sparse import Array, Rows
from rsv_stream.store.arrays import DamageError, StoredArray
from rsv_stream.store.folders import UNFINISHED, open_folder

Record = dict[str, Any]

FORMAT_VERSION = 1
LOCK = ".lock"
_RECORD = "zarr.json"
_PART = re.compile(r"[a-z]+-[0-9a-f]{20}")


def part_name(stage: str, *inputs: Any) -> str:
    """Name a stage's output by all that it depends on."""
    return f"{stage}-{_digest([FORMAT_VERSION, *inputs])}"


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]


def _record_of(key: str) -> str:
    return f"{key}/{_RECORD}" if key else _RECORD


def _is_part(name: object) -> bool:
    return isinstance(name, str) and _PART.fullmatch(name) is not None


class Run:
    """A handle that is cheap to make and to send to a worker. Keys are paths below the run."""

    limits = Limits()  # of a pickle that holds none

    def __init__(self, location: str | os.PathLike[str], limits: Limits | None = None) -> None:
        self.limits = limits or self.limits
        self.folder = open_folder(location, self.limits.patience_seconds)
        self.name = self.folder.name

    @classmethod
    def open(cls, location: str | os.PathLike[str], kind: str | None = "run") -> Self:
        """An existing store of this kind (of any, for None)."""
        run = cls(location)
        if not run.exists(kind):
            raise RsvError(f"there is no run at {run.name}: `rsv train CORPUS -o {run.name}` makes one")
        return run

    def exists(self, kind: str | None = "run") -> bool:
        """Whether the store is there. Refuses a folder that holds anything else."""
        root = self.root()
        if root.get("format") != "rsv-stream":
            names = [
                name for name in self.folder.children() if name != LOCK and not name.endswith(UNFINISHED)
            ]
            if not names:
                return False
            if (root := self.root()).get("format") != "rsv-stream":  # unless another job has just made it
                if any(_is_part(name) and name.startswith(("text-", "model-")) for name in names):
                    raise DamageError(self.name, _RECORD, "is missing or damaged")
                raise RsvError(f"{self.name} is not a run and is left as it is: name another folder")
        if root.get("version") != FORMAT_VERSION:
            raise RsvError(
                f"{self.name} has store format {root.get('version')}, and this rsv-stream reads "
                f"{FORMAT_VERSION}: upgrade rsv-stream"
            )
        if (kind, root.get("kind")) == ("run", "quantized model"):
            raise RsvError(
                f"{self.name} is a quantized model, not a run: it has no text or counts. "
                "Use the run that it was made from, or name another folder"
            )
        if kind not in (None, root.get("kind")):
            raise RsvError(f"{self.name} is a {root.get('kind')}, not a {kind}: name another folder")
        return True

    def root(self) -> Record:
        """The store's kind, and the names of its current parts. Empty if it is missing or damaged."""
        root = self._attributes("") or {}
        checksum = root.pop("checksum", None)
        is_later = isinstance(root.get("version"), int) and root["version"] > FORMAT_VERSION  # its own rules
        return root if is_later or checksum in (None, _digest(root)) else {}

    def publish(self, kind: str = "run", **parts: str | Record | None) -> None:
        """Point the root at finished parts, in one atomic write."""
        root = {**self.root(), "format": "rsv-stream", "version": FORMAT_VERSION, "kind": kind, **parts}
        self._write_attributes("", {**root, "checksum": _digest(root)}, durable=True)

    def sweep(self, keep: Iterable[str | None]) -> None:
        """Remove every part but these. Files that are not parts stay."""
        for part in set(self.parts()).difference(keep):
            self.remove(part)
        self.folder.remove_drafts()

    def parts(self) -> list[str]:
        return [name for name in self.folder.children() if _is_part(name)]

    def remove(self, key: str) -> None:
        self.unfinish(key)  # first, so that a crash leaves nothing that looks finished
        self.folder.remove(key)

    def unfinish(self, key: str) -> None:
        self.folder.remove_file(_record_of(key))

    def record(self, key: str) -> Record | None:
        """A finished group's record; None if it is unfinished, or if the record itself is damaged."""
        record = self._attributes(key)
        return record if record and record.pop("checksum", None) == _digest(record) else None

    def need(self, key: str) -> Record:
        record = self.record(key)
        if record is None:
            raise DamageError(self.name, _record_of(key), "is missing or damaged")
        return record

    def write(self, key: str, record: Record, arrays: Mapping[str, Array] | None = None) -> Record:
        """Write a group's arrays and then its record. Returns the record as it will be read back."""
        self.write_arrays(key, arrays or {})
        stored: Record = json.loads(json.dumps({**record, "members": sorted(arrays)} if arrays else record))
        self._write_attributes(key, {**stored, "checksum": _digest(stored)})
        return stored

    def write_arrays(self, key: str, arrays: Mapping[str, Array]) -> None:
        for name, values in arrays.items():
            self.create(f"{key}/{name}", values.shape, values.dtype).write(values)

    def members(self, key: str) -> list[str]:
        """The names in a group: those that its record promises, or else those that are there."""
        promised: list[str] | None = (self.record(key) or {}).get("members")
        return promised or [name for name in self.folder.children(key) if name != _RECORD and name[0] != "."]

    def arrays_below(self, key: str) -> list[str]:
        """The paths of the arrays at or below a key. What is no finished group counts as an array."""
        if self.record(key) is None:
            return [key]
        return [path for name in self.members(key) for path in self.arrays_below(f"{key}/{name}")]

    def once(self, key: str, make: Callable[[], Record]) -> Record:
        """The group's record; if it is unfinished, `make` does the work and gives the record."""
        record = self.record(key)
        return self.write(key, make()) if record is None else record

    def create(self, path: str, shape: tuple[int, ...], dtype: DTypeLike) -> StoredArray:
        return StoredArray.create(self.folder, path, shape, dtype, self.limits.chunk_bytes)

    def array(self, path: str) -> StoredArray:
        return StoredArray.open(self.folder, path)

    def read(self, path: str, start: int = 0, stop: int | None = None) -> Array:
        return self.array(path).read(start, stop)

    def write_rows(self, key: str, rows: Rows, width: int, record: Record) -> Record:
        """Write sparse rows in anndata's layout for a CSR matrix."""
        layout = {"encoding-type": "csr_matrix", "encoding-version": "0.1.0", "shape": [rows.height, width]}
        return self.write(key, {**layout, **record}, rows._asdict())

    def read_rows(self, key: str, start: int = 0, stop: int | None = None) -> Rows:
        indptr = self.read(f"{key}/indptr", start, None if stop is None else stop + 1)
        first, last = int(indptr[0]), int(indptr[-1])
        indices, data = (self.read(f"{key}/{name}", first, last) for name in ("indices", "data"))
        return Rows(indptr - first, indices, data)

    def _attributes(self, key: str) -> Record | None:
        content = self.folder.read(_record_of(key))
        try:
            attributes = json.loads(content or b"")["attributes"]
        except (ValueError, KeyError, TypeError, RecursionError):
            return None
        return attributes if isinstance(attributes, dict) else None

    def _write_attributes(self, key: str, attributes: Record, durable: bool = False) -> None:
        group = {"zarr_format": 3, "node_type": "group", "attributes": attributes}
        self.folder.write(_record_of(key), json.dumps(group).encode(), durable)
