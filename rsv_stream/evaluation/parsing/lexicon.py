"""Numbers for words, tags and labels, and the word embeddings that training starts from."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np

from rsv_stream.evaluation.data.sentences import Sentence
from rsv_stream.evaluation.parsing.network import EMBEDDING_SCALE, Floats
from rsv_stream.evaluation.parsing.transitions import Ints
from rsv_stream.evaluation.scaling import standardised
from rsv_stream.model.vectors import WordVectors

UNKNOWN, ROOT = 0, 1  # among both words and tags


class Lexicon:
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
