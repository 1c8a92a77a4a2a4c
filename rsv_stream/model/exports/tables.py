"""The exports that are plain tables, each written a chunk at a time."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
import orjson

from rsv_stream.errors import RsvError
from rsv_stream.io.outputs import as_cell
from rsv_stream.model.exports.contents import Contents
from rsv_stream.sparse import Array

_LINES_AT_ONCE = 1 << 16
_WORD_BYTES_AT_ONCE = 1 << 22
_BLANK = re.compile(r"\s", re.ASCII)


def word2vec(contents: Contents) -> Iterator[bytes]:
    _check_words(contents)
    yield _header(contents)
    yield from glove(contents)


def glove(contents: Contents) -> Iterator[bytes]:
    _check_words(contents)
    for place, chunk in contents.pieces():
        yield _records(contents.words[place], _decimals(chunk, b" "))


def word2vec_binary(contents: Contents) -> Iterator[bytes]:
    _check_words(contents)
    yield _header(contents)
    for place, chunk in contents.pieces():
        yield _records(contents.words[place], [row.tobytes() for row in chunk.astype("<f4", copy=False)])


def save_projector(contents: Contents, folder: Path) -> None:
    """A log folder for TensorBoard. Metadata of one column must have no header."""
    _check_words(contents)
    config = b'embeddings { tensor_name: "words" tensor_path: "vectors.tsv" metadata_path: "metadata.tsv" }\n'
    (folder / "projector_config.pbtxt").write_bytes(config)
    (folder / "metadata.tsv").write_bytes("".join(f"{word}\n" for word in contents.words).encode())
    with (folder / "vectors.tsv").open("wb") as file:
        file.writelines(b"\n".join(_decimals(chunk, b"\t")) + b"\n" for chunk in contents.chunks())


def vocab(contents: Contents) -> Iterator[bytes]:
    if contents.frequencies is None:
        raise _needs_run("vocab")
    for word, count in zip(contents.words, contents.frequencies.tolist(), strict=True):
        yield f"{as_cell(word)}\t{count}\n".encode()


def counts(contents: Contents) -> Iterator[bytes]:
    """Each distinct word, context and count is spelt once, and the lines are gathered from those strings."""
    if contents.counts is None:
        raise _needs_run("counts")
    stored = contents.counts()
    words = np.array([as_cell(word) + "\t" for word in contents.words], object)
    names, named = np.empty(stored.contexts, object), np.zeros(stored.contexts, bool)
    for first, rows in stored.blocks:
        new = np.unique(rows.indices[~named[rows.indices]])
        names[new], named[new] = [as_cell(stored.context_name(each)) + "\t" for each in new.tolist()], True
        values, kinds = np.unique(rows.data, return_inverse=True)
        numbers = np.array([_exact(value, stored.unit) + "\n" for value in values.tolist()], object)
        owners = np.repeat(np.arange(first, first + rows.height), np.diff(rows.indptr))
        for start in range(0, len(owners), _LINES_AT_ONCE):
            place = slice(start, start + _LINES_AT_ONCE)
            cells = np.column_stack([words[owners[place]], names[rows.indices[place]], numbers[kinds[place]]])
            yield "".join(cells.ravel().tolist()).encode()


def _exact(units: int, unit: int) -> str:
    """The whole part never passes through a float, so it is exact however large."""
    whole, rest = divmod(units, unit)
    return str(whole) + f"{rest / unit:.12f}"[1:].rstrip(".0")


def _header(contents: Contents) -> bytes:
    return b"%d %d\n" % (len(contents.words), contents.dim)


def _records(words: list[str], rows: list[bytes]) -> bytes:
    return b"".join([b"%b %b\n" % (word.encode(), row) for word, row in zip(words, rows, strict=True)])


def _decimals(chunk: Array, separator: bytes) -> list[bytes]:
    """Each row as the shortest decimals that read back as the same float32, which orjson writes fastest."""
    if not np.isfinite(chunk).all():
        raise RsvError("these vectors hold infinity or NaN, which text cannot carry: export to npz")
    nested = orjson.dumps(np.ascontiguousarray(chunk), option=orjson.OPT_SERIALIZE_NUMPY)
    return nested[2:-2].replace(b",", separator).split(b"]" + separator + b"[")


def _check_words(contents: Contents) -> None:
    if "" in contents.words or _BLANK.search("".join(contents.words)):
        word = next(word for word in contents.words if not word or _BLANK.search(word))
        raise RsvError(
            f"white space divides this format's fields, so it cannot hold {word!r}: export to npz or parquet"
        )


def _needs_run(to: str) -> RsvError:
    return RsvError(f"--to {to} needs a trained run: these vectors come without counts")


def in_precision(vectors: Array, half: bool) -> Array:
    """As float16, if that is asked for and holds them to within 1%."""
    if not half:
        return vectors
    if not 1e-5 < np.abs(vectors).max(initial=0) <= np.finfo(np.float16).max and vectors.any():
        raise RsvError("these vectors are too large or too small for half precision: leave out --half")
    return vectors.astype(np.float16)


def write_npz(contents: Contents, stream: IO[bytes], half: bool) -> None:
    """Words have a fixed width, since no other strings load without pickle. Their padding is deflated."""
    words = contents.words
    strings = np.dtype((np.str_, max(map(len, words), default=0) or 1))
    step = max(1, _WORD_BYTES_AT_ONCE // strings.itemsize)
    padded = (np.array(words[start : start + step], strings) for start in range(0, len(words), step))
    with zipfile.ZipFile(stream, "w") as archive:
        _add_array(archive, "words", strings, (len(words),), padded)
        chunks = (in_precision(chunk, half) for chunk in contents.chunks())
        unknown = in_precision(contents.unknown, half)
        _add_array(archive, "vectors", unknown.dtype, (len(words), contents.dim), chunks)
        for name, values in (("unknown", unknown), ("frequencies", contents.frequencies)):
            if values is not None:
                _add_array(archive, name, values.dtype, values.shape, [values])


def _add_array(
    archive: zipfile.ZipFile, name: str, dtype: np.dtype[Any], shape: tuple[int, ...], chunks: Iterable[Array]
) -> None:
    entry = zipfile.ZipInfo(f"{name}.npy")  # undated, so that equal models give equal files
    entry.compress_type = zipfile.ZIP_DEFLATED if dtype.kind == "U" else zipfile.ZIP_STORED
    with archive.open(entry, "w", force_zip64=True) as member:
        np.lib.format.write_array_header_1_0(
            member, {"descr": dtype.str, "fortran_order": False, "shape": shape}
        )
        for chunk in chunks:
            member.write(chunk.tobytes())


def write_parquet(contents: Contents, stream: IO[bytes], half: bool) -> None:
    import pyarrow as arrow  # slow to import, and the other formats do without
    from pyarrow import parquet

    number = arrow.float16() if half else arrow.float32()
    types = {"word": arrow.string(), "vector": arrow.list_(number, contents.dim)}
    if contents.frequencies is not None:
        types["frequency"] = arrow.int64()
    schema = arrow.schema(types)
    with parquet.ParquetWriter(stream, schema, use_dictionary=False) as writer:
        for place, chunk in contents.pieces():
            columns = [
                contents.words[place],
                arrow.FixedSizeListArray.from_arrays(in_precision(chunk, half).ravel(), contents.dim),
            ]
            if contents.frequencies is not None:
                columns.append(contents.frequencies[place])
            writer.write_table(arrow.table(columns, schema=schema))
