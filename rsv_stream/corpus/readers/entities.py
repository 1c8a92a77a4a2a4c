"""Character references in SGML and in WikiExtractor's output."""

import html
import re
from html.entities import html5

# Only with its semicolon: `html.unescape` alone would find the sign ¬ in "R&nothing".
_REFERENCE = re.compile(r"&(#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});")
_TREC = {"hyph": "-", "blank": " "}


def _character(match: re.Match[str]) -> str:
    name = match[1]
    if name.startswith("#"):
        return html.unescape(match[0])
    return _TREC.get(name) or html5.get(f"{name};") or html5.get(f"{name.lower()};") or match[0]


def unescape(text: str) -> str:
    """Replace known references by their characters, once."""
    return _REFERENCE.sub(_character, text) if "&" in text else text
