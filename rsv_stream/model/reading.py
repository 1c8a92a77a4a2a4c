"""Reads word2vec's text and binary files, fastText's .vec (the same text), GloVe's (no header) and tables."""

import codecs
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from itertools import chain

import numpy as np

from rsv_stream.corpus.normalise import NUMBER
from rsv_stream.corpus.readers.fields import listed
from rsv_stream.errors import RsvError
from rsv_stream.io import tables
from rsv_stream.io.archives import archive_kind, members
from rsv_stream.io.download import Stored
from rsv_stream.io.faults import ReadReport
from rsv_stream.io.file import CorpusFile
from rsv_stream.io.sources import find_sources
from rsv_stream.messages import warn
from rsv_stream.model.vectors import Floats, WordVectors
from rsv_stream.settings import Settings

_Vectors = tuple[list[bytes], Floats]

_HEADER = re.compile(rb"\s*([0-9]{1,12})[ \t]+([1-9][0-9]{0,5})[ \t\r]*\n")
_DECIMAL = rb"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_FIRST_VECTOR = re.compile(rb"\s*\S+(?:[ \t]+" + _DECIMAL + rb")+[ \t]*(?:\n|\Z)")
_LONGEST_RECORD = 1 << 24
_OTHER_FORMATS = {
    b"PAR1": "Parquet: export as word2vec instead",
    b"\xba\x16\x4f\x2f": "a whole fastText model: name the .vec file that comes with it",
    b"\x93NUMPY": "a NumPy array, which has no words: export as word2vec instead",
    **{
        bytes([0x80, protocol]): "a pickle, such as gensim saves: use gensim's save_word2vec_format"
        for protocol in range(2, 6)
    },
}


def read_vectors(name: str) -> WordVectors:
    (whole,) = read_vector_pieces(name, math.inf)
    return whole


def read_vector_pieces(name: str, values: float) -> Iterator[WordVectors]:
    """A file's vectors, about so many values at a time."""
    sources, _ = find_sources([name], Settings())
    if len(sources) > 1:
        raise RsvError(f"{len(sources)} files match where one file of vectors is wanted: name one")
    with closing(Stored(sources[0], whole=True)) as stored:
        file = CorpusFile(stored, Settings(), ReadReport())
        yield from _from_archive(file, values) if archive_kind(file) else _pieces(file, values)


def _from_archive(archive: CorpusFile, values: float) -> Iterator[WordVectors]:
    """Its one file of vectors. The archives of NLPL hold the same model twice, as binary and as text."""

    def refuse(fault: RsvError) -> None:
        raise fault

    names, others = list[str](), list[str]()
    for member in members(archive, refuse):
        if not isinstance(member, str):
            name = member.name.removeprefix(f"{archive.name}/")
            if name.endswith(".npy"):
                raise RsvError(f"{archive.name} is not a word2vec or GloVe file but npz: export as word2vec")
            is_vectors = _HEADER.match(member.head) or _FIRST_VECTOR.match(member.head)
            (names if is_vectors else others).append(name)
            if is_vectors and len(names) == 1:
                yield from _pieces(member, values)
    if not names:
        raise RsvError(f"{archive.name} holds no file of vectors, only: {listed(others)}")
    if len({name.removesuffix(".bin").removesuffix(".txt").removesuffix(".vec") for name in names}) > 1:
        example = f", as in zip://{names[0]}::{archive.name}" if archive_kind(archive) == "zip" else ""
        raise RsvError(f"{archive.name} holds several files of vectors ({listed(names)}): name one{example}")


def _pieces(file: CorpusFile, values: float) -> Iterator[WordVectors]:
    header, found = _HEADER.match(file.head), 0
    words, parts = list[bytes](), list[Floats]()
    for some, vectors in _batches(file, header):
        if some and len(words) * vectors.shape[1] >= values:
            yield _checked(_decoded(words, file.name), np.concatenate(parts), file.name)
            words, parts = [], []
        words += some
        parts.append(vectors)
        found += len(some)
    if header and found != int(header[1]):
        raise RsvError(
            f"{file.name} holds {found:,} vectors where its first line promises {int(header[1]):,}: "
            "fetch the file again, or correct that line"
        )
    if not found:
        raise RsvError(f"{file.name} holds no vectors: name a run, or a word2vec or GloVe file")
    yield _checked(_decoded(words, file.name), np.concatenate(parts), file.name)


