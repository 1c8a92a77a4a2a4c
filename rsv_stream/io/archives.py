"""The members of zip and tar archives, as files that can be read once. Nothing is unpacked to disk."""

import copy
import io
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import IO, Any, Self

from rsv_stream.io.compression import Allowance, ArchiveFault, compression_of, decompress
from rsv_stream.io.download import CHUNK, Stored
from rsv_stream.io.faults import BadInput
from rsv_stream.io.file import ChunkStream, CorpusFile, is_direct, random_access
from rsv_stream.io.sources import Source, companions_among, is_companion_in_tar

# The magic of POSIX and GNU, or the checksum of the first format. Other numbers may be binary.
_TAR = re.compile(rb".{257}ustar(\0|  \0)|.{148}[0-7 ]{6}[0-7 \0]{2}.{101}\0{5}", re.DOTALL)
_ZIP = re.compile(rb"PK(\x03\x04|\x05\x06)")
_OFFICE = re.compile(r"\[Content_Types\]\.xml|META-INF/manifest\.xml")
_BOOK_PAGES = (".xhtml", ".html", ".htm")
_FAILURES = tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RecursionError
# `zipfile` unpacks these without a bound on what one read gives, or not at all.
_ZIP_METHODS = {zipfile.ZIP_BZIP2: "bzip2", zipfile.ZIP_LZMA: "lzma", 93: "zstd", 95: "xz"}
_LONGEST_TAR_HEADER = 1_000_000  # with its long names, pax records and map of holes
_LONGEST_PACKED_INDEX = 32_000_000  # of a zip archive that is itself compressed or a member
_BUFFER = 1 << 16
_MEMBER_WEIGHT = 1000  # bytes counted for each member, so that endless empty ones meet the limit too

Entry = tuple[str, Iterator[bytes] | None]  # a path in an archive, and its bytes unless it is a companion


def archive_kind(file: CorpusFile) -> str | None:
    """zip, tar, or for a file that is compressed twice the inner compression."""
    if _TAR.match(file.opening) and file.opening[0]:
        return "tar"
    return "zip" if _ZIP.match(file.opening) else compression_of(file.opening)


class _Unpacked(Stored):
    """A member's bytes. As in a pipe, only the opening can be read twice."""

    def __init__(self, name: str, chunks: Iterator[bytes]) -> None:
        self.source, self.seekable = Source(name, name, once=True), False
        self.progress = lambda count: None
        self._chunks, self._opening = chunks, b""
        self._fault: BadInput | None = None

    def _read(self, offset: int, count: int, until: int | None) -> bytes:
        """The next chunk, whatever its size."""
        if self._fault:  # a generator raises only once, and `opening` may have swallowed that
            raise self._fault
        try:
            return next(self._chunks, b"")
        except BadInput as fault:
            self._fault = fault
            raise


class Member(CorpusFile):
    """A file in an archive. Whatever comes out of it counts against the archive's allowance."""

    def __init__(self, archive: CorpusFile, name: str, chunks: Iterator[bytes], allowance: Allowance) -> None:
        self._allowance = allowance
        super().__init__(_Unpacked(name, chunks), archive.settings, archive.notes)

    def content(self, start: int = 0, stop: int | None = None) -> Iterator[bytes]:
        return self._allowance.spending(super().content(start, stop))


def members(
    file: CorpusFile, on_fault: Callable[[BadInput], None], start: int = 0, stop: int | None = None
) -> Iterator[Member | str]:
    """Each file in an archive and in the archives inside it, or the name of one that is a companion.

    A member must be read before the next is asked for. `start` and `stop` count the files of a zip archive.
    """
    allowance, progress = file.allowance(), file.stored.progress

    def advance(count: int) -> None:
        allowance.earn(count)
        progress(count)

    file.stored.progress = advance
    return _members(file, on_fault, allowance, 1, slice(start, stop))


def _members(
    file: CorpusFile, on_fault: Callable[[BadInput], None], allowance: Allowance, depth: int, part: slice
) -> Iterator[Member | str]:
    if depth > (deepest := file.settings.limits.archive_depth):
        raise ArchiveFault(
            f"{file.name} lies in archives beyond the limit of {deepest} levels: unpack it first"
        )
    kind = archive_kind(file)
    entries: Iterable[Entry]
    if kind == "zip":
        entries = _zip_entries(file, part, allowance)
    elif kind == "tar":
        entries = _tar_entries(file)
    else:  # it is compressed twice
        entries = [("", file.content())]
    for path, chunks in entries:
        allowance.spend(_MEMBER_WEIGHT)
        if chunks is None:
            yield path
            continue
        try:
            member = Member(file, f"{file.name}/{path}" if path else file.name, chunks, allowance)
            if archive_kind(member):
                yield from _members(member, on_fault, allowance, depth + 1, slice(None))
            elif member.opening:
                yield member
        except ArchiveFault:
            raise
        except BadInput as fault:
            on_fault(fault)


def _parts(name: str) -> tuple[str, ...]:
    readable = name.encode(errors="surrogateescape").decode(errors="replace")
    return tuple(part for part in readable.replace("\\", "/").split("/") if part not in ("", ".", ".."))


@contextmanager
def _faults_named(name: str, kind: type[BadInput]) -> Iterator[None]:
    try:
        yield
    except _FAILURES as error:
        raise kind(f"{name}: the archive is truncated or corrupt ({error}); fetch it again") from None


def _chunks(name: str, opener: Callable[[], IO[bytes] | None], kind: type[BadInput]) -> Iterator[bytes]:
    with _faults_named(name, kind), opener() or io.BytesIO() as stream:
        yield from iter(partial(stream.read, CHUNK), b"")


