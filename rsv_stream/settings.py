"""The one settings object behind the flags, TOML recipes and Python."""

import codecs
import dataclasses
import difflib
import math
import numbers
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from rsv_stream.errors import RsvError

# lcm(1..15) = 360,360 units a pair leaves 64-bit counts room for four trillion tokens.
MAX_WINDOW = 15

_SOFT_PMI = {
    "select": "frequency",
    "weighting": "soft-pmi",
    "transform": "none",
    "subwords": 1.0,
    "unit_length": True,
}

PRESETS: dict[str, dict[str, Any]] = {
    "paper": {},
    "syntactic": {**_SOFT_PMI, "context": "positional"},
    "semantic": {
        **_SOFT_PMI,
        "context": "window",
        "window": 2,
        "subsample": 1e-4,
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

Parser = Callable[[Any], Any]


def _whole(low: int, high: float = math.inf) -> Parser:
    def parse(value: Any) -> int:
        if isinstance(value, str) and re.fullmatch(r"[+-]?[0-9]+(_[0-9]+)*", value):
            value = int(value)
        if (
            isinstance(value, bool)
            or not isinstance(value, numbers.Integral)
            or not low <= int(value) <= high
        ):
            raise ValueError(f"a whole number from {low} " + ("up" if high == math.inf else f"to {high}"))
        return int(value)

    return parse


def _real(wanted: str, holds: Callable[[float], bool]) -> Parser:
    def parse(value: Any) -> float:
        try:
            number = math.nan if isinstance(value, bool) else float(value)
        except (TypeError, ValueError):
            number = math.nan
        if not (math.isfinite(number) and holds(number)):
            raise ValueError(wanted)
        return number

    return parse


def _auto_or(parse: Parser) -> Parser:
    return lambda value: None if value == "auto" else parse(value)


def _none_or(parse: Parser) -> Parser:
    return lambda value: None if value in ("none", "0", 0) else parse(value)


def _switch(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError("true or false")
    return value


def _text(value: Any) -> str:
    if not isinstance(value, str | os.PathLike) or not value:
        raise ValueError("some text")
    return str(value)


def _encoding(value: Any) -> str:
    try:
        "".encode(value)  # refuses codecs that are not for text, such as zlib
        return codecs.lookup(value).name
    except (LookupError, TypeError):
        raise ValueError("the name of a text encoding, such as latin-1 or cp1252") from None


def _size(value: Any) -> int:
    match = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?) ?(?:([kmgt])(i?))?b?", str(value).lower())
    if match:
        power = "kmgt".index(match[2]) + 1 if match[2] else 0
        if size := int(float(match[1]) * (1024 if match[3] else 1000) ** power):
            return size
    raise ValueError("a size such as 512MB or 2GB")


def _setting(default: Any, group: str, parse: Parser | tuple[str, ...], value: str, about: str) -> Any:
    metadata = {"group": group, "parse": parse, "value": value, "about": about}
    return dataclasses.field(default=default, metadata=metadata)


_POSITIVE = _real("a number above 0", lambda x: x > 0)
_WEIGHT = _real("a number from 0 to 100", lambda x: 0 <= x <= 100)
_FRACTION = _real("a number from 0 to 1", lambda x: 0 <= x <= 1)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Every setting of a job, checked. `Settings.of` also applies the preset."""

    # fmt: off
    preset: str = _setting("paper", "method", tuple(PRESETS), "", "a set of defaults for the method")

    format: str = _setting("auto", "input", _text, "NAME",
        "auto, text, tokens, wikipedia, wikiextractor, sgml, conllu, trees, jsonl, parquet, wet, "
        "or module:Reader")
    encoding: str | None = _setting(None, "input", _encoding, "NAME", "the encoding, if it is not UTF-8")
    text_field: str = _setting("text", "input", _text, "NAME", "the JSON or Parquet field with the text")
    unwrap: bool = _setting(False, "input", _switch, "", "rejoin hard-wrapped lines of plain text")
    stories_only: bool = _setting(False, "input", _switch, "", 'keep only SGML documents of type="story"')
    on_error: str = _setting("stop", "input", ("stop", "skip"), "", "what to do about a bad file or record")
    shard_size: int = _setting(32_000_000, "input", _size, "SIZE", "the text that one task reads")

    lowercase: bool = _setting(True, "tokens", _switch, "", "put tokens in lower case")
    fold_numbers: bool = _setting(True, "tokens", _switch, "", "replace every number with <num>")
    tokenizer: str | None = _setting(None, "tokens", _text, "MODULE:FUNCTION", "another tokeniser")

    min_count: int | None = _setting(None, "method", _auto_or(_whole(1)), "N",
        "leave out rarer words (default: 5 for a small corpus, rising to 100 at a billion tokens)")
    max_words: int | None = _setting(None, "method", _whole(1), "N", "keep only the most frequent words")
    vocabulary: str | None = _setting(None, "method", _text, "FILE", "use just these words, one a line")
    context: str = _setting("left", "method", ("left", "window", "positional", "ancestors", "tree"), "",
        "what counts as a word's context")
    window: int = _setting(1, "method", _whole(1, MAX_WINDOW), "N", "how far a context reaches")
    subsample: float | None = _setting(None, "method", _none_or(_POSITIVE), "RATE",
        "thin out words that make up more than this share of the text")
    select: str = _setting("entropy", "method", ("entropy", "frequency"), "", "how contexts are ranked")
    contexts: int = _setting(50_000, "method", _whole(1), "D", "how many contexts to keep")
    weighting: str = _setting("pwc", "method", ("raw", "pwc", "pcw", "pmi", "tf-idf", "tf-icf", "soft-pmi"),
        "", "how counts become values")
    smoothing: float = _setting(1.0, "method", _FRACTION, "ALPHA", "the power of a context's sum in PMI")
    transform: str = _setting("power", "method", ("power", "log", "tanh", "box-cox", "auto", "none"), "",
        "how values are spread out")
    theta: float | None = _setting(None, "method", _auto_or(_POSITIVE), "auto|X",
        "the transform's parameter (default: auto, by annealing)")
    reduction: str = _setting("svd", "method", ("svd", "hpca", "random"), "",
        "centred SVD, uncentred SVD, or random projection")
    dim: int = _setting(50, "method", _whole(1), "K", "the length of a vector")
    scale: float = _setting(0.1, "method", _real("a number from 1e-12 to 1e12", lambda x: 1e-12 <= x <= 1e12),
        "LAMBDA", "each dimension's standard deviation")
    singular_power: float = _setting(0.0, "method", _FRACTION, "P",
        "weight each dimension by this power of its singular value")
    subwords: float | None = _setting(None, "method", _none_or(_WEIGHT), "WEIGHT",
        "add this much of what character n-grams say, and give unseen words a vector")
    unit_length: bool = _setting(False, "method", _switch, "", "give every vector the same length")
    seed: int = _setting(0, "method", _whole(0, 2**63 - 1), "N", "the seed of every random choice")

    workers: int | None = _setting(None, "running", _whole(1), "N", "tasks at once (default: the cores)")
    memory: int | None = _setting(None, "running", _size, "SIZE",
        "the most that the whole local job may use (default: half of the machine or container)")
    scheduler: str | None = _setting(None, "running", _text, "ADDRESS",
        "threads, processes, or a Dask scheduler such as tcp://HOST:8786")
    quiet: bool = _setting(False, "running", _switch, "", "show no progress and no summary")
    overwrite: bool = _setting(False, "running", _switch, "", "drop text that the run holds")
    force: bool = _setting(False, "running", _switch, "", "break another writer's lease on a remote run")
    verify: bool = _setting(False, "running", _switch, "", "read the whole run first, and redo damaged parts")
    # fmt: on

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if value is not None or field.default is not None:
                object.__setattr__(self, field.name, _checked(field, value))
        self._check_theta()

    def _check_theta(self) -> None:
        if self.theta is None:
            return
        if self.transform in ("auto", "none"):
            raise RsvError(f"--theta has no meaning with --transform {self.transform}: name a transform")
        if self.transform in ("power", "box-cox") and self.theta > 1:
            raise RsvError(f"--theta must be above 0 and at most 1 for the {self.transform} transform")

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """The given settings, over their preset's, over the defaults."""
        for name in given.keys() - FIELDS.keys():
            close = difflib.get_close_matches(name, FIELDS, 1)
            raise RsvError(f"there is no setting {name!r}" + (f": did you mean {close[0]}?" if close else ""))
        preset = PRESETS[_checked(FIELDS["preset"], given.get("preset", "paper"))]
        if given.get("transform", preset.get("transform")) != preset.get("transform"):
            preset = {**preset, "theta": None}  # a preset's θ belongs to its own transform
        return cls(**{**preset, **given})

    def group(self, *groups: str) -> dict[str, Any]:
        """The settings of these groups: input, tokens, method or running."""
        return {
            name: getattr(self, name) for name, field in FIELDS.items() if field.metadata["group"] in groups
        }


FIELDS = {field.name: field for field in dataclasses.fields(Settings)}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _checked(field: "dataclasses.Field[Any]", value: Any) -> Any:
    parse = field.metadata["parse"]
    try:
        if callable(parse):
            return parse(value)
        if value not in parse:
            raise ValueError("one of " + ", ".join(parse))
    except ValueError as error:
        raise RsvError(f"{flag(field.name)} must be {error}, not {value!r}") from None
    return value
