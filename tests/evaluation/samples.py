"""Small made-up models and treebanks."""

import numpy as np

from rsv_stream.evaluation.datasets import Sentence
from rsv_stream.model.vectors import WordVectors

CLASSES = ("DET", "NOUN", "VERB", "ADJ")
WORDS_A_CLASS = 40


def noise(words, dim=8, seed=0):
    return WordVectors(words, np.random.default_rng(seed).normal(size=(len(words), dim)))


def class_vectors():
    """Each word lies near the centre of its class."""
    model = noise([f"{name.lower()}{i}" for name in CLASSES for i in range(WORDS_A_CLASS)])
    centres = np.repeat(np.eye(len(CLASSES), model.dim), WORDS_A_CLASS, axis=0)
    return WordVectors(model.words, centres + 0.05 * model.vectors)


def clauses(count, numbers, seed=0):
    """Two noun phrases and a verb in any order, from the words with these numbers."""
    rng, sentences = np.random.default_rng(seed), []
    for _ in range(count):
        phrases = [[*rng.choice(["DET", "ADJ"], rng.integers(3)), "NOUN"] for _ in range(2)]
        phrases.insert(rng.integers(3), ["VERB"])
        tags = tuple(str(tag) for phrase in phrases for tag in phrase)
        verb = tags.index("VERB") + 1
        heads = [{"VERB": 0, "NOUN": verb}.get(tag) for tag in tags]
        heads = tuple(tags.index("NOUN", i) + 1 if head is None else head for i, head in enumerate(heads))
        words = tuple(f"{tag.lower()}{rng.choice(numbers)}" for tag in tags)
        sentences.append(Sentence(words, tags, heads, tuple(tag.lower() for tag in tags)))
    return sentences


def conllu(sentences):
    lines = []
    for s in sentences:
        rows = enumerate(zip(s.words, s.tags, s.heads, s.labels, strict=True), 1)
        lines += [f"{i}\t{w}\t_\t{tag}\t_\t_\t{head}\t{label}\t_\t_\n" for i, (w, tag, head, label) in rows]
        lines.append("\n")
    return "".join(lines)


def write_vectors(path, model):
    rows = zip(model.words, model.vectors, strict=True)
    path.write_text("".join(f"{word} {' '.join(map(str, row))}\n" for word, row in rows))
    return path
