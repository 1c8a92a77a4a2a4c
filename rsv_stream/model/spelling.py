"""What to say about a word that has no vector."""

import difflib
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rsv_stream.errors import RsvError

_SHORTLIST = 500
_LONGEST = 100  # characters; difflib takes quadratic time


class UnknownWordError(RsvError, KeyError):
    """Close spellings are sought only when the message is read, so catching this costs nothing."""

    def __init__(self, word: str, form: str, words: Sequence[str]) -> None:
        super().__init__(word)
        self.word, self._form, self._words = word, form, words

    @cached_property
    def suggestions(self) -> list[str]:
        return close_spellings(self._form, self._words)

    def __str__(self) -> str:
        close = ", ".join(map(repr, self.suggestions))
        return f"{self.word!r} is not in the vocabulary" + (f": did you mean {close}?" if close else "")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.word, self._form, self.suggestions)


def close_spellings(word: str, words: Sequence[str], most: int = 3) -> list[str]:
    """The likest of `words`, earlier ones first among equals. Only a shortlist goes through difflib."""
    if not words or not 0 < len(word) <= _LONGEST:
        return []
    (letters, lengths), (own_letters, own_length) = _outlines(words), _outlines([word])
    distances = np.bitwise_count(letters ^ own_letters) + np.abs(lengths - own_length)
    shortlist = np.argsort(np.minimum(distances, 255).astype(np.uint8), kind="stable")[:_SHORTLIST]
    likeness = {
        int(row): difflib.SequenceMatcher(None, word.lower(), words[row][:_LONGEST].lower()).ratio()
        for row in shortlist
    }
    best = sorted(likeness, key=lambda row: (-likeness[row], row))[:most]
    return [words[row] for row in best if likeness[row] >= 0.6]


def _outlines(words: Sequence[str]) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    """Each word's set of characters, hashed to 32 bits that ignore ASCII case, and its length."""
    sizes = np.fromiter(map(len, words), np.int64, len(words)) + 1
    text = np.frombuffer(("\0".join(words) + "\0").encode("utf-32-le", "surrogatepass"), np.uint32)
    return np.bitwise_or.reduceat(np.uint32(1) << (text & 31), np.cumsum(sizes) - sizes), sizes
