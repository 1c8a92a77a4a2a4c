"""The settings that say which text counts and how its tokens become vectors, and the presets."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypedDict

from rsv_stream.errors import RsvError
from rsv_stream.settings.fields import (
    FRACTION,
    POSITIVE,
    WEIGHT,
    Parser,
    auto_or,
    none_or,
    real,
    setting,
    some_text,
    switch,
    whole,
)

# lcm(1..15) = 360,360 units a pair leaves 64-bit counts room for four trillion tokens.
MAX_WINDOW = 15

_SOFT_PMI = {
    "select": "frequency",
    "weighting": "soft-pmi",
    "transform": "none",
    "subwords": 1.0,
    "unit_length": True,
}

_REFINED = {
    **_SOFT_PMI,
    "select": "entropy",
    "subsample": 1e-4,
    "thinning": "weights",
    "pmi_scale": "auto",
    "reduction": "hpca",
    "refine": 2,
    "dim": 100,
    "singular_power": 0.125,
    "context_weight": 0.4,
}

# What `auto` means for a small corpus, the step to which it is rounded, and the most that it grows to.
_GROWING = {"window": (6, 1, 10), "bag_words": (45_000, 1000, 180_000), "contexts": (42_000, 1000, 168_000)}
GROWTH_RULE = "past 50M tokens they grow by (tokens / 50M)^0.3, up to fourfold and a window of 10"

PRESETS: dict[str, dict[str, Any]] = {
    "best": {
        **_REFINED,
        "context": "mixed",
        **dict.fromkeys(_GROWING, "auto"),
        "subwords": "auto",
    },
    "ids": {
        **_REFINED,
        "context": "line",
        "subsample": 1e-3,
        "subwords": None,
        "split": "spaces",
        "lowercase": False,
        "fold_numbers": False,
    },
    "paper": {},
    "syntactic": {**_SOFT_PMI, "context": "positional"},
    "semantic": {
        **_SOFT_PMI,
        "context": "window",
        "window": 2,
        "subsample": 1e-4,
        "thinning": "weights",
        "contexts": 10_000,
        "dim": 100,
        "singular_power": 0.25,
    },
    "hpca": {"select": "frequency", "weighting": "pcw", "theta": 0.5, "reduction": "hpca"},
    "random-indexing": {
        "select": "frequency",
        "weighting": "raw",
        "transform": "none",
        "reduction": "random",
    },
}


def default_preset(given: Mapping[str, Any]) -> str:
    """`best`, unless the settings ask for a step that only the paper's method has."""
    of_paper = (
        given.get("weighting", "soft-pmi") != "soft-pmi"
        or given.get("transform", "none") != "none"
        or given.get("context") in ("ancestors", "tree")
        or given.get("thinning") == "draw"
    )
    return "paper" if of_paper else "best"


def _or_auto(parse: Parser) -> Parser:
    return lambda value: "auto" if value == "auto" else parse(value)


