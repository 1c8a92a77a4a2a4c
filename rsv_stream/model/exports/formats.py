"""The formats' names, and which one a file's name asks for."""

from pathlib import PurePath

from rsv_stream import remote
from rsv_stream.errors import RsvError
from rsv_stream.outputs import STANDARD_OUTPUT

FORMATS = (
    *("word2vec", "word2vec-binary", "glove", "fasttext", "spacy", "model2vec"),
    *("npz", "parquet", "projector", "vocab", "counts"),
)
FOLDERS = ("spacy", "model2vec", "projector")
WITH_HALF_PRECISION = ("npz", "parquet", "model2vec")
COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")

_BY_SUFFIX = {
    ".txt": "word2vec",
    ".vec": "word2vec",
    ".bin": "word2vec-binary",
    ".npz": "npz",
    ".parquet": "parquet",
}


def compression_of(target: str) -> str | None:
    suffix = PurePath(target).suffix.lower()
    return suffix if suffix in COMPRESSIONS else None


def choose_format(target: str, to: str | None, half: bool = False) -> str:
    choices = ", ".join(FORMATS)
    if to is None:
        name = PurePath(PurePath(target).stem if compression_of(target) else target)
        to = "word2vec" if target == STANDARD_OUTPUT else _BY_SUFFIX.get(name.suffix.lower())
    if to is None:
        raise RsvError(f"the name {remote.redact(target)} tells no format: give --to, one of {choices}")
    if to not in FORMATS:
        raise RsvError(f"--to must be one of {choices}, not {to!r}")
    if to in ("npz", "parquet", *FOLDERS) and compression_of(target):
        raise RsvError(f"no program reads {to} inside {compression_of(target)}: leave that ending out")
    if to in FOLDERS and (target == STANDARD_OUTPUT or remote.is_url(target)):
        raise RsvError(f"--to {to} writes a folder of several files: name a local folder")
    if half and to not in WITH_HALF_PRECISION:
        raise RsvError(f"{to} has no half precision: --half is for {', '.join(WITH_HALF_PRECISION)}")
    return to
