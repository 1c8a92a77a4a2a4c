"""How good the vectors are: what the counts tell, a quick check for English, and the user's own test sets."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from rsv_stream.evaluation.analogy import score_analogies
from rsv_stream.evaluation.data.words import Question, RatedPair
from rsv_stream.evaluation.report.facts import Facts
from rsv_stream.evaluation.scores import Scores
from rsv_stream.evaluation.similarity import score_similarity
from rsv_stream.markup import asset
from rsv_stream.model.vectors import WordVectors

Finding = tuple[str, str]  # a figure, and what it is of

_WELL_ATTESTED = 100
_NEAREST = 10
_LEAST_PAIRS = 25  # with fewer, the corpus is small or not English


def of_counts(facts: Facts) -> Iterator[Finding]:
    covered = facts.frequencies.sum() / facts.model["tokens"]
    yield f"{covered:.1%}", "of the text's tokens are words of the vocabulary."
    yield (
        f"{np.count_nonzero(facts.frequencies >= _WELL_ATTESTED):,}",
        f"words occur {_WELL_ATTESTED} times or more. The vectors of rarer words are less certain.",
    )


def of_related_words(facts: Facts) -> Iterator[Finding]:
    """The pairs are model-labelled, and no setting was chosen on them."""
    vectors = WordVectors(facts.words, facts.vectors)
    listed = asset(__package__, "related_words.txt").split()
    pairs = [pair for pair in (each.split("/") for each in listed) if all(word in vectors for word in pair)]
    if len(pairs) >= _LEAST_PAIRS:
        found = sum(other in dict(vectors.most_similar(word, topn=_NEAREST)) for word, other in pairs)
        yield (
            f"{found} of {len(pairs)}",
            f"English words have a close partner, such as {pairs[0][1]} for {pairs[0][0]}, among their "
            f"{_NEAREST} nearest neighbours. This is a quick check on a short, model-labelled list.",
        )


def of_similarity(model: WordVectors, sets: Mapping[str, Sequence[RatedPair]]) -> Iterator[Finding]:
    for name, scores in score_similarity(model, sets).parts.items():
        yield _finding(scores, "spearman", f"Spearman's correlation with the ratings of {name}", "pairs")


def of_analogies(model: WordVectors, sections: Mapping[str, Sequence[Question]]) -> Iterator[Finding]:
    scores = score_analogies(model, sections)
    yield _finding(scores, next(iter(scores.measures)), "the accuracy on the analogies", "questions")


def _finding(scores: Scores, measure: str, about: str, items: str) -> Finding:
    figure = "none" if scores[measure] is None else f"{scores[measure]:.3f}"
    return figure, f"is {about}, over the {scores.coverage:.0%} of {items} whose words have vectors."
