"""A model's phrases, as they are stored."""

from dataclasses import dataclass, field
from functools import partial
from typing import Self

import numpy as np

from rsv_stream.sparse import Array
from rsv_stream.store.run import Run

_no_text = partial(np.empty, 0, np.uint8)


@dataclass(frozen=True, eq=False)
class PhraseList:
    """A row for each phrase; several may have the same word. `words` and `parts` are made by `pack`."""

    words: Array = field(default_factory=_no_text)  # such as `new_york`
    parts: Array = field(default_factory=_no_text)  # the tokens that are joined, such as `new york`
    scores: Array = field(default_factory=partial(np.empty, 0))  # NaN where the user gave the list

    @classmethod
    def read(cls, run: Run, part: str | None) -> Self:
        """Empty without a part."""
        return cls(*(run.read(f"{part}/{name}") for name in ("words", "parts", "scores"))) if part else cls()

    def write(self, run: Run, part: str) -> None:
        run.write_arrays(part, vars(self))

    def extended(self, word: Array, parts: Array) -> "PhraseList":
        """With one more phrase."""
        return PhraseList(np.r_[self.words, word], np.r_[self.parts, parts], np.r_[self.scores, np.nan])

    def __len__(self) -> int:
        return len(self.scores)
