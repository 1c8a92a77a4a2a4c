"""The settings that say how text becomes tokens. A run has the same ones for all its text."""

import re
from dataclasses import dataclass
from typing import Any, TypedDict

from rsv_stream.settings.fields import setting, some_text, switch, whole


def language_code(value: Any) -> str:
    """The language alone, in its shortest code: `de-AT` and `deu` give `de`."""
    from rsv_stream.locales import known_language  # ICU is loaded only when a language is named

    if isinstance(value, str) and re.fullmatch(r"[\w-]+", value) and (code := known_language(value)):
        return code
    raise ValueError("the ISO 639 code of a language that ICU knows, such as de, tr, zh, ja or th")


@dataclass(frozen=True, kw_only=True)
class TokenSettings:
    # fmt: off
    lowercase: bool = setting(True, switch, "", "put tokens in lower case")
    fold_numbers: bool = setting(True, switch, "", "replace every number with <num>")
    split: str = setting("words", ("words", "spaces"), "",
        "find the words and sentences of prose, or split only at white space and line ends")
    tokenizer: str | None = setting(None, some_text, "MODULE:FUNCTION", "another tokeniser")
    language: str | None = setting(None, language_code, "CODE",
        "the text's language, for abbreviations, ordinals, case, and words written without spaces")
    token_rules: int = setting(3, whole(1, 3), "N",
        "the version of the rules that make tokens; release 0.2.0 had 1, and 0.3.0 had 2", before=1)
    # fmt: on


class TokenKeywords(TypedDict, total=False):
    """The same names, for editors and type checkers."""

    lowercase: bool
    fold_numbers: bool
    split: str
    tokenizer: str | None
    language: str | None
    token_rules: int
