"""The context of a word's use, and the sentences that are most typical of a word.

This loads neither Numba nor Dask, so that `rsv examples` starts quickly.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from rsv_stream.messages import without_folders
from rsv_stream.method.finishing import to_length
from rsv_stream.model.description import ModelText, SegmentDocuments
from rsv_stream.model.model import Model, stored_model
from rsv_stream.sparse import Array
from rsv_stream.store.parts import unpack
from rsv_stream.studies.results import Example

_SAMPLE = 10_000  # uses of a word that are looked at, unless more are asked for
_REACH = 40  # tokens on each side that are shown of a long sentence
BOUNDARY = 0  # the type that ends a sentence


WINDOW = 5  # tokens on each side, within the sentence


_WORDS, _DIMENSIONS = 50_000, 100  # at most


_HALF_WEIGHT = 1e-3  # the share of the text at which a word counts half


@dataclass(frozen=True)
class ContextTable:
    """What each word adds to the context of a use."""

    words: list[str]  # the model's most frequent ones
    vectors: Array  # centred, whitened, and shorter for frequent words

    @classmethod
    def of(cls, model: Model) -> Self:
        vectors = to_length(stored_model(model).read("vectors", _WORDS), 1).astype(np.float64)
        shares = model.frequencies[:_WORDS] / model.frequencies.sum()
        weights = _HALF_WEIGHT / (_HALF_WEIGHT + shares)
        vectors -= np.average(vectors, axis=0, weights=shares * weights)
        vectors *= weights[:, None]
        variances, axes = np.linalg.eigh((vectors.T * shares) @ vectors)
        kept = np.flatnonzero(variances > 1e-9 * variances[-1])[-_DIMENSIONS:]
        whitened = vectors @ (axes[:, kept] / np.sqrt(variances[kept]))
        return cls(model.words[:_WORDS], whitened.astype(np.float32))


def is_word(token: str) -> bool:
    """Punctuation and numbers serve as contexts, but are neither tested nor listed as neighbours."""
    return token != "<num>" and any(map(str.isalpha, token))


class _Sample(NamedTuple):
    """Some uses of a word in one segment."""

    key: str
    places: Array
    contexts: Array
    weight: float  # how many uses each stands for
    documents: list[tuple[str, int, dict[str, Any]]]


def typical_sentences(
    text: ModelText, table: ContextTable, words: list[str], of_document: Array, top: int
) -> dict[tuple[str, int], list[Example]]:
    """For each word and each group that has it, `top` different sentences."""
    if not top:
        return {}
    rows = {word: row for row, word in enumerate(table.words)}
    vectors = np.vstack([table.vectors, np.zeros_like(table.vectors[:1])])
    shares = len(text.corpus.segments) * (int(of_document.max()) + 1)
    most = max(top, -(-_SAMPLE // shares))
    samples: dict[tuple[str, int], list[_Sample]] = defaultdict(list)
    for part in text.documents():
        groups = of_document[part.first : part.first + len(part.fields)]
        if (groups >= 0).any():
            for found, sample in _samples(text, part, words, groups, most, rows, vectors):
                samples[found].append(sample)
    return {found: _best(text, parts, top) for found, parts in samples.items()}


def _samples(
    text: ModelText,
    part: SegmentDocuments,
    words: list[str],
    groups: Array,
    most: int,
    rows: dict[str, int],
    vectors: Array,
) -> Iterator[tuple[tuple[str, int], _Sample]]:
    key = part.segment.key
    types, wanted = unpack(text.run.read(f"{key}/types")), set(words)
    present = {word: number for number, word in enumerate(types) if word in wanted}
    if not present:
        return
    tokens, context_of = text.run.read(f"{key}/tokens"), np.array([rows.get(each, -1) for each in types])
    for word, number in present.items():
        places = np.flatnonzero(tokens == number)
        documents = np.searchsorted(part.edges, places, "right") - 1
        for group in map(int, np.unique(groups[documents])):
            own = np.flatnonzero(groups[documents] == group)
            taken = own[np.linspace(0, len(own) - 1, min(most, len(own))).astype(int)]
            about = [(part.sources[at], part.first + int(at), part.fields[at]) for at in documents[taken]]
            if group >= 0:
                contexts = _contexts(tokens, places[taken], context_of, vectors)
                yield (word, group), _Sample(key, places[taken], contexts, len(own) / len(taken), about)


def _contexts(tokens: Array, places: Array, context_of: Array, vectors: Array) -> Array:
    sums = np.zeros((len(places), vectors.shape[1]), np.float32)
    for step in (-1, 1):
        inside = np.ones(len(places), bool)
        for distance in range(1, WINDOW + 1):
            near = places + step * distance
            types = tokens.take(near, mode="clip")
            inside &= (near >= 0) & (near < len(tokens)) & (types != BOUNDARY)
            sums += vectors[np.where(inside, context_of[types], -1)]
    return to_length(sums, 1)


def _best(text: ModelText, samples: list[_Sample], top: int) -> list[Example]:
    mean = to_length(np.sum([each.weight * each.contexts.sum(axis=0) for each in samples], axis=0), 1)
    scores = np.concatenate([each.contexts @ mean for each in samples])
    uses = [(each, row) for each in samples for row in range(len(each.places))]
    readers: dict[str, _SentenceReader] = {}
    found: dict[str, Example] = {}
    for use in np.argsort(-scores, kind="stable"):
        sample, row = uses[use]
        if sample.key not in readers:
            readers[sample.key] = _SentenceReader(text, sample.key)
        sentence = readers[sample.key].around(int(sample.places[row]))
        source, document, fields = sample.documents[row]
        own = {name: value for name, value in fields.items() if (name, value) != ("file", source)}
        shown = without_folders(source)  # results are shared
        if isinstance(member := own.get("file"), str) and member.startswith(f"{source}/"):
            own["file"] = shown + member.removeprefix(source)
        found.setdefault(sentence, Example(sentence, float(scores[use]), shown, document, own))
        if len(found) == top:
            break
    return list(found.values())


class _SentenceReader:
    def __init__(self, text: ModelText, key: str) -> None:
        self._tokens, self._types = text.run.array(f"{key}/tokens"), text.run.read(f"{key}/types")
        self._starts = np.r_[0, np.flatnonzero(self._types == ord("\n")) + 1]

    def around(self, place: int) -> str:
        first = max(0, place - _REACH - 1)
        tokens = self._tokens.read(first, place + _REACH + 2)
        before, after = self._side(tokens[: place - first][::-1]), self._side(tokens[place - first + 1 :])
        return " ".join([*reversed(before), self._word(tokens[place - first]), *after])

    def _side(self, tokens: Array) -> list[str]:
        length = int(np.argmax(np.append(tokens, BOUNDARY) == BOUNDARY))
        return [*map(self._word, tokens[: min(length, _REACH)]), *["..."] * (length > _REACH)]

    def _word(self, token: int) -> str:
        return bytes(self._types[self._starts[token] : self._starts[token + 1] - 1]).decode()
