"""A vector for any word from sentences that hold it, by the kernels and the steps of training."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rsv_stream.corpus.batches import BOUNDARY, NO_TREE, Segment
from rsv_stream.corpus.normalise import Spelling
from rsv_stream.errors import RsvError
from rsv_stream.method import counting, refinement, thinning
from rsv_stream.method.contexts import SYNTACTIC_KINDS, Contexts
from rsv_stream.method.finishing import around, finished, with_contexts
from rsv_stream.method.strings import Index, Strings
from rsv_stream.method.thinning import Spacing, kept_shares, thin
from rsv_stream.method.weighting import SHARES_OF_WORD, Transform
from rsv_stream.model.phrases import join_phrases
from rsv_stream.model.stored import StoredModel
from rsv_stream.model.vectors import Floats
from rsv_stream.model.weights import stored_weighting
from rsv_stream.sparse import Array, Rows
from rsv_stream.store.parts import pack, unpack


def sentences_with(word: int, segments: Iterable[Segment], ids: Index, contexts: Contexts) -> Array:
    """The sentences that hold the word, between boundaries: a row of word ids, and a row of heads.

    `ids` has the vocabulary and then, for a word outside it, that word. Its id in a stream is `word`.
    """
    boundary = np.array([[contexts.boundary], [0]], np.int32)
    kept, unfinished = [boundary], boundary[:, :0]
    for segment in segments:
        text = np.hstack([unfinished, _translated(word, segment, ids, contexts)])
        ends = np.flatnonzero(text[0] == contexts.boundary) + 1
        whole, unfinished = np.hsplit(text, [ends.max(initial=0)])
        wanted = np.zeros(len(ends), bool)
        wanted[np.searchsorted(ends, np.flatnonzero(whole[0] == word), "right")] = True
        kept.append(whole[:, np.repeat(wanted, np.diff(ends, prepend=0))])
    if word in unfinished[0]:
        kept += [unfinished, boundary]
    return np.hstack(kept)


def _translated(word: int, segment: Segment, ids: Index, contexts: Contexts) -> Array:
    rows = ids.find(Strings.of(segment.types))
    table = np.select([rows < 0, rows == contexts.words], [contexts.rare, word], rows).astype(np.int32)
    table[BOUNDARY] = contexts.boundary
    stream = table[segment.tokens]
    if contexts.kind not in SYNTACTIC_KINDS:
        return np.stack([stream, np.zeros_like(stream)])
    if segment.syntax is None:
        raise RsvError(
            f"the model's contexts are syntactic (--context {contexts.kind}), so it needs parsed sentences: "
            "give a CoNLL-U file"
        )
    no_tree = segment.syntax.heads == NO_TREE
    return np.stack([np.where(no_tree, contexts.rare, stream), np.where(no_tree, 0, segment.syntax.heads)])


def count_word(
    word: int, stream: Array, heads: Array, contexts: Contexts, kept: Array, own_share: float
) -> Rows:
    """The word's row of counts. A word outside the vocabulary is no context, not even of itself.

    `kept` has the share that thinning keeps of each id, and `own_share` that of the word's occurrences.
    """
    places, known = np.flatnonzero(stream == word), np.minimum(stream, contexts.rare).astype(np.uint32)
    spacing = Spacing.of(contexts, kept) if contexts.spaced else None
    row = counting.count_at(known, places, contexts, heads, spacing)
    return thin(row, np.array([own_share]), kept, contexts) if contexts.thinned else row


_ENOUGH = 30  # occurrences
_MOST_DRAWS = 16


class Embedding(NamedTuple):
    form: str  # the word as the model spells it
    vector: Floats
    occurrences: int  # in the text


def embed(model: StoredModel, word: str, row: int | None, segments: Iterable[Segment]) -> Embedding:
    """`row` is the word's place in the vocabulary, if it has one."""
    settings, contexts = model.settings, model.contexts
    spelling = Spelling.of(settings)
    form_of = spelling.of_token if model.plain_format == "tokens" else spelling.of_word
    form = form_of(word) if row is None else model.words[row]
    row = row if row is not None and row < contexts.words else None  # a given word may have no counts
    outside = pack([form.encode(errors="replace").decode()] if row is None else [])
    ids = Index(Strings.of(np.concatenate([_counted_words(model), outside])))
    phrases, parts = model.phrases, [*map(form_of, word.encode(errors="replace").decode().split())]
    if row is None and len(parts) > 1 and contexts.kind not in SYNTACTIC_KINDS:  # a new phrase
        phrases = phrases.extended(outside, pack([" ".join(parts)]))
    own = contexts.rare + 1 if row is None else row
    if (token := spelling.of_token(word)) != form and not word.isascii():  # tokenised text is not respelt
        segments = (_renamed(segment, token, form) for segment in segments)
    stream, heads = sentences_with(own, join_phrases(segments, phrases), ids, contexts)
    seen = int(np.count_nonzero(stream == own))
    if not seen:
        raise RsvError(
            f"{word!r} does not occur as a token in these sentences: check the spelling, or give them as "
            "tokens if the tokeniser splits it (--format tokens, or lists of strings in Python)"
        )
    complete = row is not None and seen >= model.frequencies[row]
    draws = _draws(model, own, stream, complete, seen)
    kept = kept_shares(model.frequencies[: contexts.words], settings["subsample"], contexts)
    own_share = kept[own] if complete else 1
    counts = _mean([count_word(own, drawn, heads, contexts, kept, own_share) for drawn in draws])
    evidence = _projected(model, counts)
    if not (complete or evidence.any()):
        raise RsvError(f"these sentences give {word!r} no context that the model uses: give more of them")
    vector = _stretch(model, row, seen) * evidence - model.read("offset")
    vector = with_contexts(vector, model.context_vector(row), settings["context_weight"])
    vector = vector @ model.read("rotation") if settings["start_from"] else vector
    weight = model.record.get("subword_weight", settings["subwords"])  # version 0.2.0 had only the setting
    vector = finished(vector, model.subword_vectors(form), weight, settings)
    if settings["start_from"]:  # what the sentences say, without the word's given vector
        vector = np.float32(settings["scale"] * len(vector) ** 0.5) * around(model.read("centre"), vector)
    return Embedding(form, vector.astype(np.float32), seen)


