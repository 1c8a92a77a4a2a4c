"""The settings that say which of the stored text counts. They are recorded as part of the method."""

import os
from dataclasses import dataclass
from typing import Any, TypedDict

from rsv_stream.settings.fields import FRACTION, setting, switch


def _conditions(value: Any) -> tuple[str, ...] | None:
    texts = [value] if isinstance(value, str) else value
    if not isinstance(texts, list | tuple) or not all(isinstance(text, str) for text in texts):
        raise ValueError("a condition such as 'year>=1945', or a list of them")
    return None if list(texts) in ([], ["none"]) else tuple(texts)


def _phrases(value: Any) -> str | None:
    if not isinstance(value, str | os.PathLike) or not value:
        raise ValueError("auto, none, or a file with a phrase on each line")
    return None if value == "none" else str(value)


def _words(value: Any) -> tuple[str, ...]:
    words = value.replace(",", " ").split() if isinstance(value, str) else value
    if not isinstance(words, list | tuple | set | frozenset) or not all(isinstance(w, str) for w in words):
        raise ValueError("words with commas between them, or none")
    return () if value == "none" else tuple(sorted(set(words)))


@dataclass(frozen=True, kw_only=True)
class ViewSettings:
    # fmt: off
    where: tuple[str, ...] | None = setting(None, _conditions, "CONDITION",
        "count only documents such as 'year>=1945', party=Whig,Democratic or 'file=1990-*'; all must hold",
        group="method", repeated=True)
    dedupe: bool = setting(False, switch, "",
        "count a sentence of eight tokens or more only once", group="method")
    phrases: str | None = setting(None, _phrases, "auto|FILE",
        "join terms such as new york into one word: those that the counts show, or those in a file",
        group="method")
    phrase_threshold: float = setting(0.5, FRACTION, "SCORE",
        "the normalised PMI that a phrase must pass", group="method")
    connectors: tuple[str, ...] | None = setting(None, _words, "WORD,...",
        "words that may stand only inside a phrase (default: English function words, such as of)",
        group="method")
    # fmt: on


class ViewKeywords(TypedDict, total=False):
    """The same names, for editors and type checkers."""

    where: str | list[str] | tuple[str, ...] | None
    dedupe: bool
    phrases: str | os.PathLike[str] | None
    phrase_threshold: float
    connectors: str | list[str] | tuple[str, ...] | None