def _tar_content(file: CorpusFile, next_header: Callable[[], int]) -> Iterator[bytes]:
    """`tarfile` holds a whole header in memory, so it gets only so much beyond the start of one."""
    position = 0
    try:
        for chunk in file.content():
            if position > next_header() + _LONGEST_TAR_HEADER + _BUFFER:
                limit = f"the limit of {_LONGEST_TAR_HEADER // 10**6} MB"
                raise BadInput(f"{file.name} has a tar header longer than {limit}: fetch it again")
            position += len(chunk)
            yield chunk
    except BadInput as fault:
        raise ArchiveFault(str(fault)) from None


def _tar_entries(file: CorpusFile) -> Iterator[Entry]:
    is_complete, next_header = False, 0

    class Header(tarfile.TarInfo):
        """Left to itself, `tarfile` takes a damaged or missing header for the end."""

        @classmethod
        def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
            nonlocal is_complete, next_header
            next_header = archive.offset
            try:
                header, is_complete = super().fromtarfile(archive), False
            except tarfile.EOFHeaderError:  # type: ignore[attr-defined]
                is_complete = True
                raise
            except tarfile.HeaderError as error:
                if is_complete:
                    raise
                raise tarfile.ReadError(error) from None
            next_header = archive.offset
            return header

    content = _tar_content(file, lambda: next_header)
    options: dict[str, Any] = {"bufsize": _BUFFER, "tarinfo": Header, "ignore_zeros": True}
    with (
        _faults_named(file.name, ArchiveFault),
        tarfile.open(fileobj=ChunkStream(content), mode="r|", **options) as archive,
    ):
        while entry := archive.next():
            if entry.isfile() and (parts := _parts(entry.name)):
                path = "/".join(parts)
                chunks = _chunks(f"{file.name}/{path}", partial(archive.extractfile, entry), ArchiveFault)
                yield path, None if is_companion_in_tar(parts) else chunks
            archive.members.clear()  # type: ignore[attr-defined]  # it would keep every header
            archive.pax_headers = {}


@contextmanager
def opened_zip(file: CorpusFile) -> Iterator[tuple[zipfile.ZipFile, list[zipfile.ZipInfo]]]:
    """The archive, and its files in the order in which they are stored."""

    class Bounded(io.BufferedReader):
        """`zipfile` reads the index at once, and then holds ten times as much."""

        def read(self, size: int | None = -1) -> bytes:
            if (size or 0) > _LONGEST_PACKED_INDEX and not is_direct(file):
                limit = f"the limit of {_LONGEST_PACKED_INDEX // 10**6} MB"
                raise BadInput(f"{file.name} has a zip index longer than {limit}: unpack it first")
            return super().read(size)

    with random_access(file) as handle:
        with _faults_named(file.name, BadInput):
            try:
                archive = zipfile.ZipFile(Bounded(handle, _BUFFER))  # type: ignore[arg-type]
            except NotImplementedError as error:
                raise ValueError(error) from None
        if any(map(_OFFICE.fullmatch, archive.namelist())):
            raise BadInput(f"{file.name} is an office document: save it as text, HTML or CSV")
        files = [entry for entry in archive.infolist() if _parts(entry.filename) and _is_file(entry)]
        yield archive, sorted(files, key=lambda entry: entry.header_offset)


def _is_file(entry: zipfile.ZipInfo) -> bool:
    is_link = entry.external_attr >> 28 == 0o12
    return not (entry.is_dir() or is_link)


def _zip_entries(file: CorpusFile, part: slice, allowance: Allowance) -> Iterator[Entry]:
    with opened_zip(file) as (archive, files):
        paths = [_parts(entry.filename) for entry in files]
        companions = companions_among(paths)
        if ("META-INF", "container.xml") in paths:  # an EPUB book
            companions.update(path for path in paths if not path[-1].endswith(_BOOK_PAGES))
        for entry, parts in zip(files[part], paths[part], strict=True):
            name = f"{file.name}/{'/'.join(parts)}"
            if parts in companions:
                yield "/".join(parts), None
            else:
                allowance.check(entry.file_size)
                yield "/".join(parts), _zip_member(file, archive, entry, name)
            if is_direct(file):
                file.stored.progress(entry.compress_size)


def _zip_member(
    file: CorpusFile, archive: zipfile.ZipFile, entry: zipfile.ZipInfo, name: str
) -> Iterator[bytes]:
    if not (method := _ZIP_METHODS.get(entry.compress_type)):
        yield from _chunks(name, partial(_open_entry, archive, entry, name), BadInput)
        return
    raw = copy.copy(entry)  # as if it were stored, and had no checksum
    raw.compress_type, raw.file_size = zipfile.ZIP_STORED, entry.compress_size
    del raw.CRC
    packed = _chunks(name, partial(_open_entry, archive, raw, name), BadInput)
    if method == "lzma":  # zip's header has a version before the five bytes of properties, and no size after
        first, has_end_mark = next(packed, b""), entry.flag_bits & 2
        size = b"\xff" * 8 if has_end_mark else entry.file_size.to_bytes(8, "little")
        packed = chain([first[4:9] + size + first[9:]], packed)
    checksum, allowance = 0, file.allowance()
    allowance.name = name
    for chunk in decompress(packed, method, allowance, file.settings):
        checksum = zlib.crc32(chunk, checksum)
        yield chunk
    if checksum != entry.CRC:
        raise BadInput(f"{name}: the archive is truncated or corrupt (its checksum differs); fetch it again")


def _open_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, name: str) -> IO[bytes]:
    try:
        return archive.open(entry)
    except RuntimeError as error:
        cause = "needs a password" if entry.flag_bits & 1 else f"cannot be unpacked here ({error})"
        raise BadInput(f"{name} {cause}: unpack the archive and name the folder") from None
