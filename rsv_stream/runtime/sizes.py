"""How large a job is, as far as that is known or guessed, and what a stage costs at that size."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from rsv_stream.method.contexts import Contexts
from rsv_stream.runtime.memory import TASKS_AT_START, USUAL_WORDS
from rsv_stream.settings import Settings

_ENTRIES, _ENTRIES_GROWTH = 3.7, 0.8  # fitted to English Wikipedia


@dataclass(frozen=True)
class Sizes:
    tokens: int
    contexts: Contexts
    selected: int  # contexts
    count_tokens: int  # of the longest counting task
    entries: list[int]  # non-zero counts in each block

    @classmethod
    def of(cls, settings: Settings, tokens: int, words: int, count_tokens: int, entries: list[int]) -> Self:
        contexts = Contexts.of(settings.group("method"), words)
        return cls(tokens, contexts, min(int(settings.contexts), contexts.size), count_tokens, entries)

    @classmethod
    def guessed(cls, settings: Settings, tokens: int = 0, words: int = USUAL_WORDS) -> Self:
        """Before the vocabulary is known: every task is taken to be as large as the limits allow."""
        settings = replace(settings, **settings.grown(tokens))  # type: ignore[arg-type]
        limits, words = settings.limits, min(words, settings.max_words or words)
        entries = distinct_pairs(tokens * Contexts.of(settings.group("method"), words).per_token)
        blocks = max(TASKS_AT_START, int(entries / limits.block_entries + words / limits.block_words))
        return cls.of(settings, tokens, words, limits.count_tokens, [limits.block_entries] * blocks)

    @property
    def words(self) -> int:
        return self.contexts.words

    @property
    def blocks(self) -> int:
        return len(self.entries)

    @property
    def pairs(self) -> int:
        return self.tokens * self.contexts.per_token

    @property
    def nonzeros(self) -> float:
        return distinct_pairs(self.pairs)


def distinct_pairs(pairs: float) -> float:
    return float(_ENTRIES * pairs**_ENTRIES_GROWTH)


class Cost(NamedTuple):
    """For `--dry-run`. The stages' figures are fitted to English Wikipedia."""

    seconds: float = 0  # on one core
    stored: float = 0  # bytes of the stage's part
    transient: float = 0  # further bytes, which are gone when the stage ends