def _batches(file: CorpusFile, header: re.Match[bytes] | None) -> Iterator[_Vectors]:
    for signature, kind in _OTHER_FORMATS.items():
        if file.opening.startswith(signature):
            raise RsvError(f"{file.name} is not a word2vec or GloVe file but {kind}")
    if header and file.encoding == "utf-8" and _is_binary(file.head[header.end() :], int(header[2])):
        return _binary(file, int(header[2]))
    if not header and (layout := _table_layout(file)):
        return _table(file, *layout)
    return _text(file, int(header[2]) if header else None)


def _table_layout(file: CorpusFile) -> tuple[str, int, int] | None:
    """The delimiter, first line and dimension of a table as pandas or R writes it. None for GloVe's text."""
    lines = file.head.decode(errors="replace").split("\n")
    lines = lines if file.is_all_head else lines[:-1]
    table = tables.table_of("", lines[:20], tables.DELIMITERS + " ")
    rows = [row for row in table.rows if any(row.cells[1:])]
    if len(rows) < 2 or not any(map(tables.is_number, rows[-1].cells[1:])):
        return None
    for row in rows:
        while not row.cells[-1]:
            row.cells.pop()
    dim = Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0] - 1
    names = rows[0].cells[-dim:]
    counting = ([str(number) for number in range(first, first + dim)] for first in (0, 1))
    is_numbered = names in counting and (rows[0].cells[:-dim] in ([], [""]) or "." in "".join(rows[1].cells))
    is_named = not any(tables.is_number(name) or name.lower() in ("na", "nan", "inf") for name in names)
    has_header = 0 <= len(rows[0].cells) - dim <= 1 and (is_numbered or is_named)
    is_quoted = all(re.match(r'"[^"]+"\s', lines[row.line - 1]) for row in rows)
    if has_header or is_quoted or table.delimiter in ",;":
        return table.delimiter, rows[0].line + 1 if has_header else 1, dim
    return None


def _table(file: CorpusFile, delimiter: str, first: int, dim: int) -> Iterator[_Vectors]:
    seen = 0
    for block in _line_blocks(file):
        words, vectors = list[bytes](), list[Floats]()
        for number, line in enumerate(block, seen + 1):
            word, *cells = tables.split(line.decode(errors="surrogateescape"), delimiter)
            if number < first or not (word or any(cells)) or word.startswith("sep="):
                continue
            try:
                numbers = [
                    float(cell.replace(",", ".")) for cell in (cells if any(cells[dim:]) else cells[:dim])
                ]
                with np.errstate(over="ignore"):
                    vectors.append(np.array(numbers, np.float32).reshape(dim))
            except ValueError:
                raise _bad_line(file.name, number, line, dim) from None
            words.append(word.encode(errors="surrogateescape"))
        seen += len(block)
        yield words, np.array(vectors, np.float32).reshape(-1, dim)


def _bad_line(name: str, number: int, line: bytes, dim: int) -> RsvError:
    return RsvError(
        f"{name}, line {number}: expected a word and {dim} number{'s' * (dim > 1)}, as in word2vec and "
        f"GloVe files or in a CSV table, but the line begins {line[:200].decode(errors='replace')[:60]!r}"
    )


def _is_binary(body: bytes, dim: int) -> bool:
    """Text that is merely malformed counts as text, so that its fault is reported by line."""
    fields = body.lstrip().partition(b"\n")[0].split()
    if len(fields) == dim + 1 and all(re.fullmatch(_DECIMAL, field) for field in fields[1:]):
        return False
    return re.search("[\0\ufffd]", body.decode(errors="replace")[:4096]) is not None


def _binary(file: CorpusFile, dim: int) -> Iterator[_Vectors]:
    """A word, a space and the floats. The original program then ends the line, and gensim does not."""
    record = re.compile(rb"\n?([^ ]*+) (.{%d})" % (4 * dim), re.DOTALL)
    chunks = file.content()
    rest = b""
    while b"\n" not in rest.lstrip() and (chunk := next(chunks, b"")):
        rest += chunk
    rest = rest.lstrip().partition(b"\n")[2]
    for chunk in chain([b""], chunks):
        data, end, words, rows = rest + chunk, 0, [], []
        while match := record.match(data, end):
            words.append(match[1])
            rows.append(match[2])
            end = match.end()
        yield words, np.frombuffer(b"".join(rows), "<f4").reshape(-1, dim)
        if len(rest := data[end:]) > _LONGEST_RECORD:
            break
    if rest.strip():
        raise RsvError(f"{file.name} ends in the middle of a binary vector: fetch the file again")


