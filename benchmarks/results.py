"""How the experiments keep their results and print them."""

import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

_ESCAPES = str.maketrans({mark: "\\" + mark for mark in "\\`*_[]<>|&"})


def kept(path: Path, make: Callable[[], Any]) -> Any:
    """What `make` gives, by way of a JSON file: an experiment that was stopped goes on where it was."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        (draft := path.with_suffix(".partial")).write_text(json.dumps(make()))
        draft.replace(path)
    return json.loads(path.read_text())


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A table whose cells stay plain text. A float gets three decimals, and None an empty cell."""
    lines = [map(_cell, header), ["---"] * len(header), *(map(_cell, row) for row in rows)]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def _cell(value: object) -> str:
    text = "" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)
    return text.translate(_ESCAPES)
