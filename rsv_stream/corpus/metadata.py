"""`--metadata`: a table with a row for each file, whose other columns are fields of that file's documents."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import unquote

import orjson

from rsv_stream.corpus.batches import Documents, Owners
from rsv_stream.errors import RsvError
from rsv_stream.io import tables
from rsv_stream.io.file import CorpusFile
from rsv_stream.io.remote import is_url, redact
from rsv_stream.io.sources import Source, find_sources
from rsv_stream.messages import listing, warn
from rsv_stream.settings import Settings

Rows = dict[str, dict[str, str]]  # by a file's name, its fields; a missing cell is left out

NONE = "none"  # `--metadata none` drops the rows that a run holds

_FILE_COLUMN = re.compile(r"file([ _.-]?(name|path))?|path", re.IGNORECASE)
_COMPRESSED = r"(\.(gz|bz2|xz|zstd?))?$"
_TABLE = re.compile(r"(\.(csv|tsv|tab)|/(metadata|index)\.txt)" + _COMPRESSED, re.IGNORECASE)
_METADATA = re.compile(r"/metadata\.[ct]sv" + _COMPRESSED, re.IGNORECASE)
_ARCHIVE = re.compile(r"\.(zip|tgz|tar)" + _COMPRESSED, re.IGNORECASE)
_IN_ARCHIVE = re.compile(r"(.*?\.(zip|tgz|tar(\.\w+)?))/", re.IGNORECASE)
_QUERY_LABEL = re.compile(r" \(query \w+\)")  # in the name of a URL that has a query
_ABSOLUTE = re.compile(r"[/\\~]|[A-Za-z]:[/\\]")
_FEW_TABLES = 8  # among more, only those with "meta" in their names are looked into
_LARGEST_UNASKED = 16_000_000  # bytes of a table that is looked into
_LONGEST_ROW = 400  # bytes; a longer one holds a text


def rows_of_files(location: str, files: Sequence[str], preferred: Container[str] = ()) -> Rows:
    """Match the table's rows to these files. A name that fits several may mean the `preferred` one."""
    table, index = redact(location), _FileIndex(files)
    key = _file_column(tables.read_lines(location)[1], index) or "file"
    records = tables.read_records(location, key)
    found = index.match(table, [(line, row[key] or "") for line, row in records], preferred)
    if not found:
        example = f", such as {records[0][1][key]!r}," if records else ""
        raise RsvError(
            f"no name in the column {key!r} of {table}{example} is that of a file of the corpus, "
            f"such as {files[0]}: correct the names, or call the right column `file`"
        )
    if unused := [row[key] or f"line {line}" for line, row in records if line not in found]:
        warn(f"rows of {table} without a file in the corpus: {listing(unused)}")
    left_out = key if _FILE_COLUMN.fullmatch(key) else "file"  # a key such as `year` is a field too
    return {
        found[line]: {name: cell for name, cell in row.items() if name != left_out and cell is not None}
        for line, row in records
        if line in found
    }


def rows_for(settings: Settings, files: Sequence[str]) -> Rows:
    """The rows of `--metadata`, for a command that has no run with earlier rows."""
    if not settings.metadata or settings.metadata == NONE:
        return {}
    rows = rows_of_files(settings.metadata, files)
    warn_of_files_without_row(rows, files, settings.metadata)
    return rows


def files_in(owners: Owners, documents: Documents) -> set[str]:
    """The files of a segment's documents."""
    sources = (name for name, count in owners for _ in range(count))
    pairs = set(zip(sources, documents.filled(), strict=True))
    return {file_of(source, orjson.loads(line)) for source, line in pairs}


def source_among(names: Container[str], file: str) -> str:
    """The file itself or the archive that holds it, whichever is among the names; or else the empty name."""
    while file and file not in names:
        file = file.rpartition("/")[0]
    return file


def row_of(rows: Rows, file: str) -> dict[str, str] | None:
    """A member of an archive has its own row, or else that of the archive."""
    return rows.get(source_among(rows, file))


