"""Printing users' words: as text, never as commands to the terminal, and in columns that line up."""

import sys
import unicodedata
from collections.abc import Iterable, Sequence

_UNSAFE_CATEGORIES = ("Cc", "Cs", "Zl", "Zp")
# These reorder the rest of the line. Other invisible characters, such as joiners, belong to words.
_BIDI_CONTROLS = ("LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI")
_WIDEST_COLUMN = 40  # one very long word must not push every row apart


def shown(text: str) -> str:
    """The text with backslash escapes for control characters and for what the output cannot encode."""
    safe = "".join(ascii(character)[1:-1] if _is_unsafe(character) else character for character in text)
    encoding = sys.stdout.encoding or "utf-8"
    return safe.encode(encoding, "backslashreplace").decode(encoding)


def print_table(rows: Iterable[Sequence[str]], align: str = "", indent: int = 0) -> None:
    """Print cells in columns. `align` holds `<` or `>` for each column; left is the default."""
    cells = [[shown(cell) for cell in row] for row in rows]
    widths: dict[int, int] = {}
    for row in cells:
        for column, cell in enumerate(row):
            widths[column] = max(widths.get(column, 0), min(_width(cell), _WIDEST_COLUMN))
    for row in cells:
        padded = (_pad(cell, widths[column], align[column : column + 1]) for column, cell in enumerate(row))
        print(" " * indent + "  ".join(padded).rstrip(" "))


def _is_unsafe(character: str) -> bool:
    return (
        unicodedata.category(character) in _UNSAFE_CATEGORIES
        or unicodedata.bidirectional(character) in _BIDI_CONTROLS
    )


def _pad(cell: str, width: int, side: str) -> str:
    padding = " " * (width - _width(cell))
    return padding + cell if side == ">" else cell + padding


def _width(text: str) -> int:
    """Terminal cells: none for a mark or a joiner, two for an East Asian character."""
    return sum(
        1 + (unicodedata.east_asian_width(character) in "WF")
        for character in text
        if unicodedata.category(character) not in ("Mn", "Me", "Cf")
    )
