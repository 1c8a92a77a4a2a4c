"""Joins a format, a compression and a target."""

import sys

from rsv_stream.errors import RsvError
from rsv_stream.model.exports import arrays, text
from rsv_stream.model.exports.compression import compressing
from rsv_stream.model.exports.contents import Contents
from rsv_stream.model.exports.fasttext import fasttext
from rsv_stream.model.exports.formats import STANDARD_OUTPUT, choose_format, compression_of
from rsv_stream.model.exports.model2vec import save_model2vec
from rsv_stream.model.exports.spacy import save_spacy
from rsv_stream.outputs import output_file, output_folder

_CONTAINERS = {"npz": arrays.write_npz, "parquet": arrays.write_parquet}
_STREAMS = {
    "word2vec": text.word2vec,
    "word2vec-binary": text.word2vec_binary,
    "glove": text.glove,
    "fasttext": fasttext,
    "vocab": text.vocab,
    "counts": text.counts,
}


def export(contents: Contents, target: str, to: str | None, half: bool, overwrite: bool) -> None:
    target = target.removeprefix("file://")
    to = choose_format(target, to, half)
    if to in ("projector", "spacy", "model2vec"):
        with output_folder(target, inputs=contents.inputs(), overwrite=overwrite) as folder:
            if to == "spacy":
                save_spacy(contents, folder)
            elif to == "model2vec":
                save_model2vec(contents, half, folder)
            else:
                for name, pieces in text.projector_files(contents).items():
                    with (folder / name).open("wb") as file:
                        file.writelines(pieces)
        return
    if (
        target == STANDARD_OUTPUT
        and to in ("word2vec-binary", "fasttext", *_CONTAINERS)
        and sys.stdout.isatty()
    ):
        raise RsvError(f"{to} is not text: name a file, or redirect the output")
    with (
        output_file(target, inputs=contents.inputs(), overwrite=overwrite) as raw,
        compressing(raw, compression_of(target)) as stream,
    ):
        if to in _CONTAINERS:
            _CONTAINERS[to](contents, stream, half)
        else:
            stream.writelines(_STREAMS[to](contents))
