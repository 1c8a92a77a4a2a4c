"""The table of documents: an id, a column for each field, and the vector."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import IO, Any

import numpy as np
import orjson
import pyarrow as pa
from pyarrow import parquet

from rsv_stream.corpus.items import as_text
from rsv_stream.corpus.metadata import source_among
from rsv_stream.errors import RsvError
from rsv_stream.method.scaling import to_length
from rsv_stream.model.documents import Sums, completed
from rsv_stream.runtime.progress import metered
from rsv_stream.settings import Settings

Fields = dict[str, Any]

_BATCH = 65_536  # values; at the default of 1,024, writing vectors takes twice as long


@dataclass
class Found:
    """What must be known of all the documents before the first is written."""

    documents: int = 0
    kinds: dict[str, set[str]] = field(default_factory=dict)  # by field, the kinds of its values
    files: set[str] = field(default_factory=set)  # only with --metadata

    def note(self, part: Sums) -> Sums:
        self.documents += len(part.fields)
        for document in _parsed(list(dict.fromkeys(part.fields))):
            for name, value in document.items():
                if name not in self.kinds:
                    self.kinds[name] = set()
                if value is not None:
                    self.kinds[name].add(_kind(value))
        return part

    def add(self, other: "Found") -> None:
        self.documents += other.documents
        self.files |= other.files
        for name, kinds in other.kinds.items():
            self.kinds.setdefault(name, set()).update(kinds)


def _kind(value: Any) -> str:
    """Numbers are told apart by the columns that can hold them exactly."""
    if type(value) is int:
        return "int" if abs(value) <= 2**53 else "long" if value < 2**63 else "str"
    if type(value) is float:
        return "whole float" if value.is_integer() and abs(value) <= 2**53 else "float"
    return type(value).__name__


def _column_type(kinds: set[str]) -> Any:
    if kinds == {"bool"}:
        return pa.bool_()
    if kinds == {"int"} or ("long" in kinds and kinds <= {"int", "long", "whole float"}):
        return pa.int64()
    return pa.float64() if kinds and kinds <= {"int", "float", "whole float"} else pa.string()


def without_local_folders(names: Sequence[str]) -> Callable[[str], str]:
    """Shortens the names of these sources, and of their members, so that they tell nothing of this machine.

    They start below the folder that all have in common. If that is the root, they keep only as many
    folders as tell them apart.
    """
    paths = {name: PurePath(name).parts[1:] for name in names if PurePath(name).is_absolute()}
    common = len(PurePath(os.path.commonpath(map(os.path.dirname, paths))).parts) - 1 if paths else 0
    start = common or -1
    while len({parts[start:] for parts in paths.values()}) < len({*paths.values()}):
        start -= 1
    short = {as_text(name): as_text("/".join(parts[start:])) for name, parts in paths.items()}

    def shortened(name: str) -> str:
        source = source_among(short, name)
        return short[source] + name[len(source) :] if source else name

    return shortened


def write_documents(
    stream: IO[bytes],
    parts: Iterable[Sums],
    found: Found,
    finished: Callable[[Fields], Fields],
    dim: int,
    half: bool,
    settings: Settings,
) -> None:
    """`finished` gives a document's fields as they are written. Documents without any id are numbered."""
    kinds = found.kinds
    if "vector" in kinds:
        raise RsvError("the column `vector` is for the result: leave that name out of --fields or --metadata")
    numbered = not kinds.get("id")
    types = {name: _column_type(kinds[name]) for name in kinds if name != "id"}
    types = {"id": pa.int64() if numbered else _column_type(kinds["id"]), **types}
    number = np.float16 if half else np.float32
    schema = pa.schema(types | {"vector": pa.list_(pa.from_numpy_dtype(number), dim)})
    # Vectors do not compress, and no query filters by their range.
    options = {"use_dictionary": list(types), "write_statistics": list(types), "write_batch_size": _BATCH}
    done = 0
    with (
        metered("writing", found.documents, "documents", settings) as report,
        parquet.ParquetWriter(
            stream, schema, compression=dict.fromkeys(types, "snappy"), **options
        ) as writer,
    ):
        for part in completed(parts):
            count = len(part.fields)
            # Equal fields are parsed once. In plain text, all the documents of a file have the same.
            distinct = {line: row for row, line in enumerate(dict.fromkeys(part.fields))}
            documents = list(map(finished, _parsed(list(distinct))))
            rows = np.fromiter(map(distinct.get, part.fields), np.int64, count)
            columns = {name: _column(documents, name, types[name]).take(rows) for name in kinds}
            if numbered:
                columns["id"] = np.arange(done, done + count)
            vectors = to_length(part.sums, 1).astype(number, copy=False)
            columns["vector"] = pa.FixedSizeListArray.from_arrays(vectors.ravel(), dim)
            writer.write_table(pa.table(columns, schema=schema))
            done += count
            report(count)


def _parsed(fields: Sequence[bytes]) -> list[Fields]:
    documents: list[Fields] = orjson.loads(b"[%b]" % b",".join(fields))
    return documents


def _column(documents: list[Fields], name: str, kind: Any) -> Any:
    """In a column of text, any other value stands as its JSON."""
    values = [document.get(name) for document in documents]
    if kind == pa.string():
        values = [v if v is None or isinstance(v, str) else orjson.dumps(v).decode() for v in values]
    elif kind == pa.int64():
        values = [int(value) if type(value) is float else value for value in values]
    return pa.array(values, kind)