def _renamed(segment: Segment, old: str, new: str) -> Segment:
    return dataclasses.replace(
        segment, types=pack([new if each == old else each for each in unpack(segment.types)])
    )


def _counted_words(model: StoredModel) -> Array:
    text = model.read("words")
    return text[: np.flatnonzero(text == ord("\n"))[model.contexts.words - 1] + 1]


def _draws(model: StoredModel, own: int, stream: Array, complete: bool, seen: int) -> Iterator[Array]:
    """The text as subsampling leaves it.

    All of a word's sentences are thinned just as in training. Of fewer, no occurrence can be spared, and
    several draws keep chance from deciding which neighbours count.
    """
    rate, seed, contexts = model.settings["subsample"], model.settings["seed"], model.contexts
    if not rate or contexts.thinned:
        yield stream
        return
    thresholds = thinning.keep_thresholds(model.frequencies[: contexts.words], rate, contexts)
    thresholds = np.append(thresholds, thresholds[contexts.rare])
    if not complete:
        thresholds[own] = thresholds[contexts.rare]
    for draw in range(1 if complete else int(np.clip(_MOST_DRAWS * _ENOUGH // seen, 1, _MOST_DRAWS))):
        copy = stream.astype(np.uint32)  # thinned in place
        yield thinning.subsample(copy, slice(0, 0), thresholds, seed + draw, contexts)[0]


def _mean(rows: Sequence[Rows]) -> Rows:
    indices, places = np.unique(np.concatenate([row.indices for row in rows]), return_inverse=True)
    sums = np.bincount(places, np.concatenate([row.data for row in rows]), len(indices))
    return Rows(np.array([0, len(indices)]), indices, sums / len(rows))


def _projected(model: StoredModel, counts: Rows) -> Array:
    with model.reading():
        weighting = stored_weighting(model.run, model.record["selection"], model.contexts, model.settings)
    values, transform = weighting.weigh(counts), Transform(**model.record["transform"])
    transformed = transform.apply(values.data)
    if model.settings["refine"]:
        one, context_scales = np.ones(1, np.float32), refinement.scales(weighting.shares())
        targets = values._replace(data=transformed.astype(np.float32))
        pmi_scale = 1 / transform.theta if transform.theta else weighting.pmi_scale
        row = refinement.cells_of(targets, one, context_scales, pmi_scale)
        factor = refinement.solve_words(row, refinement.padded(model.context_factors), one)[0]
        return np.asarray(factor[: len(model.projection)] @ model.projection)  # stored with its own padding
    return np.asarray(transformed @ model.projection[values.indices])


def _stretch(model: StoredModel, row: int | None, seen: int) -> float:
    """How much more than the sentences show the word is taken to occur.

    A few contexts barely move a vector from where all rare words lie, so its neighbours would be those,
    whatever it means. A known word is never taken for more frequent than it was.
    """
    if model.settings["weighting"] in SHARES_OF_WORD:
        return 1
    enough = max(_ENOUGH, int(model.frequencies[model.contexts.words - 1]))
    return max(1, (enough if row is None else min(enough, int(model.frequencies[row]))) / seen)