def _text(file: CorpusFile, dim: int | None) -> Iterator[_Vectors]:
    header_ahead, seen = dim is not None, 0
    for block in _line_blocks(file):
        lines = {number: line for number, line in enumerate(block, seen + 1) if line and not line.isspace()}
        seen += len(block)
        if lines and header_ahead:
            del lines[min(lines)]
            header_ahead = False
        if lines:
            dim = dim or max(1, len(lines[min(lines)].split()) - 1)
            yield _regular(lines.values(), dim) or _line_by_line(lines, dim, file.name)


def _line_blocks(file: CorpusFile) -> Iterator[list[bytes]]:
    rest, mark = b"", codecs.BOM_UTF8
    for chunk in chain(file.text(), [b"\n"]):
        *lines, rest = (rest + chunk).removeprefix(mark).split(b"\n")
        if len(rest) > _LONGEST_RECORD:
            raise RsvError(
                f"{file.name} is not in lines of a word and its numbers: name a word2vec or GloVe file"
            )
        mark = b"" if lines else mark
        yield lines


def _regular(lines: Iterable[bytes], dim: int) -> _Vectors | None:
    """The fast way, which gives up at anything unusual."""
    with suppress(ValueError):
        words, numbers = zip(*(line.split(None, 1) for line in lines), strict=True)
        vectors = np.loadtxt(numbers, np.float32, comments=None, ndmin=2, encoding="ascii")
        if vectors.shape == (len(words), dim):
            return list(words), vectors
    return None


def _line_by_line(lines: dict[int, bytes], dim: int, name: str) -> _Vectors:
    """Finds the faulty line, and allows for words with spaces, which GloVe's largest file has."""
    words, vectors = [], np.empty((len(lines), dim), np.float32)
    for row, (number, line) in enumerate(lines.items()):
        word, *numbers = line.strip().rsplit(None, dim)
        if len(numbers) == dim - 1 and line[:1].isspace() and re.fullmatch(_DECIMAL, word):
            word, numbers = b"", [word, *numbers]
        parts = word.split()
        try:
            if len(numbers) != dim or (len(parts) > 1 and re.fullmatch(_DECIMAL, parts[-1])):
                raise ValueError
            with np.errstate(over="ignore"):
                vectors[row] = list(map(float, numbers))
        except ValueError:
            raise _bad_line(name, number, line, dim) from None
        words.append(word)
    return words, vectors


def _decoded(words: list[bytes], name: str) -> list[str]:
    """A few broken words are normal, since word2vec cuts long ones inside a character."""
    decoded = [word.decode(errors="replace") for word in words]
    broken = [
        raw for raw, word in zip(words, decoded, strict=True) if "\ufffd" in word and word.encode() != raw
    ]
    if len(garbled := [raw for raw in broken if not _is_cut(raw)]) > len(words) // 1000:
        raise RsvError(
            f"{name} has words that are not UTF-8, such as {garbled[0][:60]!r}: convert it with iconv"
        )
    if broken:
        warn(
            f"{name} has {len(broken):,} word{'s' * (len(broken) > 1)} with a broken character, which is "
            f"read as U+FFFD, such as {broken[0][:60]!r}"
        )
    return decoded


def _is_cut(word: bytes) -> bool:
    """Whether it is UTF-8 but for its end. A short word whose only high byte is its last may be Latin-1."""
    try:
        whole = codecs.getincrementaldecoder("utf-8")().decode(word)
    except UnicodeDecodeError:
        return False
    return not word[:-1].isascii() or len(whole) > 20


def _checked(words: list[str], vectors: Floats, name: str) -> WordVectors:
    if not (finite := np.isfinite(vectors).all(axis=1)).all():
        raise RsvError(
            f"{name}: the vector of {words[int(finite.argmin())]!r} holds infinity or NaN: remove it"
        )
    if blank := sum(not word.strip(" \t\n\r") for word in words):
        warn(f"{name} has {blank:,} vector{'s' * (blank > 1)} with a blank in place of a word: left out")
        rows = [row for row, word in enumerate(words) if word.strip(" \t\n\r")]
        words, vectors = [words[row] for row in rows], vectors[rows]
    if len(set(words)) < len(words):  # the first of each is kept, as in gensim
        firsts = sorted({word: row for row, word in reversed(list(enumerate(words)))}.values())
        words, vectors = [words[row] for row in firsts], vectors[firsts]
    # Lower-cased vocabularies have markers such as <UNK> too.
    cased = sum(word != word.lower() and word[0] != "<" for word in words)
    return WordVectors(words, vectors, lowercase=cased <= len(words) // 100, fold_numbers=NUMBER in words)
