"""One spelling for what prose writes in several ways. It comes before the text is split."""

import functools
import re
import unicodedata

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
