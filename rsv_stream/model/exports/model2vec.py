"""A static embedding for model2vec and sentence-transformers.

Both average a row for each token and scale the result to length 1, so the rows are the terms of `encode`.
"""

import json
import string
from pathlib import Path

import numpy as np

from rsv_stream.model.exports.contents import Contents, numerals
from rsv_stream.model.exports.tables import in_precision
from rsv_stream.sparse import Array


def save_model2vec(contents: Contents, folder: Path, half: bool) -> None:
    # These load Numba.
    from rsv_stream.model.exports.static_tokeniser import CONTINUED, UNKNOWN, static_tokeniser
    from rsv_stream.model.terms import Terms

    words = list(dict.fromkeys([*contents.words, *(numerals() if contents.spelling.fold_numbers else ())]))
    # These add nothing, so an unseen word counts as the longest known word that it begins with.
    # Digits are not among them, since the beginning of a number says nothing about it.
    letters = {letter for letter in "".join(words) + string.ascii_letters if letter.isalpha()}
    fillers = sorted({UNKNOWN, *(CONTINUED + letter for letter in letters)}.difference(words))
    phrases = contents.spaced_phrases()
    tokenizer = static_tokeniser(contents, [*words, *phrases, *fillers], phrases)
    terms = Terms(contents).of_words([*words, *phrases.values()])
    terms = in_precision(np.pad(terms, [(0, len(fillers)), (0, 0)]), half)
    _save_embeddings(terms, folder / "model.safetensors")
    config = {
        "model_type": "model2vec",
        "architectures": ["StaticModel"],
        "hidden_dim": contents.dim,
        "embedding_dtype": np.dtype(terms.dtype).name,
        "normalize": True,
        "max_length": None,
    }
    modules = [
        {"idx": 0, "name": "0", "path": ".", "type": "sentence_transformers.models.StaticEmbedding"},
        {"idx": 1, "name": "1", "path": "1_Normalize", "type": "sentence_transformers.models.Normalize"},
    ]
    for name, content in {"config": config, "modules": modules, "tokenizer": tokenizer}.items():
        (folder / f"{name}.json").write_text(json.dumps(content, ensure_ascii=False), "utf-8")


def _save_embeddings(terms: Array, path: Path) -> None:
    """A safetensors file is the length of a JSON header, that header, and the values."""
    entry = {"dtype": f"F{8 * terms.itemsize}", "shape": terms.shape, "data_offsets": [0, terms.nbytes]}
    header = json.dumps({"embeddings": entry}).encode()
    header += b" " * (-len(header) % 8)
    with path.open("wb") as file:
        file.writelines([len(header).to_bytes(8, "little"), header, terms.data])
