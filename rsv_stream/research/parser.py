"""The dependency parser of Chen and Manning (2014), trained from a model's vectors and scored on its trees.

Its classifier embeds 18 words, 18 tags and 12 labels, and has a cube layer and a softmax over actions. More
than half of the slots are empty in a typical state. Their embedding is zero, so the first layer multiplies,
for each slot, only the states that fill it, which halves the work.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rsv_stream.errors import RsvError
from rsv_stream.evaluation.datasets import Sentence
from rsv_stream.evaluation.measures import Ratio, Scores, standardised, token_coverage
from rsv_stream.model.vectors import WordVectors
from rsv_stream.native.blas import one_blas_thread
from rsv_stream.native.jit import inline_kernel, kernel
from rsv_stream.research import transitions
from rsv_stream.research.transitions import SLOTS, UNATTACHED_SLOTS, Ints, States

Floats = NDArray[np.float32]

EMBEDDING_SCALE = 0.1  # the paper's best standard deviation for this network
_SYMBOL_DIM = 24  # of a tag's and of a label's embedding

UNKNOWN, ROOT = 0, 1  # among both words and tags

# Adam's 1 − β₁, 1 − β₂ and ε.
_MEAN_RATE, _SQUARE_RATE, _EPSILON = np.float32(0.1), np.float32(0.01), np.float32(1e-8)

# Chosen on the development set of UD English EWT.
_EPOCHS = 6
_BATCH = 256
_RATE = 0.005
_WORD_RATE = 0.1
_DECAY = 0.1
_DROPOUT = 0.15
_WORD_DROPOUT = 0.25  # a word seen n times is hidden with probability 0.25 / (0.25 + n)
_WARM_UP = 0.02  # the share of training in which the rate rises; then it falls to zero

_SENTENCES_AT_ONCE = 2048


class Weights(NamedTuple):
    """The network's parameters, or anything of their shapes."""

    words: Floats
    tags: Floats
    labels: Floats
    hidden: Floats  # (slot, word + tag + label, hidden unit)
    hidden_bias: Floats
    output: Floats
    output_bias: Floats

    def zeros(self) -> "Weights":
        return Weights(*map(np.zeros_like, self))


def initial_weights(words: Floats, tags: int, labels: int, hidden: int, rng: np.random.Generator) -> Weights:
    def normal(deviation: float, *shape: int) -> Floats:
        return rng.normal(0, deviation, shape).astype(np.float32)

    width, actions = words.shape[1] + 2 * _SYMBOL_DIM, 1 + 2 * labels
    return Weights(
        words,
        tags=normal(EMBEDDING_SCALE, tags, _SYMBOL_DIM),
        labels=normal(EMBEDDING_SCALE, labels, _SYMBOL_DIM),
        hidden=normal(1 / width**0.5, SLOTS, width, hidden),
        hidden_bias=normal(0.3, hidden),  # a cube is flat at zero
        output=normal(1 / hidden**0.5, hidden, actions),
        output_bias=np.zeros(actions, np.float32),
    )


def scores(weights: Weights, symbols: Ints, slots: Ints) -> Floats:
    """Each action's score in each state. `symbols` has every node's word, tag and label."""
    sums, _ = _first_layer(weights, symbols, slots)
    return (sums * sums * sums) @ weights.output + weights.output_bias


def backpropagate(
    weights: Weights, symbols: Ints, slots: Ints, actions: Ints, keep: Floats, gradient: Weights
) -> float:
    """Return the mean cross-entropy and put its gradient in `gradient`, whose embeddings must be zero.

    `keep` multiplies the hidden units: it is the dropout mask.
    """
    sums, inputs = _first_layer(weights, symbols, slots)
    squares = sums * sums * keep
    cubes = squares * sums
    errors = cubes @ weights.output + weights.output_bias
    loss = _cross_entropy(errors, actions)
    np.matmul(cubes.T, errors, out=gradient.output)
    errors.sum(axis=0, out=gradient.output_bias)
    errors = errors @ (3 * weights.output.T) * squares
    errors.sum(axis=0, out=gradient.hidden_bias)
    for slot, (states, nodes, embedded) in enumerate(inputs):
        width, filled = embedded.shape[1], errors.take(states, axis=0)
        np.matmul(embedded.T, filled, out=gradient.hidden[slot, :width])
        _add_to_embeddings(*gradient[:3], symbols, nodes, filled @ weights.hidden[slot, :width].T)
    return loss


