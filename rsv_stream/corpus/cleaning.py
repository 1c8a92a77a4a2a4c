"""What saving leaves in prose: hard-wrapped lines, HTML's tags and entities, and Excel's escapes.

Each has a function that undoes it, and those that need a flag have a warning that suggests it.
"""

import dataclasses
import html
import re
from collections.abc import Callable, Iterator
from html.entities import html5
from itertools import pairwise

import numpy as np
from lxml.html import defs
from numpy.typing import NDArray

from rsv_stream.corpus.batches import Batch, Text, rewritten
from rsv_stream.corpus.tokens.tokeniser import UNSPACED_LETTER
from rsv_stream.io.faults import ReadReport
from rsv_stream.native.jit import kernel

_LINE_FEED, _SPACE, _HYPHEN = b"\n -"
_JOINING_RULES = 3  # runs with earlier token rules keep a space at every line break
_WORD_BYTES = 100  # how much is looked at on each side of a line break

_UNSPACED_PAIR = re.compile(UNSPACED_LETTER * 2)
_UNSPACED_LINE = re.compile(rf"\n[ \t]*+{UNSPACED_LETTER}")
_UNSPACED_BREAK = re.compile(rf"(?<={UNSPACED_LETTER})[ \t\r]*+\n[ \t\r\n]*+(?={UNSPACED_LETTER})")
_HYPHENATED = re.compile(r"(\w)[\u0300-\u036f]*([-\u2010\u00ad¬⸗])$")
_COMPOUND = re.compile(r"\w[-\u2010]\w")
_CONJUNCTIONS = ("and", "und", "oder")  # as in "pre- and post-war"

# A character reference needs its semicolon: `html.unescape` alone would find the sign ¬ in "R&nothing".
_REFERENCE = re.compile(r"&(#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});")
_TREC = {"hyph": "-", "blank": " "}

# Elements that stand apart from the text around them.
BLOCKS = frozenset(
    """address article aside blockquote body br caption center dd details div dl dt fieldset figcaption figure
    footer form h1 h2 h3 h4 h5 h6 head header hr html legend li main nav ol option p pre section summary table
    tbody td tfoot th thead title tr ul""".split()  # noqa: SIM905
)
_NAMES = defs.tags | BLOCKS | {"o:p", "picture"}
# Only HTML's own names, and only attributes with values: <unk>, <3 and "a <b and c> d" are text.
_TAG = re.compile(
    r"""<(?:!--[^<>]*+(?<=--)|!doctype[^<>]*+
        | (script|style)\b[^<>]*+>(?:[^<]++|<(?!/?\1))*+</\1\s*+
        | /?([a-z][a-z0-9:]*+)
          (?:\s++[\w:-]++\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s<>]++)(?:\s++[\w-]++(?!\s*=))*+)*+\s*+/?)>""",
    re.IGNORECASE | re.VERBOSE,
)

_UNDERSCORE, _X, _ZERO = b"_x0"
_EXCEL_ESCAPE = re.compile(rb"_x00[01][0-9A-Fa-f]_")  # such as _x000D_ for a carriage return

_SAMPLE_BYTES, _SAMPLE_LINES = 1 << 15, 20
_BYTES_A_TAG = 2000  # HTML that is rarer than this gets no warning

_HTML = re.compile(
    rb"&(?:amp|lt|gt|quot|apos|nbsp|[a-zA-Z]{1,2}(?:acute|uml|quo)|#x?\w{2,6});"
    rb"|</(?!s>)[a-z]\w{0,5}>|<br ?/?>"
)
# If most lines of a text begin so, it gets this warning.
_OPENINGS = [
    (
        re.compile(
            rb"""\"?\[?\{\\?['"][^'"]+['"]:"""  # an object
            rb"""|\[[\[(]?(?:'[^']*'|"[^"]*")(?:, ?['"]|\]$)"""  # a list of strings
            rb"""|b(['"]).*\1$"""
        ),
        "the text looks like Python or JSON values written as strings, so their brackets, quotes and keys "
        "are counted as words: save the values themselves, as JSON lines or Parquet",
    ),
    (
        re.compile(rb'"[^" ]*" "'),
        "the text looks like a table with spaces between quoted cells, as R's write.table saves it, so all "
        "its columns are counted: save it as CSV",
    ),
]


@kernel
def _join_lines(text: NDArray[np.uint8], gaps: NDArray[np.int64]) -> int:
    """Replaces each lone line feed with a space. Lists the gaps that may lie in a word, and counts them."""
    feeds = last = found = 0  # `feeds` counts those in the current run of white space
    for at in range(len(text)):
        byte = text[at]
        if byte == _LINE_FEED:
            feeds, last = feeds + 1, at
        elif feeds and byte != _SPACE and not 9 <= byte <= 13:
            if feeds == 1:
                text[last] = _SPACE
                while last and (text[last - 1] == _SPACE or 9 <= text[last - 1] <= 13):
                    last -= 1
                lead = last - 1  # the first byte of the character before the gap
                while lead > 0 and text[lead] & 0xC0 == 0x80:
                    lead -= 1
                if last and (text[lead] == _HYPHEN or text[lead] == 0xC2 or text[lead] >= 0xE0):
                    gaps[found, 0], gaps[found, 1] = last, at
                    found += 1
            feeds = 0
    if feeds == 1:
        text[last] = _SPACE
    return found