def warn_of_files_without_row(rows: Rows, files: Iterable[str], table: str | None) -> None:
    """Without a `table`, the rows are those that a run holds."""
    if lacking := [file for file in files if row_of(rows, file) is None]:
        where = "the table of --metadata" if table else "the run (give --metadata again to add theirs)"
        warn(f"files without a row in {where}, so without its fields: {listing(lacking)}")


def file_of(source: str, fields: Mapping[str, Any]) -> str:
    """A document's file: the member of an archive, or else its source."""
    own = fields.get("file")
    return own if isinstance(own, str) and own.startswith(f"{source}/") else source


def without_tables(sources: list[Source], settings: Settings) -> list[Source]:
    """The sources, less the table of `--metadata` and any other table that is about them."""
    if settings.metadata not in (None, NONE):
        location = str(settings.metadata)
        table = find_sources([location], settings)[0][0]
        if table.once:
            raise RsvError(f"--metadata reads its table twice, so {table.name} cannot be a pipe: save it")
        if key := _file_column(tables.read_lines(location)[1], _FileIndex([])):
            tables.read_records(location, key)  # refuses a malformed table before any text is read
        sources = [source for source in sources if not _is_same(source, table)]
        if not sources:
            raise RsvError(f"{table.name} is the table of --metadata: name the files that it is about too")
    candidates = [source for source in sources if _TABLE.search(source.path)]
    if len(candidates) > min(_FEW_TABLES, len(sources) - 1):
        candidates = [each for each in candidates if "meta" in each.name.rpartition("/")[2].lower()]
    candidates = [each for each in candidates[:_FEW_TABLES] if 0 < (each.size or 0) <= _LARGEST_UNASKED]
    for table in candidates:
        others = [source for source in sources if source is not table]
        if others and _is_about(table, others, settings):
            sources = [source for source in others if not _is_same(source, table)]
            warn(_offer(table.name, f"--metadata {table.name}"))
    return sources


def skips_table_in_archive(member: CorpusFile) -> bool:
    """An archive may have no list of its files, so a table about them is known by its own shape."""
    lines = member.head.split(b"\n")
    if not _TABLE.search(member.name) or max(map(len, lines)) > _LONGEST_ROW:
        return False
    names = _header(lines[0].decode(errors="replace"))
    if _holds_text(names, member.settings) or not any(map(_FILE_COLUMN.fullmatch, names)):
        return False
    if not member.settings.metadata:
        member.notes.hint(_offer(member.name, "unpacked and given as --metadata TABLE, it"))
    return True


def _offer(table: str, flag: str) -> str:
    return (
        f"skipped {table}, a table about the other files: {flag} gives them its columns as fields "
        "(if it holds text itself, name that column with --text-field)"
    )


def _is_same(source: Source, table: Source) -> bool:
    """Whether the source is this table, or the workbook beside it from which the table was saved."""
    stem, _, suffix = source.path.rpartition(".")
    if suffix in ("xlsx", "xls", "ods") and stem == table.path.rpartition(".")[0]:
        return True
    if is_url(source.url) or is_url(table.url):
        return source.name == table.name
    return source.size == table.size and os.path.realpath(source.url) == os.path.realpath(table.url)


def _holds_text(names: Sequence[str], settings: Settings) -> bool:
    return settings.text_field in names or settings.text_field.isdigit()


def _is_about(table: Source, others: Sequence[Source], settings: Settings) -> bool:
    """Whether a column names the other files: at least one if it is called `file`, or else in half its rows.

    A file called metadata.csv needs no such column, unless it has one called `text`.
    """
    try:
        lines = tables.read_lines(table.url, settings.encoding)[1]
        index = _FileIndex([source.name for source in others])
        if not (key := _file_column(lines, index)):
            is_so_called = _METADATA.search(table.path) and not settings.names_text_field
            header = _header(next(filter(str.strip, lines), ""))
            return bool(is_so_called) and len(header) > 1 and "text" not in map(str.lower, header)
        records = [row for _, row in tables.read_records(table.url, key, settings.encoding)]
    except RsvError:  # reading it as text will tell what is wrong
        return False
    if not records or _holds_text(list(records[0]), settings):
        return False
    named = len({file for row in records for file in index.files_named(row[key] or "")})
    return named > 0 if _FILE_COLUMN.fullmatch(key) else 2 * named >= len(records)


