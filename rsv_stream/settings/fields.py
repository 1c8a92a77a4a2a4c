"""How a setting is declared, and the checks of its value."""

import codecs
import dataclasses
import difflib
import math
import numbers
import os
import re
from collections.abc import Callable, Collection, Iterable
from typing import Any

from rsv_stream.errors import RsvError

Parser = Callable[[Any], Any]


def whole(low: int, high: float = math.inf) -> Parser:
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


def real(wanted: str, holds: Callable[[float], bool]) -> Parser:
    def parse(value: Any) -> float:
        try:
            number = math.nan if isinstance(value, bool) else float(value)
        except (TypeError, ValueError):
            number = math.nan
        if not (math.isfinite(number) and holds(number)):
            raise ValueError(wanted)
        return number

    return parse


def auto_or(parse: Parser) -> Parser:
    return lambda value: None if value == "auto" else parse(value)


def none_or(parse: Parser) -> Parser:
    return lambda value: None if value in ("none", "0", 0) else parse(value)


def switch(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError("true or false")
    return value


def some_text(value: Any) -> str:
    if not isinstance(value, str | os.PathLike) or not value:
        raise ValueError("some text")
    return str(value)


def codec(value: Any) -> str:
    try:
        "".encode(value)  # refuses codecs that are not for text, such as zlib
        return codecs.lookup(value).name
    except (LookupError, TypeError):
        raise ValueError("the name of a text encoding, such as latin-1 or cp1252") from None


def byte_size(value: Any) -> int:
    match = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?) ?(?:([kmgt])(i?))?b?", str(value).lower())
    if match:
        power = "kmgt".index(match[2]) + 1 if match[2] else 0
        if size := int(float(match[1]) * (1024 if match[3] else 1000) ** power):
            return size
    raise ValueError("a size such as 512MB or 2GB")


POSITIVE = real("a number above 0", lambda x: x > 0)
WEIGHT = real("a number from 0 to 100", lambda x: 0 <= x <= 100)
FRACTION = real("a number from 0 to 1", lambda x: 0 <= x <= 1)


def setting(default: Any, parse: Parser | tuple[str, ...], value: str, about: str, **more: Any) -> Any:
    """`parse` is a check or the choices, and `value` names the value in `--help`.

    A stored record that lacks the setting means its default. Where that is not what earlier releases did,
    `before=` gives the value that is. `needs=` names a setting without which this one has no effect.
    """
    metadata = {"parse": parse, "value": value, "about": about, "before": default, **more}
    return dataclasses.field(default=default, metadata=metadata)


def refuse_unknown(given: Iterable[str], known: Collection[str], complaint: str) -> None:
    for name in set(given).difference(known):
        close = difflib.get_close_matches(name, known, 1)
        raise RsvError(f"{complaint} {name!r}" + (f": did you mean {close[0]}?" if close else ""))


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def checked(field: "dataclasses.Field[Any]", value: Any) -> Any:
    parse = field.metadata["parse"]
    try:
        if callable(parse):
            return parse(value)
        if value not in parse:
            raise ValueError("one of " + ", ".join(parse))
    except ValueError as error:
        raise RsvError(f"{flag(field.name)} must be {error}, not {value!r}") from None
    return value
