"""The tokeniser of a model2vec export: the rules of `corpus/tokens/rules.py` as Oniguruma patterns."""

import re
from collections.abc import Iterable
from typing import Any

from rsv_stream.corpus.tokens import lexicon
from rsv_stream.model.exports.contents import Contents

UNKNOWN = "[UNK]"
CONTINUED = "##"  # before a piece that does not begin a word

_ALNUM = r"[\p{L}\p{M}\p{Nd}\u200c\u200d]"
_END = f"(?!{_ALNUM})"
_OPENING = r"""(?<![^\s"'`(\[{\p{Pi}])"""
_NUMBER = r"[0-9]+(?:[.,:/][0-9]+)*"


def static_tokeniser(contents: Contents, tokens: list[str], phrases: Iterable[str]) -> dict[str, Any]:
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
            "unk_token": UNKNOWN,
            "continuing_subword_prefix": CONTINUED,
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
        plain_word = rf"(?<![\w.&'])(?:{_any(lexicon.IF_CAPITAL)}|[\p{{Ll}}&&[^cv]])"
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
    clitic = _any(lexicon.CLITIC) + _END
    fused = [
        f"{word[:-second]}(?={word[-second:]}{_END})"
        for role, second in ((lexicon.FUSED_2, 2), (lexicon.FUSED_3, 3))
        for word in lexicon.words_with(role)
    ]
    abbreviation = rf"{_any(lexicon.ABBREVIATION | lexicon.IF_CAPITAL)}|(?:\p{{L}}{{1,2}}\.)+\p{{L}}{{1,2}}"
    inside_word = rf"(?!{clitic})[_&'@.·]|(?<=[0-9])[,:/](?=[0-9])"
    alternatives = [
        rf"{_ALNUM}+://\S*[\w/]",
        rf"{_OPENING}(?:[-+.]{_NUMBER}|[@#]\p{{L}}{_ALNUM}*)",
        rf"{clitic}|\p{{L}}+(?=n't{_END})",
        rf"{_any(lexicon.ELISION)}(?=\p{{L}})(?!(?:s|m|d|ll|re|ve){_END})",
        *fused,
        rf"{_NUMBER}(?={_any(lexicon.UNIT)}{_END})",
        rf"[0-9]{{3}}(?:-[0-9]{{3}})?-[0-9]{{4}}{_END}",  # a telephone number
        rf"(?:{abbreviation}|[\p{{Lu}}\p{{Ll}}])\.(?!\.){_END}",
        rf"(?:{_any(lexicon.PREFIX)}-)*{_ALNUM}+(?:(?:{inside_word}){_ALNUM}+)*",
        _any(lexicon.PLACEHOLDER),
        r"[.!?]+|([-=*_~+#<>'`$^/])\1*|\S",
    ]
    return "(?i)" + "|".join(alternatives)


def _any(roles: int) -> str:
    return "(?:" + "|".join(map(re.escape, lexicon.words_with(roles))) + ")"