def _first_layer(
    weights: Weights, symbols: Ints, slots: Ints
) -> tuple[Floats, list[tuple[Ints, Ints, Floats]]]:
    sums, inputs = np.tile(weights.hidden_bias, (len(slots), 1)), []
    for slot in range(SLOTS):
        states, nodes, embedded = _embed(weights.words, weights.tags, weights.labels, symbols, slots, slot)
        _add_rows(sums, states, embedded @ weights.hidden[slot, : embedded.shape[1]])
        inputs.append((states, nodes, embedded))
    return sums, inputs


def _cross_entropy(values: Floats, actions: Ints) -> float:
    """The mean loss of these scores, which are overwritten by its gradient."""
    gold = np.arange(len(actions)), actions
    values -= values.max(axis=1, keepdims=True)
    np.maximum(values, -50, out=values)  # smaller probabilities would end as slow subnormal numbers
    chosen = values[gold]
    totals = np.exp(values, out=values).sum(axis=1)
    values /= (totals * len(actions))[:, None]
    values[gold] -= 1 / len(actions)
    return float(np.mean(np.log(totals) - chosen))


@inline_kernel
def _add(target: Floats, source: Floats) -> None:
    for i in range(len(target)):
        target[i] += source[i]


@kernel
def _embed(
    words: Floats, tags: Floats, labels: Floats, symbols: Ints, slots: Ints, slot: int
) -> tuple[Ints, Ints, Floats]:
    """The states that fill a slot, the nodes in it, and their embeddings side by side."""
    states = np.flatnonzero(slots[:, slot]).astype(np.int32)
    nodes = slots[:, slot][states]
    tag_at, label_at = words.shape[1], words.shape[1] + tags.shape[1]
    labelled = slot >= UNATTACHED_SLOTS
    embedded = np.zeros((len(states), label_at + labelled * labels.shape[1]), words.dtype)
    for i, node in enumerate(nodes):
        _add(embedded[i, :tag_at], words[symbols[node, 0]])
        _add(embedded[i, tag_at:label_at], tags[symbols[node, 1]])
        _add(embedded[i, label_at:], labels[symbols[node, 2]])
    return states, nodes, embedded


@kernel
def _add_rows(target: Floats, rows: Ints, values: Floats) -> None:
    for i, row in enumerate(rows):
        _add(target[row], values[i])


@kernel
def _add_to_embeddings(
    words: Floats, tags: Floats, labels: Floats, symbols: Ints, nodes: Ints, values: Floats
) -> None:
    tag_at, label_at = words.shape[1], words.shape[1] + tags.shape[1]
    for i, node in enumerate(nodes):
        _add(words[symbols[node, 0]], values[i])
        _add(tags[symbols[node, 1]], values[i, tag_at:])
        if values.shape[1] > label_at:
            _add(labels[symbols[node, 2]], values[i, label_at:])


