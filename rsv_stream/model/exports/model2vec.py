"""A static embedding for model2vec and sentence-transformers.

Both average a row for each token and scale the result to length 1, so the rows are the terms of `encode`.
The tokeniser has the rules of corpus/tokens/rules.py as Oniguruma patterns.
"""

import json
import re
import string
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from rsv_stream.corpus.tokens import rules
from rsv_stream.model.exports.contents import Contents, numerals
from rsv_stream.model.exports.tables import in_precision
from rsv_stream.model.terms import Terms
from rsv_stream.sparse import Array

_UNKNOWN = "[UNK]"
_CONTINUED = "##"  # before a piece that does not begin a word

_ALNUM = r"[\p{L}\p{M}\p{Nd}\u200c\u200d]"
_END = f"(?!{_ALNUM})"
_OPENING = r"""(?<![^\s"'`(\[{\p{Pi}])"""
_NUMBER = r"[0-9]+(?:[.,:/][0-9]+)*"


def save_model2vec(contents: Contents, folder: Path, half: bool) -> None:
    words = list(dict.fromkeys([*contents.words, *(numerals() if contents.spelling.fold_numbers else ())]))
    # These add nothing, so an unseen word counts as the longest known word that it begins with.
    # Digits are not among them, since the beginning of a number says nothing about it.
    letters = {letter for letter in "".join(words) + string.ascii_letters if letter.isalpha()}
    fillers = sorted({_UNKNOWN, *(_CONTINUED + letter for letter in letters)}.difference(words))
    phrases = contents.spaced_phrases()
    tokenizer = _static_tokeniser(contents, [*words, *phrases, *fillers], phrases)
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


def _static_tokeniser(contents: Contents, tokens: list[str], phrases: Iterable[str]) -> dict[str, Any]:
    """The content of tokenizer.json. `phrases` are the tokens that have spaces between their parts.

    It is written here in format 1.0, since the newest `tokenizers` writes one that model2vec cannot read.
    """
    ids = {token: number for number, token in enumerate(tokens)}
    matching = {"single_word": True, "normalized": True, "lstrip": False, "rstrip": False, "special": False}
    split = {"type": "Split", "pattern": {"Regex": _token_pattern()}, "behavior": "Removed", "invert": True}
    return {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": [{"id": ids[parts], "content": parts, **matching} for parts in phrases],
        "normalizer": {"type": "Sequence", "normalizers": _normalisers(contents)},
        "pre_tokenizer": {"type": "WhitespaceSplit"} if contents.tokenised else split,
        "post_processor": None,
        "decoder": None,
        "model": {
            "type": "WordPiece",
            "unk_token": _UNKNOWN,
            "continuing_subword_prefix": _CONTINUED,
            "max_input_chars_per_word": 100,
            "vocab": ids,
        },
    }


def _normalisers(contents: Contents) -> list[dict[str, Any]]:
    spelling = contents.spelling
    replaced: list[tuple[str, str]] = []
    if not contents.tokenised:
        replaced += [("[’‘]", "'")] * spelling.respells
        # Text is split after it is put in lower case, so the stops that depend on case are set apart here.
        plain_word = rf"(?<![\w.&'])(?:{_any(rules.IF_CAPITAL)}|[\p{{Ll}}&&[^cv]])"
        replaced += [(r"\.(?=\p{Lu}\p{Ll})", ". "), (rf"{plain_word}\K\.{_END}", " .")]
    if spelling.has_dotless_i:
        replaced += [("I", "ı"), ("İ", "i")]
    elif spelling.lowercase and spelling.respells:
        replaced += [("İ", "i")]
    replaced += [(r"[^\S\n]+", " ")]  # a phrase is listed with single spaces
    steps = [{"type": "Replace", "pattern": {"Regex": old}, "content": new} for old, new in replaced]
    return [{"type": "NFC"}, *steps, *[{"type": "Lowercase"}] * spelling.lowercase]


def _token_pattern() -> str:
    """The first alternative that matches gives the token. What matches none is white space."""
    clitic = _any(rules.CLITIC) + _END
    fused = [
        f"{word[:-second]}(?={word[-second:]}{_END})"
        for role, second in ((rules.FUSED_2, 2), (rules.FUSED_3, 3))
        for word in rules.words_with(role)
    ]
    abbreviation = rf"{_any(rules.ABBREVIATION | rules.IF_CAPITAL)}|(?:\p{{L}}{{1,2}}\.)+\p{{L}}{{1,2}}"
    inside_word = rf"(?!{clitic})[_&'@.·]|(?<=[0-9])[,:/](?=[0-9])"
    alternatives = [
        rf"{_ALNUM}+://\S*[\w/]",
        rf"{_OPENING}(?:[-+.]{_NUMBER}|[@#]\p{{L}}{_ALNUM}*)",
        rf"{clitic}|\p{{L}}+(?=n't{_END})",
        rf"{_any(rules.ELISION)}(?=\p{{L}})(?!(?:s|m|d|ll|re|ve){_END})",
        *fused,
        rf"{_NUMBER}(?={_any(rules.UNIT)}{_END})",
        rf"[0-9]{{3}}(?:-[0-9]{{3}})?-[0-9]{{4}}{_END}",  # a telephone number
        rf"(?:{abbreviation}|[\p{{Lu}}\p{{Ll}}])\.(?!\.){_END}",
        rf"(?:{_any(rules.PREFIX)}-)*{_ALNUM}+(?:(?:{inside_word}){_ALNUM}+)*",
        _any(rules.PLACEHOLDER),
        r"[.!?]+|([-=*_~+#<>'`$^/])\1*|\S",
    ]
    return "(?i)" + "|".join(alternatives)


def _any(roles: int) -> str:
    return "(?:" + "|".join(map(re.escape, rules.words_with(roles))) + ")"
