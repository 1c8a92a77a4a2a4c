"""What there is to export."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from rsv_stream.corpus.normalise import Spelling
from rsv_stream.sparse import Array, Rows
from rsv_stream.store.phrases import PhraseList
from rsv_stream.store.words import unpack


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
    inputs: Callable[[], list[str]]  # the files that the vectors were made from
    frequencies: Array | None = None
    counts: Callable[[], CountBlocks] | None = None
    ngrams: Callable[[], tuple[Array, Array]] | None = None  # their rising hashes, and their vectors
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