class Lexicon:
    """Numbers for words, tags and labels, and the word embeddings that training starts from."""

    def __init__(self, model: WordVectors, train: Sequence[Sentence], others: Sequence[Sentence]) -> None:
        """Words of `others`, the sentences to be parsed, keep their vectors even if training never sees them.

        A word without a vector has its own embedding if training sees it twice.
        """
        self._model = model
        counts = Counter(word for sentence in train for word in sentence.words)
        forms = dict.fromkeys(chain(counts, *(sentence.words for sentence in others)))
        rows = {form: model.find(form) for form in forms}
        missing = Counter(form.lower() for form in counts.elements() if rows[form] is None)
        self._rows = sorted({row for row in rows.values() if row is not None})
        entries: list[int | str] = [*self._rows, *(form for form, count in missing.items() if count > 1)]
        numbers = {entry: number for number, entry in enumerate(entries, ROOT + 1)}
        self.words = {
            form: numbers.get(form.lower() if row is None else row, UNKNOWN) for form, row in rows.items()
        }
        self.counts = np.bincount([self.words[form] for form in counts], [*counts.values()], len(entries) + 2)
        self.tags = {tag: i for i, tag in enumerate(sorted({t for s in train for t in s.tags}), ROOT + 1)}
        self.labels = {label: i for i, label in enumerate(sorted({x for s in train for x in s.labels}))}

    def embeddings(self, rescale: bool) -> Floats:
        """The model's vectors, and its `unknown` for the rest.

        Rescaling centres them and gives them the deviation that suits the network, over the training tokens.
        """
        table = np.tile(self._model.unknown.astype(np.float32), (len(self.counts), 1))
        table[ROOT + 1 :][: len(self._rows)] = self._model.vectors[self._rows]
        return standardised(table, self.counts) * np.float32(EMBEDDING_SCALE) if rescale else table

    def symbols(self, sentences: Sequence[Sentence]) -> Ints:
        """Each node's word and tag, and a column of zeros for its label."""
        words, tags = [UNKNOWN], [UNKNOWN]
        for sentence in sentences:
            words += [ROOT, *(self.words[word] for word in sentence.words)]
            tags += [ROOT, *(self.tags.get(tag, UNKNOWN) for tag in sentence.tags)]
        return np.column_stack([words, tags, [0] * len(words)]).astype(np.int32)

    def trees(self, sentences: Sequence[Sentence]) -> tuple[Ints, Ints]:
        """Each node's gold head and label: 0 and -1 for what is no word, -1 also for an unseen label."""
        heads, labels = [0], [-1]
        for sentence in sentences:
            root = len(heads)
            heads += [0, *(root + head for head in sentence.heads)]
            labels += [-1, *(self.labels.get(label, -1) for label in sentence.labels)]
        return np.array(heads, np.int32), np.array(labels, np.int32)


class Adam:
    """Adam (Kingma and Ba, 2015) with decoupled weight decay. It moves only the words that a batch used."""

    def __init__(self, weights: Weights, word_rate: float, decay: float) -> None:
        """`word_rate` is the words' share of the learning rate; `decay` shrinks the two layers' matrices."""
        self.weights, self.gradient = weights, weights.zeros()
        self._means, self._squares = weights.zeros(), weights.zeros()
        self._word_rate, self._decay, self._steps = word_rate, decay, 0

    def step(self, rate: float, words: Ints) -> None:
        """Follow `gradient` and clear it. `words` holds the rows of the word table it may have touched."""
        self._steps += 1
        size = rate * (1 - (1 - _SQUARE_RATE) ** self._steps) ** 0.5 / (1 - (1 - _MEAN_RATE) ** self._steps)
        groups = zip(Weights._fields, self.weights, self.gradient, self._means, self._squares, strict=True)
        for name, values, gradient, means, squares in groups:
            if name == "words":
                _update_rows(values, gradient, means, squares, np.float32(size * self._word_rate), words)
            else:
                keep = np.float32(1 - rate * self._decay if name in ("hidden", "output") else 1)
                _update(
                    values.ravel(), gradient.ravel(), means.ravel(), squares.ravel(), np.float32(size), keep
                )


@inline_kernel
def _update(
    values: Floats, gradient: Floats, means: Floats, squares: Floats, size: np.float32, keep: np.float32
) -> None:
    for i in range(len(values)):
        slope = gradient[i]
        mean = means[i] + _MEAN_RATE * (slope - means[i])
        square = squares[i] + _SQUARE_RATE * (slope * slope - squares[i])
        values[i] = keep * values[i] - size * mean / (np.sqrt(square) + _EPSILON)
        gradient[i], means[i], squares[i] = 0, mean, square


@kernel
def _update_rows(
    values: Floats, gradient: Floats, means: Floats, squares: Floats, size: np.float32, rows: Ints
) -> None:
    done = np.zeros(len(values), np.bool_)
    for row in rows:
        if not done[row]:
            done[row] = True
            _update(values[row], gradient[row], means[row], squares[row], size, np.float32(1))


