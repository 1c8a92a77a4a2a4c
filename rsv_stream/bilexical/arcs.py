"""A relation's pairs in encoded dependency trees."""

import difflib
import re
from collections import Counter

import numpy as np

from rsv_stream.bilexical.pairs import Pairs
from rsv_stream.bilexical.relations import NAMED, Relation, relation_of
from rsv_stream.corpus.batches import NO_TREE, Segment, Syntax
from rsv_stream.sparse import Array
from rsv_stream.store.words import unpack

_LABELS_SHOWN = 12


def pairs_in_trees(segment: Segment, syntax: Syntax, relation: Relation) -> Pairs:
    def named(pattern: str) -> Array:
        return np.array([re.fullmatch(pattern, name) is not None for name in syntax.names])

    attached = (syntax.heads != 0) & (syntax.heads != NO_TREE)
    labelled = named("|".join(map(re.escape, relation.labels)))[syntax.labels]
    dependents = np.flatnonzero(attached & labelled & named(relation.dependent_tags)[syntax.tags])
    arcs = np.stack([dependents + syntax.heads[dependents], dependents])
    arcs = arcs[:, named(relation.head_tags)[syntax.tags[arcs[0]]]]
    used, ids = np.unique(segment.tokens[arcs].ravel(), return_inverse=True)
    types = unpack(segment.types)
    heads, dependents = ids.reshape(arcs.shape)
    pairs = Pairs.of([types[number] for number in used.tolist()], heads, dependents, np.ones(len(heads)))
    totals = np.bincount(syntax.labels[attached], minlength=len(syntax.names)).tolist()
    pairs.labels.update(+Counter(dict(zip(syntax.names, totals, strict=True))))
    return pairs.reversed() if relation.reverse else pairs


def why_absent(name: str, labels: Counter[str]) -> str:
    """The reason why trees with these labels hold no pair of a relation."""
    relation = relation_of(name)
    if not labels:
        return "no word there has a head: give a parsed corpus, with columns 7 and 8 filled in"
    if found := [label for label in relation.labels if label in labels]:
        return (
            f"no {found[0]} arc has a head tagged {relation.head_tags} and a dependent tagged "
            f"{relation.dependent_tags} in column 4. --relation {found[0]} takes words of any class"
        )
    close = difflib.get_close_matches(name, [*NAMED.keys() - {name}, *labels], 1, cutoff=0.75)
    common = ", ".join(repr(label) for label, _ in labels.most_common(_LABELS_SHOWN))
    return (
        f"no arc is labelled {' or '.join(map(repr, relation.labels))}"
        + (f" (did you mean {close[0]!r}?)" if close and name not in NAMED else "")
        + f". --relation takes {', '.join(NAMED)}, or a label; the commonest there are {common}"
    )
