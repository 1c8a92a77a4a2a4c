"""Which arcs of a dependency tree make a relation's pairs."""

from dataclasses import dataclass

# Patterns for column 4: Universal Dependencies' tags, and the Penn Treebank's.
_NOUN = "NOUN|PROPN|NNP?S?"
_VERB = "VERB|VB[DGNPZ]?"
_ADJECTIVE = "ADJ|JJ[RS]?"


@dataclass(frozen=True)
class Relation:
    """The head is the query and the dependent the candidate, unless `reverse`."""

    labels: tuple[str, ...]
    head_tags: str = ".*"
    dependent_tags: str = ".*"
    reverse: bool = False


NAMED = {
    "noun-adjective": Relation(("amod",), _NOUN, _ADJECTIVE),
    "adjective-noun": Relation(("amod",), _NOUN, _ADJECTIVE, reverse=True),
    "verb-object": Relation(("obj", "dobj"), _VERB, _NOUN),
    "object-verb": Relation(("obj", "dobj"), _VERB, _NOUN, reverse=True),
    "verb-subject": Relation(("nsubj",), _VERB, _NOUN),
    "subject-verb": Relation(("nsubj",), _VERB, _NOUN, reverse=True),
}


def relation_of(name: str) -> Relation:
    """A named relation, or else the arcs with just this label, between any words."""
    return NAMED.get(name, Relation((name,)))
