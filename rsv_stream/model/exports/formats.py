"""The table of export formats, and the one function that writes any of them."""

import bz2
import lzma
import sys
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import PurePath
from typing import IO, Any

from isal import igzip

from rsv_stream.errors import RsvError
from rsv_stream.io import remote
from rsv_stream.io.outputs import STANDARD_OUTPUT, output_file, output_folder
from rsv_stream.model.exports import tables
from rsv_stream.model.exports.contents import Contents
from rsv_stream.model.exports.fasttext import fasttext
from rsv_stream.model.exports.model2vec import save_model2vec
from rsv_stream.model.exports.spacy import save_spacy

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


@dataclass(frozen=True)
class Format:
    write: Callable[..., None]  # takes the contents, then a stream or a folder, then `half` if it has that
    suffixes: tuple[str, ...] = ()  # the endings for which it is the default
    folder: bool = False
    text: bool = False  # it may go to a terminal
    half: bool = False  # it can hold float16
    compressible: bool = True  # its readers take it compressed


def _streamed(pieces: Callable[[Contents], Iterable[bytes]]) -> Callable[[Contents, IO[bytes]], None]:
    return lambda contents, stream: stream.writelines(pieces(contents))


FORMATS = {
    "word2vec": Format(_streamed(tables.word2vec), (".txt", ".vec"), text=True),
    "word2vec-binary": Format(_streamed(tables.word2vec_binary), (".bin",)),
    "glove": Format(_streamed(tables.glove), text=True),
    "fasttext": Format(_streamed(fasttext)),
    "spacy": Format(save_spacy, folder=True),
    "model2vec": Format(save_model2vec, folder=True, half=True),
    "npz": Format(tables.write_npz, (".npz",), half=True, compressible=False),
    "parquet": Format(tables.write_parquet, (".parquet",), half=True, compressible=False),
    "projector": Format(tables.save_projector, folder=True),
    "vocab": Format(_streamed(tables.vocab), text=True),
    "counts": Format(_streamed(tables.counts), text=True),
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
    contents: Contents, target: str, to: str | None, half: bool, inputs: list[str], overwrite: bool
) -> None:
    target = target.removeprefix("file://")
    chosen = FORMATS[choose_format(target, to, half)]
    options = {"half": half} if chosen.half else {}
    if chosen.folder:
        with output_folder(target, inputs=inputs, overwrite=overwrite) as folder:
            chosen.write(contents, folder, **options)
    else:
        compressing = _COMPRESSORS.get(PurePath(target).suffix.lower(), nullcontext)
        with output_file(target, inputs=inputs, overwrite=overwrite) as raw, compressing(raw) as stream:
            chosen.write(contents, stream, **options)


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
