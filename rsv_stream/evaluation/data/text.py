"""The lines of a file, and the data files of a folder."""

import re
from pathlib import Path

from rsv_stream.corpus.compression import compression_of, decompress
from rsv_stream.errors import RsvError

_COMPRESSED = re.compile(r"\.(gz|bz2|xz|zst)$")
_NOT_DATA = re.compile(
    r"\.|(readme|licen[cs]e|copying|sources|changelog)\b|.*\.(md|py|sh|pdf|xml|log)$", re.I
)


def numbered_lines(path: Path) -> list[tuple[int, str]]:
    """A UTF-8 file's lines, counted from 1 and without their ends. The file may be compressed."""
    data = path.read_bytes()
    if compression := compression_of(data):
        data = b"".join(decompress([data], compression, str(path)))
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise RsvError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8") from None
    return list(enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1))


def plain_name(path: Path) -> str:
    """The file's name as it would be if it were not compressed."""
    return _COMPRESSED.sub("", path.name)


def data_files(path: Path) -> list[Path]:
    """The file itself, or a folder's files apart from its read-me, licence and the like."""
    if not path.exists():
        raise RsvError(f"{path} does not exist; docs/evaluation.md says where to get the evaluation sets")
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.iterdir() if file.is_file() and not _NOT_DATA.match(file.name))
    if not files:
        raise RsvError(f"{path} holds no data file; name the file itself, or the folder it is in")
    return files


def named_files(*paths: Path) -> dict[str, Path]:
    """The `data_files` of some paths by their bare names, or by their paths if two would share a name."""
    files = list(dict.fromkeys(file for path in paths for file in data_files(path)))
    by_stem = {Path(plain_name(file)).stem: file for file in files}
    return by_stem if len(by_stem) == len(files) else {str(file): file for file in files}
