"""The text field of a JSON object or a Parquet row."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

_MAX_LISTED = 30


def no_such_field(field: str, names: Iterable[str]) -> str:
    listed = ", ".join(name[:60] for name in islice(names, _MAX_LISTED)) or "none"
    return f"there is no field {field!r}; choose one with --text-field (the fields are: {listed})"


def texts_of(value: object, field: str) -> list[str]:
    """A string, each of a list of strings, or nothing for a null. Anything else is a ValueError."""
    if isinstance(value, str):
        return [value]
    texts: list[Any] = value if isinstance(value, list) else [value]
    if not all(text is None or isinstance(text, str) for text in texts):
        raise ValueError(f"the field {field!r} does not hold text; choose another with --text-field")
    return [text for text in texts if text]
