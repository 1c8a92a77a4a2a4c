"""The formats that set a word, white space and numbers side by side. Each yields its bytes in pieces."""

import re
from collections.abc import Iterator

import numpy as np
import orjson

from rsv_stream.errors import RsvError
from rsv_stream.model.exports.contents import Contents
from rsv_stream.sparse import Array

_LINES_AT_ONCE = 1 << 16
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


def projector_files(contents: Contents) -> dict[str, Iterator[bytes]]:
    """A log folder for TensorBoard. Metadata of one column must have no header."""
    _check_words(contents)
    config = b'embeddings { tensor_name: "words" tensor_path: "vectors.tsv" metadata_path: "metadata.tsv" }\n'
    return {
        "vectors.tsv": (b"\n".join(_decimals(chunk, b"\t")) + b"\n" for chunk in contents.chunks()),
        "metadata.tsv": (f"{word}\n".encode() for word in contents.words),
        "projector_config.pbtxt": iter([config]),
    }


def vocab(contents: Contents) -> Iterator[bytes]:
    if contents.frequencies is None:
        raise _needs_run("vocab")
    for start in range(0, len(contents.words), _LINES_AT_ONCE):
        place = slice(start, start + _LINES_AT_ONCE)
        yield "".join(
            map("{}\t{}\n".format, contents.words[place], contents.frequencies[place].tolist())
        ).encode()


def counts(contents: Contents) -> Iterator[bytes]:
    """Each distinct word, context and count is spelt once, and the lines are gathered from those strings."""
    if contents.counts is None:
        raise _needs_run("counts")
    stored = contents.counts()
    words = np.array([word + "\t" for word in contents.words], object)
    names, named = np.empty(stored.contexts, object), np.zeros(stored.contexts, bool)
    for first, rows in stored.blocks:
        new = np.unique(rows.indices[~named[rows.indices]])
        names[new], named[new] = [stored.context_name(context) + "\t" for context in new.tolist()], True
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
