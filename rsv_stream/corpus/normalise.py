"""The form in which a token is counted. The kernels of `tokens/forms.py` give exactly the same.

`respell` gives one spelling to what prose writes in several ways, before the text is split. `Spelling` then
folds case and numbers.
"""

import functools
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

GERSHAYIM = "״"  # holds a Hebrew acronym together while it is split; the token gets `"`

_APOSTROPHES = "’‘＇׳"
_LIGATURES = "Ĳĳ\ufb00-\ufdfb\ufe70-\ufefc"  # with the joined and positional letters of Hebrew and Arabic
_STRESS = "\u0300\u0301\u030f\u0311"
_VOWELS = "аеёиоуыэюяіїєъАЕЁИОУЫЭЮЯІЇЄЪ"
_WITH_GRAVE = {"ѐ": "е", "ѝ": "и", "Ѐ": "Е", "Ѝ": "И"}
_HEBREW = "[א-ת]"
_OLD_LETTERS = {"ſ": "s", "ẛ": "ṡ", "ꝛ": "r", "Ꝛ": "R"}  # the long s and the round r of early print

# Every change needs one of these characters, or `"` before a Hebrew letter.
CANDIDATE = re.compile(
    rf"[{_APOSTROPHES}{_LIGATURES}{_STRESS}{''.join(_WITH_GRAVE | _OLD_LETTERS)}ʼ´٫٬]|[^\D0-9]"
)

_SINGLE = re.compile(rf"[{_APOSTROPHES}{_LIGATURES}]|[^\D0-9]")
_INNER_APOSTROPHE = re.compile(r"[ʼ´](?<=[\w\u0300-\u036f].)(?=\w)")
_SEPARATOR = re.compile(r"[٫٬](?<=[0-9].)(?=[0-9])")
# In Bulgarian and Macedonian the grave tells three words from others: ѝ, сѐ and нѐ.
_STRESSED = re.compile(
    rf"(?<![\w\u0300-\u036f])(?i:(ѝ|и\u0300|[сн](?:ѐ|е\u0300)))(?![\w\u0300-\u036f])"
    rf"|([{_VOWELS}{''.join(_WITH_GRAVE)}]\u0308?)[{_STRESS}]+|([{''.join(_WITH_GRAVE)}])"
)
# After nothing but prefixes (and, the, in, to ...) and before a whole word, the mark opens a quotation.
_PREFIXES = "ו?(?:[בהלמכש]|[שמ]ה|כש|ש[בל])?"
_QUOTE_IN_WORD = re.compile(
    rf'(?<!{_HEBREW})({_PREFIXES}"{_HEBREW}(?:{_HEBREW}{{2}}|{_HEBREW}?(?="{_HEBREW})))'
    rf'|(?<=[\u05b0-\u05ea])"(?={_HEBREW})'
)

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


def respell(text: str, token_rules: int) -> str:
    """Straight apostrophes, ASCII digits, and no ligatures, stress marks or long s. Blanks stay."""
    if token_rules >= 3:
        for old, modern in _OLD_LETTERS.items():
            text = text.replace(old, modern)
    text = _SINGLE.sub(lambda match: _plain(match[0]), text)
    text = _INNER_APOSTROPHE.sub("'", text)
    text = _SEPARATOR.sub(lambda match: "." if match[0] == "٫" else ",", text)
    if any(mark in text for mark in (*_STRESS, *_WITH_GRAVE)):
        text = _STRESSED.sub(_unstressed, text)
    if '"' in text:
        text = _QUOTE_IN_WORD.sub(lambda match: match[1] or GERSHAYIM, text)
    return text


@functools.cache
def _plain(character: str) -> str:
    if character in _APOSTROPHES:
        return "'"
    if character.isdecimal():
        return str(int(character))
    letters = unicodedata.normalize("NFKC", character)
    return character if " " in letters else letters  # a few Arabic signs stand for whole phrases


def _unstressed(match: re.Match[str]) -> str:
    vowel = match[2] or match[3]
    return match[1] or _WITH_GRAVE.get(vowel[0], vowel[0]) + vowel[1:]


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