@dataclass(frozen=True, kw_only=True)
class MethodSettings:
    # fmt: off
    preset: str = setting("best", tuple(PRESETS), "", "a set of defaults for the method", before="paper")
    min_count: int | None = setting(None, auto_or(whole(1)), "N",
        "leave out rarer words (default: 5 for a small corpus, rising to 100 at a billion tokens)")
    max_words: int | None = setting(None, whole(1), "N", "keep only the most frequent words")
    vocabulary: str | None = setting(None, some_text, "FILE", "use just these words, one a line")
    context: str = setting("left", ("left", "window", "positional", "mixed", "line", "ancestors", "tree"),
        "", "what counts as a word's context")
    window: int | str = setting(1, _or_auto(whole(1, MAX_WINDOW)), "auto|N",
        "how far a context reaches; auto grows with the corpus from 6 to 10")
    bag_words: int | str = setting(30_000, _or_auto(whole(1)), "auto|N",
        "mixed contexts: how many of the most frequent words count anywhere in the window")
    positional_words: int = setting(3_000, whole(1), "N",
        "mixed contexts: how many count once more for each place within two tokens")
    positional_weight: float = setting(2.0, WEIGHT, "WEIGHT", "mixed contexts: what such a place adds")
    subsample: float | None = setting(None, none_or(POSITIVE), "RATE",
        "thin out words that make up more than this share of the text")
    thinning: str = setting("weights", ("weights", "draw"), "",
        "how --subsample thins: by weighting every token, or by dropping tokens at random",
        before="draw", needs="subsample")
    select: str = setting("entropy", ("entropy", "frequency"), "", "how contexts are ranked")
    contexts: int | str = setting(50_000, _or_auto(whole(1)), "auto|D",
        "how many contexts to keep; auto grows with the corpus from 42,000")
    weighting: str = setting("pwc", ("raw", "pwc", "pcw", "pmi", "tf-idf", "tf-icf", "soft-pmi"),
        "", "how counts become values")
    smoothing: float = setting(1.0, FRACTION, "ALPHA", "the power of a context's sum in PMI")
    pmi_scale: float | str = setting(1.0,
        _or_auto(real("auto or a number from 0.01 to 100", lambda x: 0.01 <= x <= 100)),
        "auto|S", "soft-pmi is log(1 + S * count / expected count); auto tunes theta, which is 1/S")
    transform: str = setting("power", ("power", "log", "tanh", "box-cox", "auto", "none"), "",
        "how values are spread out")
    theta: float | None = setting(None, auto_or(POSITIVE), "auto|X",
        "the transform's parameter (default: auto, by annealing)")
    reduction: str = setting("svd", ("svd", "hpca", "random"), "",
        "centred SVD, uncentred SVD, or random projection")
    svd_passes: int | None = setting(None, auto_or(whole(1, 100)), "auto|N",
        "passes of the SVD over the matrix (default: auto)")
    refine: int = setting(0, whole(0, 100), "SWEEPS", "improve the SVD's result by weighted least squares")
    start_from: str | None = setting(None, some_text, "RUN|VECTORS",
        "adapt these vectors to the corpus; the result stays in their space")
    halfway: int = setting(300, whole(1), "N",
        "with --start-from, a word that occurs this often moves halfway to the corpus's own vector",
        before=20, needs="start_from")
    keep_given_words: bool = setting(False, switch, "",
        "with --start-from, keep the given words that the corpus lacks", needs="start_from")
    dim: int = setting(50, whole(1), "K", "the length of a vector")
    scale: float = setting(0.1, real("a number from 1e-12 to 1e12", lambda x: 1e-12 <= x <= 1e12),
        "LAMBDA", "each dimension's standard deviation")
    singular_power: float = setting(0.0, FRACTION, "P",
        "weight each dimension by this power of its singular value")
    context_weight: float = setting(0.0, WEIGHT, "WEIGHT", "add this much of a word's vector as a context")
    subwords: float | str | None = setting(None, none_or(_or_auto(WEIGHT)), "auto|WEIGHT",
        "add this much of what character n-grams say, and give unseen words a vector")
    unit_length: bool = setting(False, switch, "", "give every vector the same length")
    seed: int = setting(0, whole(0, 2**63 - 1), "N", "the seed of every random choice")
    # fmt: on

    @property
    def family(self) -> str:
        """Of the tuned transform. Soft PMI is the `log` of the ratio of a count to its expectation."""
        return "log" if self.weighting == "soft-pmi" and self.pmi_scale == "auto" else self.transform

    def grown(self, tokens: int) -> dict[str, int]:
        """The numbers for the settings that are `auto`. More text can fill more contexts, and wider ones."""
        factor = max(1, tokens / 50e6) ** 0.3
        return {
            name: min(step * round(least * factor / step), most)
            for name, (least, step, most) in _GROWING.items()
            if getattr(self, name) == "auto"
        }

    def check_method(self) -> None:
        if self.context in ("mixed", "line") and self.subsample and self.thinning == "draw":
            raise RsvError(
                f"--context {self.context} needs every token in its place: give --thinning weights"
            )
        if self.refine and (self.weighting, self.transform) != ("soft-pmi", "none"):
            raise RsvError(
                "--refine, which --preset best uses, needs --weighting soft-pmi and --transform none: "
                "give --preset paper, or --refine 0"
            )
        if (self.weighting, self.pmi_scale) == ("soft-pmi", "auto") and self.transform != "none":
            raise RsvError(
                "--pmi-scale auto is itself the tuned transform: give a number, or --transform none"
            )
        if self.keep_given_words and not self.start_from:
            raise RsvError("--keep-given-words has no meaning without --start-from")
        if self.theta is None:
            return
        if self.family in ("auto", "none"):
            raise RsvError(f"--theta has no meaning with --transform {self.transform}: name a transform")
        if self.transform in ("power", "box-cox") and self.theta > 1:
            raise RsvError(f"--theta must be above 0 and at most 1 for the {self.transform} transform")


