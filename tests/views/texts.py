"""Text with terms in it, and the text that a model was counted on."""

import numpy as np

from rsv_stream.store.corpus import read_documents
from rsv_stream.store.parts import counted_corpus, unpack
from rsv_stream.store.run import Run
from tests.stored import model_record, pair_counts
from tests.synthetic import sentences

TERMS = (
    "new york",
    "new york city",
    "new york stock exchange",
    "stock exchange",
    "bank of england",
    "united states",
    "united states of america",
    "secretary of the treasury",
    "paris , texas",
    "lord of all the rings",
    "it is",
)


def with_terms(seed, count=600):
    """Half of the sentences have a term, and a few more have one of its words."""
    random, text = np.random.default_rng(seed), sentences(seed, count)
    for sentence in text:
        term, at = TERMS[random.integers(len(TERMS))].split(), random.integers(len(sentence) + 1)
        sentence[at:at] = [term, term, term, term[:1], term[-1:], []][random.integers(6)]
    return text


def write(path, sentences):
    path.write_text("".join(" ".join(sentence) + "\n" for sentence in sentences))
    return path


def counted_documents(path):
    """Each document's fields and sentences."""
    run, documents, sentence = Run.open(path), [], []
    for text in counted_corpus(run, model_record(path)).texts:
        for segment in text.segments:
            begun, types = read_documents(run, text, segment), unpack(run.read(f"{segment.key}/types"))
            tokens = np.r_[run.read(f"{segment.key}/tokens"), [0] * (not segment.continues)].astype(int)
            for fields, part in zip([None, *begun.fields], np.split(tokens, begun.starts), strict=True):
                if fields is not None:
                    documents.append((fields, []))
                for token in part:
                    if not token:
                        sentence = []
                        continue
                    if not sentence:
                        documents[-1][1].append(sentence)
                    sentence.append(types[token])
    return documents


def counted_sentences(path):
    return [sentence for _, text in counted_documents(path) for sentence in text]


def assert_same_model(model, path, expected, expected_path):
    assert model.words == expected.words
    assert model.frequencies.tolist() == expected.frequencies.tolist()
    assert pair_counts(path) == pair_counts(expected_path)
    assert model.vectors.tobytes() == expected.vectors.tobytes()
    ours, theirs = model_record(path), model_record(expected_path)
    assert (ours["tokens"], ours["sentences"]) == (theirs["tokens"], theirs["sentences"])
