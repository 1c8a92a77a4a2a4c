"""The options of tailoring, declared and checked as the settings of training are, and its named relations."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rsv_stream.errors import RsvError
from rsv_stream.settings import JobKeywords, Settings
from rsv_stream.settings.fields import POSITIVE, checked, refuse_unknown, setting, some_text, switch, whole
from rsv_stream.settings.input import DownloadKeywords

# Patterns for column 4: Universal Dependencies' tags, and the Penn Treebank's.
_NOUN = "NOUN|PROPN|NNP?S?"
_VERB = "VERB|VB[DGNPZ]?"
_ADJECTIVE = "ADJ|JJ[RS]?"
PENALTIES = ("nuclear", "l1", "l2")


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


class SharedKeywords(DownloadKeywords, JobKeywords, total=False):
    """These mean what they mean in training."""

    format: str
    encoding: str | None
    metadata: str | None
    on_error: str
    shard_size: int | str


SHARED = (*SharedKeywords.__annotations__, "limits")


@dataclass(frozen=True, kw_only=True)
class Options:
    # fmt: off
    relation: str | None = setting(None, some_text, "NAME",
        f"in a treebank: {', '.join(NAMED)}, or a dependency label")
    reverse: bool = setting(False, switch, "", "swap queries and candidates")
    bag_of_words: bool = setting(False, switch, "", "start from the run's counts with 2,000 contexts")
    penalty: str = setting("nuclear", PENALTIES, "", "the regulariser")
    rank: int | None = setting(None, whole(1), "K", "the most dimensions that the embeddings may have")
    tau: float | None = setting(None, POSITIVE, "X",
        "the penalty's weight (default: chosen on development queries)")
    max_words: int = setting(50_000, whole(10), "N", "keep the N commonest queries and candidates")
    seed: int = setting(0, whole(0), "N", "which split of the queries to use")
    # fmt: on

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            if (value := getattr(self, field.name)) is not field.default:
                object.__setattr__(self, field.name, checked(field, value))
        if self.rank and self.penalty != "nuclear":
            raise RsvError(f"--rank caps the nuclear norm's rank: leave it out with --penalty {self.penalty}")


OWN = tuple(field.name for field in dataclasses.fields(Options))


def sort_options(given: Mapping[str, Any]) -> tuple[Options, Settings]:
    """Tailoring's own options, and the settings for reading the pairs."""
    refuse_unknown(given, [*OWN, *SHARED], "tailoring has no option")
    own, shared = ({name: given[name] for name in names if name in given} for names in (OWN, SHARED))
    return Options(**own), Settings.of(shared)
