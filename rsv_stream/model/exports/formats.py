"""The table of export formats, and the one function that writes any of them."""

import bz2
import inspect
import lzma
import pkgutil
import sys
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import PurePath
from typing import IO, TYPE_CHECKING, Any

from isal import igzip

from rsv_stream.errors import RsvError
from rsv_stream.io import remote
from rsv_stream.io.outputs import STANDARD_OUTPUT, output_file, output_folder

if TYPE_CHECKING:
    from rsv_stream.model.exports.contents import Contents

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


@dataclass(frozen=True)
class Format:
    # A function of this package, imported on use. It takes the contents and yields the file's bytes; or it
    # also takes a stream or a folder to write to, and `half` if the format has that.
    writer: str
    suffixes: tuple[str, ...] = ()  # the endings for which it is the default
    folder: bool = False
    text: bool = False  # it may go to a terminal
    half: bool = False  # it can hold float16
    compressible: bool = True  # its readers take it compressed


FORMATS = {
    "word2vec": Format("tables:word2vec", (".txt", ".vec"), text=True),
    "word2vec-binary": Format("tables:word2vec_binary", (".bin",)),
    "glove": Format("tables:glove", text=True),
    "fasttext": Format("fasttext:fasttext"),
    "spacy": Format("spacy:save_spacy", folder=True),
    "model2vec": Format("model2vec:save_model2vec", folder=True, half=True),
    "npz": Format("tables:write_npz", (".npz",), half=True, compressible=False),
    "parquet": Format("tables:write_parquet", (".parquet",), half=True, compressible=False),
    "projector": Format("tables:save_projector", folder=True),
    "vocab": Format("tables:vocab", text=True),
    "counts": Format("tables:counts", text=True),
}

# Closing one ends the compressed data, and leaves the stream open.
_COMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    # Without name or time, so that equal models give equal files.
    ".gz": lambda stream: igzip.IGzipFile("", "wb", fileobj=stream, mtime=0),  # type: ignore[no-untyped-call]
    ".bz2": partial(bz2.BZ2File, mode="wb"),
    ".xz": partial(lzma.LZMAFile, mode="wb"),
    ".zst": partial(zstd.ZstdFile, mode="wb"),
}


def export(
    contents: "Contents", target: str, to: str | None, half: bool, inputs: list[str], overwrite: bool
) -> None:
    target = target.removeprefix("file://")
    chosen = FORMATS[choose_format(target, to, half)]
    write = pkgutil.resolve_name(f"{__package__}.{chosen.writer}")
    options = {"half": half} if chosen.half else {}
    if chosen.folder:
        with output_folder(target, inputs=inputs, overwrite=overwrite) as folder:
            write(contents, folder, **options)
    else:
        compressing = _COMPRESSORS.get(PurePath(target).suffix.lower(), nullcontext)
        with output_file(target, inputs=inputs, overwrite=overwrite) as raw, compressing(raw) as stream:
            if inspect.isgeneratorfunction(write):
                stream.writelines(write(contents))
            else:
                write(contents, stream, **options)


def choose_format(target: str, to: str | None, half: bool) -> str:
    """The format that is named, or that the target's ending asks for. Raises if it cannot go there."""
    name, choices = PurePath(target.lower()), ", ".join(FORMATS)
    compressed = name.suffix in _COMPRESSORS
    if to is None:
        suffix = ".txt" if target == STANDARD_OUTPUT else PurePath(name.stem if compressed else name).suffix
        to = next((each for each in FORMATS if suffix in FORMATS[each].suffixes), None)
    if to is None:
        raise RsvError(f"the name {remote.redact(target)} tells no format: give --to, one of {choices}")
    if not (chosen := FORMATS.get(to)):
        raise RsvError(f"--to must be one of {choices}, not {to!r}")
    if compressed and (chosen.folder or not chosen.compressible):
        raise RsvError(f"no program reads {to} inside {name.suffix}: leave that ending out")
    if chosen.folder and (target == STANDARD_OUTPUT or remote.is_url(target)):
        raise RsvError(f"--to {to} writes a folder of several files: name a local folder")
    if target == STANDARD_OUTPUT and not chosen.text and sys.stdout.isatty():
        raise RsvError(f"{to} is not text: name a file, or redirect the output")
    if half and not chosen.half:
        others = ", ".join(each for each in FORMATS if FORMATS[each].half)
        raise RsvError(f"{to} has no half precision: --half is for {others}")
    return to