def unwrap(data: bytes, token_rules: int) -> bytes:
    """Turn line feeds into spaces, except around blank lines, and rejoin the words that they split."""
    text, gaps = np.frombuffer(data, np.uint8).copy(), np.empty((len(data) // 2 + 1, 2), np.int64)
    found = _join_lines(text, gaps)
    data = text.tobytes()
    if token_rules < _JOINING_RULES or not found:
        return data
    joined, done = bytearray(), 0
    for start, stop in gaps[:found]:
        before = data[max(start - _WORD_BYTES, 0) : start].rsplit(None, 1)[-1].decode(errors="replace")
        after = data[stop : stop + _WORD_BYTES].split(None, 1)[0].decode(errors="replace")
        if (dropped := _dropped_in_joining(before, after)) is not None:
            joined += data[done : start - len(dropped.encode())]
            done = stop
    return bytes(joined) + data[done:]


def _dropped_in_joining(before: str, after: str) -> str | None:
    """What to drop when the two sides of a line break are joined: a hyphen or "". None if they stay apart."""
    if _UNSPACED_PAIR.match(before[-1] + after[0]):
        return ""
    end = _HYPHENATED.search(before[-4:])
    if not end or not after[0].isalnum() or after in _CONJUNCTIONS:
        return None
    letter, hyphen = end.groups()
    is_same_case = (letter + after[0]).isalpha() and letter.isupper() == after[0].isupper()
    is_in_compound = _COMPOUND.search(before) or _COMPOUND.search(after)
    return hyphen if is_same_case and not is_in_compound else ""


def unwrap_string(text: str, token_rules: int) -> str:
    """`unwrap` for a string with any kind of line end."""
    data = text.replace("\r\n", "\n").replace("\r", "\n").encode(errors="surrogatepass")
    return unwrap(data, token_rules).decode(errors="surrogatepass")


def join_unspaced(paragraph: str, token_rules: int) -> str:
    """Drop the line breaks between letters of a script that is written without spaces, such as Chinese."""
    if paragraph.isascii() or token_rules < _JOINING_RULES or not _UNSPACED_LINE.search(paragraph):
        return paragraph
    return _UNSPACED_BREAK.sub("", paragraph)


def looks_wrapped(head: bytes) -> bool:
    """Whether many lines stop near one margin, in the middle of a sentence."""
    lines = [line.rstrip() for line in head.decode(errors="ignore").split("\n")]
    widths = sorted(len(line) for line in lines if line)
    if len(widths) < 5 or not 40 <= (margin := widths[len(widths) * 9 // 10]) <= 132:
        return False
    broken = sum(
        margin - 15 <= len(line) <= margin + 5 and line[-1] not in ".!?" and after.lstrip()[:1].islower()
        for line, after in pairwise(lines)
    )
    return broken >= 0.35 * len(widths)


def _character(match: re.Match[str]) -> str:
    name = match[1]
    if name.startswith("#"):
        return html.unescape(match[0])
    return _TREC.get(name) or html5.get(f"{name};") or html5.get(f"{name.lower()};") or match[0]


def unescape(text: str) -> str:
    """Replace known references by their characters, once."""
    return _REFERENCE.sub(_character, text) if "&" in text else text


def _replacement(tag: re.Match[str]) -> str:
    name = (tag[2] or "").lower()
    if name and name not in _NAMES:
        return tag[0]
    return "\n" if name in BLOCKS else " " if name in ("", "img") else ""


def without_html(batch: Batch) -> Batch:
    if isinstance(batch, Text) and (b"<" in batch.data or b"&" in batch.data):
        return _rewritten(batch, _strip_html)
    return batch


def _strip_html(data: bytes) -> bytes:
    """Tags and entities are removed twice, since exports often escape their HTML."""
    text = data.decode()
    for _ in range(2):
        text = unescape(_TAG.sub(_replacement, text) if "<" in text else text)
    return text.encode()


def without_excel_escapes(batch: Batch) -> Batch:
    """A text that was once a cell of a workbook keeps them, whatever it is saved as."""
    if isinstance(batch, Text) and _has_excel_mark(np.frombuffer(batch.data, np.uint8)):
        return _rewritten(batch, excel_escapes_to_spaces)
    return batch


def excel_escapes_to_spaces(data: bytes) -> bytes:
    return _EXCEL_ESCAPE.sub(b" ", data) if _has_excel_mark(np.frombuffer(data, np.uint8)) else data


@kernel
def _has_excel_mark(data: NDArray[np.uint8]) -> bool:
    """Whether `_x0` occurs. A search in Python would slow the reading of every table by a twentieth."""
    found = False
    for at in range(len(data) - 2):
        found |= (data[at] == _UNDERSCORE) & (data[at + 1] == _X) & (data[at + 2] == _ZERO)
    return found


def _rewritten(batch: Text, rewrite: Callable[[bytes], bytes]) -> Text:
    data, documents = rewritten(batch.data, batch.documents, rewrite)
    return dataclasses.replace(batch, data=data, documents=documents)


def with_hints(batches: Iterator[Batch], notes: ReadReport) -> Iterator[Batch]:
    """Passes the batches on, and warns if the first still holds the syntax of some format."""
    for number, batch in enumerate(batches):
        if number == 0 and isinstance(batch, Text):
            for hint in _hints(batch.data[:_SAMPLE_BYTES]):
                notes.hint(hint)
        yield batch


def _hints(sample: bytes) -> Iterator[str]:
    if (b"&" in sample or b"<" in sample) and len(_HTML.findall(sample)) > max(len(sample) / _BYTES_A_TAG, 1):
        yield "the text has many HTML tags or entities, which are counted as words: --strip-html removes them"
    if lines := [line for line in sample.split(b"\n", _SAMPLE_LINES)[:_SAMPLE_LINES] if line]:
        for opening, hint in _OPENINGS:
            if 2 * sum(map(bool, map(opening.match, lines))) > len(lines):
                yield hint
