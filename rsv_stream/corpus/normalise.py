"""The form in which a token is counted. The compiled encoder gives exactly this."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from rsv_stream.corpus.respelling import GERSHAYIM, respell

NUMBER = "<num>"

_NUMERAL = re.compile(r"[+-]?[0-9]+(?:[.,:/][0-9]+)*")
_ORDINAL = re.compile(_NUMERAL.pattern + r"\.?")
_DOTLESS_CAPITAL = re.compile("I(?![\u0300-\u036f])")
_BLANK = re.compile(r"\s", re.ASCII)
_SHORT = 256  # characters
_MANY_MARKS = re.compile(rb"[^\0]{32,}")
_nfc = partial(unicodedata.normalize, "NFC")


@dataclass(frozen=True)
class Spelling:
    """The settings that decide a token's form."""

    lowercase: bool = True
    fold_numbers: bool = True
    token_rules: int = 3
    language: str | None = None

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Self:
        """From a record of settings. One that names no token rules is from version 0.2.0."""
        rules, language = settings.get("token_rules", 1), settings.get("language")
        return cls(settings["lowercase"], settings["fold_numbers"], rules, language)

    @property
    def respells(self) -> bool:
        return self.token_rules >= 2

    @property
    def has_dotless_i(self) -> bool:
        return self.lowercase and self.language in ("tr", "az")

    def of_token(self, token: str) -> str:
        """The form of a token that came tokenised."""
        if self.fold_numbers and _NUMERAL.fullmatch(token):
            return NUMBER
        return self.letters(_BLANK.sub("_", token))

    def of_word(self, word: str) -> str:
        """The form of a token of prose."""
        if self.respells and not word.isascii():
            word = respell(word, self.token_rules).replace(GERSHAYIM, '"')
        if self.language and self.fold_numbers and _ORDINAL.fullmatch(word):
            return NUMBER
        return self.of_token(word)

    def letters(self, text: str) -> str:
        """Case and composition, for any number of lines."""
        if self.lowercase:
            text = (with_dotless_i(text) if self.has_dotless_i else text).lower()
            if (self.respells or self.has_dotless_i) and "\u0307" in text:
                text = text.replace("i\u0307", "i")  # İ leaves its dot behind
        return compose(text)


def with_dotless_i(text: str) -> str:
    """Turkish I in lower case. No other letter's case depends on the language."""
    return _DOTLESS_CAPITAL.sub("ı", text)


def compose(text: str) -> str:
    """Unicode NFC. Line by line, because a line that is plainly composed already costs next to nothing."""
    lines = text.split("\n")
    if max(map(len, lines)) > _SHORT:
        lines = [line if len(line) <= _SHORT else _with_marks_in_order(line) for line in lines]
    return "\n".join(map(_nfc, lines))


def _with_marks_in_order(line: str) -> str:
    """An equivalent line whose long runs of marks are sorted: `unicodedata` takes quadratic time on them."""
    if unicodedata.is_normalized("NFD", line):
        return line
    parts = [unicodedata.normalize("NFD", line[i : i + _SHORT]) for i in range(0, len(line), _SHORT)]
    characters = list("".join(parts))
    for run in _MANY_MARKS.finditer(bytes(map(unicodedata.combining, characters))):
        marks = slice(*run.span())
        characters[marks] = sorted(characters[marks], key=unicodedata.combining)
    return "".join(characters)