def score_parsing(
    model: WordVectors,
    train: Sequence[Sentence],
    test: Sequence[Sentence],
    *,
    hidden: int = 200,
    epochs: int | None = None,
    rescale: bool = True,
    seed: int = 0,
    progress: Callable[[str], None] = lambda _: None,
) -> Scores:
    """UAS and LAS on `test`, punctuation included, of a parser trained on `train`.

    The parser reads the sentences' own tags; `tagger.with_predicted_tags` replaces gold ones. With
    `rescale=False` the vectors keep their scale, as a study of λ needs.
    """
    rng = np.random.default_rng(seed)
    lexicon = Lexicon(model, train, test)
    tags, labels = len(lexicon.tags) + ROOT + 1, len(lexicon.labels)
    weights = initial_weights(lexicon.embeddings(rescale), tags, labels, hidden, rng)
    # The products are small, and more threads would change their rounding. Training reports an overflow.
    with one_blas_thread(), np.errstate(over="ignore", invalid="ignore"):
        _train(weights, lexicon, train, epochs or _EPOCHS, rng, progress)
        parsed = _parse(weights, lexicon.symbols(test), test)
    gold_heads, gold_labels = lexicon.trees(test)
    attached = (parsed.heads == gold_heads) & (gold_heads > 0)
    labelled = attached & (parsed.labels == gold_labels)
    roots, lengths = parsed.roots[:-1], np.diff(parsed.roots) - 1
    measures = {
        name: Ratio(np.add.reduceat(right, roots, dtype=np.int64), lengths)
        for name, right in (("uas", attached), ("las", labelled))
    }
    return Scores(measures, token_coverage(model, test))


def _start(sentences: Sequence[Sentence]) -> States:
    return transitions.start([len(sentence.words) for sentence in sentences])


def _train(
    weights: Weights,
    lexicon: Lexicon,
    sentences: Sequence[Sentence],
    epochs: int,
    rng: np.random.Generator,
    progress: Callable[[str], None],
) -> None:
    heads, labels = lexicon.trees(sentences)
    slots, actions = transitions.oracle(_start(sentences), heads, labels)
    if not len(actions):
        raise RsvError("every training tree has crossing arcs or several roots; give a larger treebank")
    # A shift is forced while the stack holds fewer than two words and the buffer any: nothing to learn.
    choices = np.flatnonzero((slots[:, 2] > 0) | (slots[:, 3] == 0))
    symbols = lexicon.symbols(sentences)
    symbols[:, 2] = np.maximum(labels, 0)
    words = symbols[:, 0].copy()
    hiding = np.where(words == ROOT, 0, _WORD_DROPOUT / (_WORD_DROPOUT + lexicon.counts[words]))
    # Rows drawn from a pool cost far less than fresh random numbers for every hidden unit.
    masks = (rng.random((4096, len(weights.hidden_bias))) >= _DROPOUT).astype(np.float32)
    masks /= 1 - _DROPOUT
    optimiser = Adam(weights, _WORD_RATE, _DECAY)
    batches = max(-(-len(choices) // _BATCH), min(len(choices), 50))
    for epoch in range(epochs):
        symbols[:, 0] = np.where(rng.random(len(words)) < hiding, UNKNOWN, words)
        loss = 0.0
        for step, batch in enumerate(np.array_split(rng.permutation(choices), batches)):
            seen, keep = slots[batch], masks[rng.integers(len(masks), size=len(batch))]
            loss += backpropagate(weights, symbols, seen, actions[batch], keep, optimiser.gradient)
            done = (epoch + (step + 0.5) / batches) / epochs
            optimiser.step(_RATE * min(done / _WARM_UP, 1 - done), symbols[seen[seen > 0], 0])
        if not np.isfinite(loss):
            raise RsvError("the parser's training overflowed: the vectors are too large to keep their scale")
        progress(f"epoch {epoch + 1} of {epochs}, loss {loss / batches:.3f}")


def _parse(weights: Weights, symbols: Ints, sentences: Sequence[Sentence]) -> States:
    """Parse many sentences in step, so that each round of decisions is one batch for the network."""
    states = _start(sentences)
    steps = 2 * (np.diff(states.roots) - 1)
    for first in range(0, len(sentences), _SENTENCES_AT_ONCE):
        group = np.arange(first, min(first + _SENTENCES_AT_ONCE, len(sentences)), dtype=np.int32)
        for step in range(steps[group].max()):
            group = group[steps[group] > step]
            slots = transitions.features(states, group)
            symbols[slots, 2] = states.labels[slots]
            transitions.advance(states, group, scores(weights, symbols, slots))
    return states