def _header(line: str) -> list[str]:
    return tables.split(line, tables.delimiter_of([line]) or ",")


def _file_column(lines: Sequence[str], index: "_FileIndex") -> str | None:
    """The column called `file` or the like; or else the only one that names the most files."""
    filled = [line for line in lines if line.strip() and not tables.SEP_LINE.fullmatch(line)]
    for line in filled[:5]:  # a title may stand above the header
        if names := list(filter(_FILE_COLUMN.fullmatch, _header(line))):
            return "file" if "file" in map(str.lower, names) else min(names, key=len)
    rows = [row.cells for row in tables.table_of("", filled).rows]
    if not rows or any(map(index.files_named, rows[0])):  # there is no header
        return None
    named = {
        name: len({file for cells in rows[1:] if cells[at:] for file in index.files_named(cells[at])})
        for at, name in enumerate(rows[0])
        if name
    }
    best = [name for name, count in named.items() if count == max(named.values()) > 0]
    return best[0] if len(best) == 1 else None


def _parts(name: str) -> list[str]:
    """Windows writes backslashes, and macOS decomposes accents."""
    parts = re.split(r"[/\\]", unicodedata.normalize("NFC", name))
    return [part for part in parts if part not in ("", ".", "..")]


def _short_forms(name: str) -> Iterator[str]:
    """Without the suffix of its compression, and without its extension too."""
    yield (plain := re.sub(_COMPRESSED, "", name))
    yield plain.rpartition(".")[0] or plain


class _FileIndex:
    """Finds files by their names as people write them: with or without folders and extension."""

    def __init__(self, files: Iterable[str]) -> None:
        self._by_name: dict[str, list[tuple[str, list[str]]]] = defaultdict(list)
        files = list(files)
        self._archives = {found[1] for file in files if (found := _IN_ARCHIVE.match(file))}
        for file in dict.fromkeys([*files, *sorted(self._archives)]):
            parts = _parts(unquote(_QUERY_LABEL.sub("", file)) if is_url(file) else file) or [file]
            for form in {each.casefold() for each in (parts[-1], *_short_forms(parts[-1]))}:
                self._by_name[form].append((file, parts))

    def files_named(self, name: str) -> list[str]:
        """The files that fit the name best. More folders win, then the whole name, then the same case."""
        *folders, last = _parts(name) or [""]
        is_absolute, fits = _ABSOLUTE.match(name), {}
        for file, parts in self._by_name.get(last.casefold(), ()):
            shared = 0
            for written, own in zip(reversed(folders), reversed(parts[:-1]), strict=False):
                if written.casefold() not in (own.casefold(), _ARCHIVE.sub("", own).casefold()):
                    break
                shared += 1
            if shared == len(folders) or is_absolute:  # which may be a path of another machine
                is_whole = last.casefold() == parts[-1].casefold()
                fits[file] = (
                    file not in self._archives,
                    shared,
                    is_whole,
                    last in (parts[-1], *_short_forms(parts[-1])),
                )
        best = max(fits.values(), default=None)
        return [file for file, fit in fits.items() if fit == best]

    def match(self, table: str, names: list[tuple[int, str]], preferred: Container[str]) -> dict[int, str]:
        """The file of each line. Beside `old/a.txt`, the name `a.txt` means the other file of that name."""
        lines: dict[str, int] = {}
        for line, name in sorted(names, key=lambda each: -len(_parts(each[1]))):
            files = self.files_named(name)
            files = [file for file in files if file not in lines] or files[:1]
            if len(files) > 1:
                files = [file for file in files if source_among(preferred, file)] or files
            if len(files) > 1:
                raise RsvError(
                    f"{table}, line {line}: {name!r} may mean {listing(files)}. "
                    "Write it with its folder and extension"
                )
            for file in files:
                if file in lines:
                    first, second = sorted([line, lines[file]])
                    raise RsvError(f"{table}: lines {first} and {second} are both about {file}. Keep one")
                lines[file] = line
        return {line: file for file, line in lines.items()}
