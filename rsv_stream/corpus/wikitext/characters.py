"""The last pass: entities, magic words, white space, and the markers that earlier passes left."""

from html.entities import html5

import numpy as np

from rsv_stream.corpus.wikitext.scanning import (
    ALPHANUMERIC,
    BREAK,
    END,
    EXACT,
    HOLE,
    NEWLINE,
    SEAM,
    SHIELD,
    SHIELDED,
    SPACE,
    ZERO,
    Bytes,
    byte_set,
    copy_until,
    find_name,
    name_key,
    put,
    skip,
)
from rsv_stream.native.jit import kernel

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
