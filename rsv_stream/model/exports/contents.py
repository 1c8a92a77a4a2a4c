"""What there is to export, and the other spellings that a program must be given for it."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from rsv_stream.corpus.normalise import NUMBER, Spelling
from rsv_stream.model.stored import Quantized
from rsv_stream.sparse import Array, Rows
from rsv_stream.store.parts import unpack
from rsv_stream.store.phrases import PhraseList

_INITIAL_I = re.compile(r"(?<![^\W\d_])i")


@dataclass(frozen=True)
class CountBlocks:
    blocks: Iterable[tuple[int, Rows]]  # each with the number of its first word
    unit: int
    contexts: int
    context_name: Callable[[int], str]


@dataclass(frozen=True)
class Contents:
    """Plain vectors have no frequencies and no counts. The large parts are read only when asked for."""

    words: list[str]
    dim: int
    unknown: Array
    chunks: Callable[[], Iterable[Array]]
    spelling: Spelling
    frequencies: Array | None = None
    counts: Callable[[], CountBlocks] | None = None
    ngrams: Callable[[], tuple[Array, Array | Quantized]] | None = None  # rising hashes, and vectors
    quantized: Quantized | None = None  # the vectors, if they are stored in 8 bits
    phrases: PhraseList = field(default_factory=PhraseList)
    tokenised: bool = False  # whether the corpus was split at blanks only

    def spaced_phrases(self) -> dict[str, str]:
        """Each phrase with spaces between its parts, and its word."""
        return dict(zip(unpack(self.phrases.parts), unpack(self.phrases.words), strict=True))

    def pieces(self) -> Iterator[tuple[slice, Array]]:
        """Each chunk of vectors, with its place in the vocabulary."""
        start = 0
        for chunk in self.chunks():
            yield slice(start, start + len(chunk)), chunk
            start += len(chunk)

    def other_spellings(self) -> dict[str, int]:
        """Strings outside the vocabulary, with the rows that the model would answer with. Rows rise.

        A model normalises its queries. Other programs need each spelling listed.
        """
        words = set(self.words)
        found: dict[str, int] = {}
        for row, word in enumerate(self.words):
            for spelling in numerals() if word == NUMBER else self.variants(word):
                if spelling not in words and self.spelling.of_word(spelling) == word:
                    found.setdefault(spelling, row)
        return found

    def variants(self, word: str) -> Iterator[str]:
        """The word with its usual capitals, and with either apostrophe."""
        dotted = "İ" if self.spelling.has_dotless_i else "i"  # Python's own capital of i is I
        for each in dict.fromkeys([word, word.replace("'", "’")]):
            yield each
            yield _INITIAL_I.sub(dotted, each).title()
            yield (dotted + each[1:] if each.startswith("i") else each).capitalize()
            yield each.replace("i", dotted).upper()


def numerals() -> Iterator[str]:
    """The numbers that are written most often."""
    yield from (f"{number:0{digits}}" for digits in range(1, 5) for number in range(10**digits))
    yield from (f"{number / 10:.1f}" for number in range(1000))
    yield from (f"{number / 100:.2f}" for number in range(1000))
    yield from (f"{number:,}" for number in [*range(1000, 10_000, 100), *range(10_000, 1_000_001, 1000)])