class MethodKeywords(TypedDict, total=False):
    """The same names, for editors and type checkers."""

    preset: str
    min_count: int | str | None
    max_words: int | None
    vocabulary: str | os.PathLike[str] | None
    context: str
    window: int | str
    bag_words: int | str
    positional_words: int
    positional_weight: float
    subsample: float | str | None
    thinning: str
    select: str
    contexts: int | str
    weighting: str
    smoothing: float
    pmi_scale: float | str
    transform: str
    theta: float | str | None
    reduction: str
    svd_passes: int | str | None
    refine: int
    start_from: str | os.PathLike[str] | None
    halfway: int
    keep_given_words: bool
    dim: int
    scale: float
    singular_power: float
    context_weight: float
    subwords: float | str | None
    unit_length: bool
    seed: int


# The settings that say which of the stored text counts. They are recorded as part of the method.


def _conditions(value: Any) -> tuple[str, ...] | None:
    texts = [value] if isinstance(value, str) else value
    if not isinstance(texts, list | tuple) or not all(isinstance(text, str) for text in texts):
        raise ValueError("a condition such as 'year>=1945', or a list of them")
    return None if list(texts) in ([], ["none"]) else tuple(texts)


def _phrases(value: Any) -> str | None:
    if not isinstance(value, str | os.PathLike) or not value:
        raise ValueError("auto, none, or a file with a phrase on each line")
    return None if value == "none" else str(value)


def _words(value: Any) -> tuple[str, ...]:
    words = value.replace(",", " ").split() if isinstance(value, str) else value
    if not isinstance(words, list | tuple | set | frozenset) or not all(isinstance(w, str) for w in words):
        raise ValueError("words with commas between them, or none")
    return () if value == "none" else tuple(sorted(set(words)))


@dataclass(frozen=True, kw_only=True)
class ViewSettings:
    # fmt: off
    where: tuple[str, ...] | None = setting(None, _conditions, "CONDITION",
        "count only documents such as 'year>=1945', party=Whig,Democratic or 'file=1990-*'; all must hold",
        group="method", repeated=True)
    dedupe: bool = setting(False, switch, "",
        "count a sentence of eight tokens or more only once", group="method")
    phrases: str | None = setting(None, _phrases, "auto|FILE",
        "join terms such as new york into one word: those that the counts show, or those in a file",
        group="method")
    phrase_threshold: float = setting(0.5, FRACTION, "SCORE",
        "the normalised PMI that a phrase must pass", group="method")
    connectors: tuple[str, ...] | None = setting(None, _words, "WORD,...",
        "words that may stand only inside a phrase (default: English function words, such as of)",
        group="method")
    # fmt: on


class ViewKeywords(TypedDict, total=False):
    """The same names, for editors and type checkers."""

    where: str | list[str] | tuple[str, ...] | None
    dedupe: bool
    phrases: str | os.PathLike[str] | None
    phrase_threshold: float
    connectors: str | list[str] | tuple[str, ...] | None
