"""The form in which a token is counted. The compiled encoder gives exactly this."""

import re
import unicodedata
from functools import partial

NUMBER = "<num>"

_NUMERAL = re.compile(r"[+-]?[0-9]+(?:[.,:/][0-9]+)*")
_BLANK = re.compile(r"\s", re.ASCII)
_SHORT = 256  # characters
_MANY_MARKS = re.compile(rb"[^\0]{32,}")
_nfc = partial(unicodedata.normalize, "NFC")


def normalise(token: str, lowercase: bool, fold_numbers: bool) -> str:
    if fold_numbers and _NUMERAL.fullmatch(token):
        return NUMBER
    return compose(_BLANK.sub("_", token.lower() if lowercase else token))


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
