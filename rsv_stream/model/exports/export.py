"""Joins a format, a compression and a target."""

import sys

from rsv_stream.errors import RsvError
from rsv_stream.model.exports import arrays, text
from rsv_stream.model.exports.compression import compressing
from rsv_stream.model.exports.contents import Contents
from rsv_stream.model.exports.formats import STANDARD_OUTPUT, choose_format, compression_of
from rsv_stream.model.exports.targets import whole_file, write_folder

_CONTAINERS = {"npz": arrays.write_npz, "parquet": arrays.write_parquet}
_STREAMS = {
    "word2vec": text.word2vec,
    "word2vec-binary": text.word2vec_binary,
    "glove": text.glove,
    "vocab": text.vocab,
    "counts": text.counts,
}


def export(contents: Contents, target: str, to: str | None) -> None:
    target = target.removeprefix("file://")
    to = choose_format(target, to)
    if to == "projector":
        write_folder(target, text.projector_files(contents))
        return
    if target == STANDARD_OUTPUT and to in ("word2vec-binary", *_CONTAINERS) and sys.stdout.isatty():
        raise RsvError(f"{to} is not text: name a file, or redirect the output")
    with whole_file(target) as raw, compressing(raw, compression_of(target)) as stream:
        if to in _CONTAINERS:
            _CONTAINERS[to](contents, stream)
        else:
            stream.writelines(_STREAMS[to](contents))
