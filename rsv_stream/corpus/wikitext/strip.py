"""Turns the wikitext of a batch of pages into plain text, in one call and without the GIL.

`_strip_pages` lists the passes. Those for tags, braces and links have their own files. The last two are here:
`join_paragraphs` for the markup of lines, and `write_plain` for entities and white space.
"""

from collections.abc import Iterable, Mapping, Sequence
from html.entities import html5
from typing import NamedTuple

import numpy as np

from rsv_stream.corpus.wikitext.braces import Patterns, choose_variants, compiled, replace_templates
from rsv_stream.corpus.wikitext.links import keep_labels, namespace_keys
from rsv_stream.corpus.wikitext.scanning import (
    ALPHANUMERIC,
    BLANK,
    BREAK,
    END,
    EXACT,
    HOLE,
    NEWLINE,
    SEAM,
    SHIELD,
    SHIELDED,
    SPACE,
    TOO_DEEP,
    ZERO,
    Bytes,
    Numbers,
    byte_set,
    copy_until,
    find_name,
    name_key,
    put,
    run_length,
    seek,
    skip,
)
from rsv_stream.corpus.wikitext.tags import TAG_COUNT, drop_extensions, drop_html
from rsv_stream.native.jit import kernel

MAX_NESTING = 10_000  # openers of one kind at once, closed or not; MediaWiki expands templates 100 deep
_SLACK = 256  # the text of templates may reach so far past twice the size of their page

_LINE_END = byte_set(b"\n\0")
_QUOTE = byte_set(b"'\n\0")
_INDENT = BLANK | byte_set(b":")
_LIST_MARK = byte_set(b"*#:;")
_LIST_MARKS = BLANK | _LIST_MARK
_ROW_MARK = byte_set(b"|!")

_ENTITIES = sorted((name_key(name[:-1], EXACT), value) for name, value in html5.items() if name.endswith(";"))
_ENTITY_KEYS = np.array([key for key, _ in _ENTITIES])
_ENTITY_CODES = np.array([[*map(ord, value), 0][:2] for _, value in _ENTITIES])  # one or two characters
_DIGITS = np.array([int(chr(byte), 36) if ALPHANUMERIC[byte] else 36 for byte in range(256)])

