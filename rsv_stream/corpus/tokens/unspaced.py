"""Spaces between the words of Chinese, Japanese, Thai, Lao, Khmer and Burmese."""

import dataclasses
import re

from rsv_stream.corpus.batches import Text, rewritten
from rsv_stream.locales import words_of

_HAN_AND_KANA = (
    "\u3005-\u3007\u3041-\u309f\u30a1-\u30fa\u30fc-\u30ff\u31f0-\u31ff\u3400-\u4dbf\u4e00-\u9fff"
    "\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"
)
_SOUTHEAST_ASIAN = "\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ece\u0edc-\u0edf\u1000-\u103f\u1780-\u17d3"
_VARIATIONS = "\ufe00-\ufe0f\U000e0100-\U000e01ef"
UNSPACED_LETTER = f"[{_HAN_AND_KANA}{_SOUTHEAST_ASIAN}]"
# Thai abbreviates with stops (พ.ศ.) and ends no sentence with one, so they stay in the run.
_RUN = re.compile(
    f"([{_HAN_AND_KANA}][{_HAN_AND_KANA}{_VARIATIONS}]*|[{_SOUTHEAST_ASIAN}][{_SOUTHEAST_ASIAN}.]*)"
)


def with_spaces(batch: Text, language: str) -> Text:
    """A space on each side of every such word. No run crosses a blank, so cuts change nothing."""
    data, documents = rewritten(batch.data, batch.documents, lambda text: _spaced(text, language))
    following = _spaced(batch.following, language)
    return dataclasses.replace(batch, data=data, following=following, documents=documents)


def _spaced(text: bytes, language: str) -> bytes:
    parts = _RUN.split(text.decode(errors="ignore"))  # `following` may end inside a character
    if len(parts) > 1:
        parts[1::2] = " ".join(words_of("\n".join(parts[1::2]), language)).replace(" .", ".").split("\n")
    return " ".join(parts).encode()