_HIGH = bytes(range(128, 256))
_SPECIAL = byte_set(bytes(range(SPACE + 1)) + b"&_(")
_WORD = ALPHANUMERIC | byte_set(_HIGH)
_CAPITALS = byte_set(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ" + _HIGH)
_LEFTOVERS = byte_set(b" ,;:" + bytes([HOLE, SEAM]))
_NOTES = byte_set(bytes([HOLE, SEAM]))


class Stripped(NamedTuple):
    text: bytes  # a paragraph a line
    starts: Numbers  # where each page's text starts
    refused: list[int]  # the pages that are left out for nesting too deeply


@kernel
def _strip_pages(
    pages: Bytes,
    starts: Numbers,
    namespaces: Numbers,
    patterns: Patterns,
    scratch: tuple[Bytes, Bytes, Bytes, Numbers, Numbers],
    refused: Bytes,
    places: Numbers,
    out: Bytes,
) -> int:
    """Each pass reads from one buffer and writes to the other."""
    one, other, spare, stack, unclosed = scratch
    at = ZERO
    for page in range(len(refused)):
        places[page] = at
        reach = 2 * (starts[page + 1] - starts[page]) + _SLACK
        drop_extensions(pages[starts[page] :], one, unclosed)
        refused[page] = (
            replace_templates(one, other, stack, patterns, spare[:reach]) == TOO_DEEP
            or drop_html(other, one, stack) == TOO_DEEP
            or keep_labels(one, other, stack, namespaces) == TOO_DEEP
            or join_paragraphs(other, one, stack) == TOO_DEEP
        )
        if not refused[page]:
            choose_variants(one, other)
            at = write_plain(other, out, at)
    return at


class Stripper:
    """Turns the wikitext of one wiki into plain text, given its names for files and categories.

    `templates` holds a pattern for each template whose text is kept.
    """

    def __init__(self, namespaces: Iterable[str] = (), templates: Mapping[str, str] | None = None) -> None:
        self._namespaces = namespace_keys(namespaces)
        self._patterns = compiled(templates or {})

    def strip(self, pages: Sequence[bytes]) -> Stripped:
        """Pages are UTF-8 without the control characters that XML forbids."""
        joined = np.frombuffer(bytearray(b"\0").join([*pages, b""]), np.uint8)
        sizes = [len(page) + 1 for page in pages]
        rooms = [3 * size + _SLACK + 2 for size in sizes]  # memory that is not reached costs nothing
        longest = max(rooms, default=0)
        scratch = (
            np.empty(longest, np.uint8),
            np.empty(longest, np.uint8),
            np.empty(longest, np.uint8),
            np.empty((MAX_NESTING, 3), np.int64),
            np.empty(TAG_COUNT, np.int64),
        )
        refused, places = np.zeros(len(pages), np.uint8), np.zeros(len(pages), np.int64)
        out = np.empty(sum(rooms) * 6 // 5 + 1, np.uint8)  # entities grow too: at most &nGt; to six bytes
        starts = np.cumsum([0, *sizes])
        length = _strip_pages(joined, starts, self._namespaces, self._patterns, scratch, refused, places, out)
        return Stripped(out[:length].tobytes(), places, np.flatnonzero(refused).tolist())


@kernel
def _false_bold(text: Bytes, i: int) -> int:
    """Where ''' is an apostrophe and an italic mark, as in ''Titanic'''s, by MediaWiki's rule; or -1."""
    start, italics, bolds = i, 0, 0
    best, best_rank = -1, 0
    i = seek(text, i, _QUOTE)
    while text[i] == ord("'"):
        quotes = run_length(text, i)
        italics += quotes == 2 or quotes >= 5
        bolds += quotes >= 3
        if quotes == 3:
            after_space = i == start or text[i - 1] == SPACE
            rank = 1 if after_space else 3 if i > start + 1 and text[i - 2] == SPACE else 2
            if rank > best_rank:
                best, best_rank = i, rank
        i = seek(text, i + quotes, _QUOTE)
    return best if italics % 2 and bolds % 2 else -1


@kernel
def _copy_line(text: Bytes, i: int, out: Bytes, at: int) -> tuple[int, int]:
    """Copy the rest of a line without its bold and italic marks."""
    false_bold = _false_bold(text, i)
    while True:
        i, at = copy_until(text, i, out, at, _QUOTE)
        if _LINE_END[text[i]]:
            return i, at
        quotes = run_length(text, i)
        for _ in range(1 if quotes == 1 or quotes == 4 or i == false_bold else quotes - 5):
            at = put(out, at, ord("'"))
        if quotes > 1:
            at = put(out, at, SEAM)
        i += quotes


@kernel
def _copy_heading(text: Bytes, i: int, out: Bytes, at: int) -> tuple[int, int]:
    start, level = at, run_length(text, i)
    i, at = _copy_line(text, i + level, out, at)
    while at > start and BLANK[out[at - 1]]:
        at -= 1
    while at > start and out[at - 1] == ord("="):
        at -= 1
    return i, at


@kernel
def _copy_block(text: Bytes, i: int, out: Bytes, at: int) -> tuple[int, int, bool]:
    """Copy a line without the marks that open it, and say whether it is part of a paragraph."""
    first = skip(text, i, BLANK)
    if text[first] == ord("="):
        i, at = _copy_heading(text, first, out, at)
        return i, at, False
    start = i
    if _LIST_MARK[text[first]]:
        start = skip(text, first, _LIST_MARKS)
    elif text[first] == ord("-") and run_length(text, first) >= 4:
        start = first + run_length(text, first)
    in_paragraph = start == i and text[i] != SPACE and not _LINE_END[text[first]]
    i, at = _copy_line(text, start, out, at)
    return i, at, in_paragraph


@kernel
def join_paragraphs(text: Bytes, out: Bytes, stack: Numbers) -> int:
    """Drop tables, and put each paragraph, heading and list item on a line of its own.

    Templates often open or close tables. So rows are dropped even outside one, and a table that is never
    closed loses only its rows.
    """
    i = at = depth = ZERO
    after_paragraph = False
    while text[i] != END:
        first = skip(text, i, _INDENT)
        start, in_paragraph = at, False
        if text[first] == ord("{") and text[first + 1] == ord("|"):
            if depth == len(stack):
                return TOO_DEEP
            stack[depth, 0] = at
            depth += 1
        elif depth and text[first] == ord("|") and text[first + 1] == ord("}"):
            depth -= 1
            i, at = _copy_line(text, first + 2, out, put(out, stack[depth, 0], HOLE))
        elif not _ROW_MARK[text[first]]:
            i, at, in_paragraph = _copy_block(text, i, out, at)
        if in_paragraph and after_paragraph:
            out[start - 1] = SPACE
        after_paragraph = in_paragraph
        i = seek(text, i, _LINE_END)
        if text[i] == NEWLINE:
            i, at = i + 1, put(out, at, NEWLINE)
    return put(out, at, END) - 1


@kernel
def _put_space(out: Bytes, at: int) -> int:
    return put(out, at, SPACE) if at and out[at - 1] > SPACE else at


@kernel
def _end_line(out: Bytes, at: int) -> int:
    if at and out[at - 1] == SPACE:
        at -= 1
    return put(out, at, NEWLINE) if at and out[at - 1] != NEWLINE else at


@kernel
def _put_character(out: Bytes, at: int, code: int) -> int:
    """Write UTF-8. Controls, the no-break space and numbers that are no character become a space."""
    if code <= SPACE or 0x7F <= code <= 0xA0 or 0xD800 <= code <= 0xDFFF or code > 0x10FFFF:
        return _put_space(out, at)
    if code < 0x80:
        return put(out, at, code)
    more = 1 if code < 0x800 else 2 if code < 0x10000 else 3
    at = put(out, at, (0xFF80 >> more) & 0xFF | code >> 6 * more)
    for shift in range(6 * more - 6, -1, -6):
        at = put(out, at, 0x80 | (code >> shift) & 0x3F)
    return at


@kernel
def _decode_entity(text: Bytes, i: int, out: Bytes, at: int) -> tuple[int, int]:
    if text[i + 1] == ord("#"):
        base = 16 if text[i + 2] | 0x20 == ord("x") else 10
        start = stop = i + 3 if base == 16 else i + 2
        code = 0
        while _DIGITS[text[stop]] < base:
            code = min(code * base + _DIGITS[text[stop]], 0x110000)
            stop += 1
        if stop > start and text[stop] == ord(";"):
            return stop + 1, _put_character(out, at, code)
    stop = skip(text, i + 1, ALPHANUMERIC)
    if text[stop] == ord(";"):
        row = find_name(_ENTITY_KEYS, text, i + 1, stop, EXACT)
        if row >= 0:
            at = _put_character(out, at, _ENTITY_CODES[row, 0])
            return stop + 1, _put_character(out, at, _ENTITY_CODES[row, 1]) if _ENTITY_CODES[row, 1] else at
    return i + 1, put(out, at, ord("&"))


@kernel
def _drop_magic_word(text: Bytes, i: int, out: Bytes, at: int) -> tuple[int, int]:
    """Drop a switch such as __NOTOC__ or __БЕЗ_ОГЛАВЛЕНИЯ__."""
    stop = i + 1
    while text[stop] == ord("_") and _CAPITALS[text[stop + 1]]:
        stop = skip(text, stop + 1, _CAPITALS)
    if stop > i + 1 and text[stop] == ord("_") and text[stop + 1] == ord("_"):
        return stop + 2, at
    return i + 1, put(out, at, ord("_"))


@kernel
def _open_parenthesis(text: Bytes, i: int, out: Bytes, at: int) -> tuple[int, int]:
    """Tidy the brackets that a dropped template leaves, as in "Paris ()" and "Plato (; 428 BC)"."""
    stop = skip(text, i + 1, _LEFTOVERS)
    for j in range(i + 1, stop):
        if text[j] == HOLE:
            if text[stop] != ord(")"):
                return stop, put(out, at, ord("("))
            text[stop] = HOLE
            return stop, at - 1 if at and out[at - 1] == SPACE else at
    return i + 1, put(out, at, ord("("))


@kernel
def _pass_control(text: Bytes, i: int, out: Bytes, at: int) -> tuple[int, int]:
    byte = text[i]
    if byte == HOLE:
        i = skip(text, i, _NOTES)
        return i, _put_space(out, at) if at and _WORD[out[at - 1]] and _WORD[text[i]] else at
    if byte in (NEWLINE, BREAK):
        return i + 1, _end_line(out, at)
    if SHIELD <= byte < SHIELD + len(SHIELDED):
        return i + 1, put(out, at, SHIELDED[byte - SHIELD])
    return i + 1, at if byte == SEAM else _put_space(out, at)


@kernel
def write_plain(text: Bytes, out: Bytes, at: int) -> int:
    """Add a page to `out`, as ended lines with single spaces and none empty. Returns the new length."""
    i = ZERO
    while True:
        i, at = copy_until(text, i, out, at, _SPECIAL)
        if text[i] == SPACE:
            if at and out[at - 1] > SPACE:  # `_put_space`, but a call for each word would double the time
                at = put(out, at, SPACE)
            i += 1
        elif text[i] == END:
            return _end_line(out, at)
        elif text[i] == ord("&"):
            i, at = _decode_entity(text, i, out, at)
        elif text[i] == ord("_"):
            i, at = _drop_magic_word(text, i, out, at)
        elif text[i] == ord("("):
            i, at = _open_parenthesis(text, i, out, at)
        else:
            i, at = _pass_control(text, i, out, at)
