"""Templates, parser functions and parameters, and the script variants of Chinese and Serbian wikis."""

from rsv_stream.corpus.wikitext.scanning import (
    ALPHANUMERIC,
    BLANK,
    END,
    HOLE,
    SEAM,
    TOO_DEEP,
    ZERO,
    Bytes,
    Numbers,
    byte_set,
    copy,
    copy_until,
    put,
    run_length,
    seek,
    skip,
)
from rsv_stream.corpus.wikitext.templates import Patterns, show
from rsv_stream.native.jit import kernel

_MOST_NESTED = 20  # each level copies the text inside it again
_BRACE = byte_set(b"{}\0")
_OPENER = byte_set(b"{\0")
_FLAGS = byte_set(b"ADHNRT-; ")
_SHOWING_FLAGS = byte_set(b"AR; ")
_VARIANT_CODE = byte_set(b"abcdefghijklmnopqrstuvwxyz-")
_IN_ENTITY = ALPHANUMERIC | byte_set(b"#")
_VARIANT_END = byte_set(b";}\0")


@kernel
def _replace(out: Bytes, start: int, stop: int, patterns: Patterns, spare: Bytes) -> int:
    """Replace the template `out[start:stop]`, which lacks its closing braces, with its text."""
    size = show(out[start + 2 : stop], patterns, spare[: max(len(spare) - start, 0)])
    if not size:
        return put(out, start, HOLE)
    return put(out, copy(spare, ZERO, size, out, put(out, start, SEAM)), SEAM)


@kernel
def _close(
    stack: Numbers, depth: int, closers: int, out: Bytes, at: int, patterns: Patterns, spare: Bytes
) -> tuple[int, int]:
    """Match a run of closing braces as MediaWiki does: three where both sides have them, else two."""
    while depth and closers >= 2:
        matched = min(closers, stack[depth - 1, 1], 3)
        closers -= matched
        stack[depth - 1, 1] -= matched
        start = stack[depth - 1, 0] + stack[depth - 1, 1]
        if matched == 2 and stack[depth - 1, 2] < _MOST_NESTED:
            at = _replace(out, start, at, patterns, spare)
        else:
            at = put(out, start, HOLE)
        stack[depth - 1, 2] += 1
        if stack[depth - 1, 1] < 2:
            depth -= 1
            if depth:
                stack[depth - 1, 2] = max(stack[depth - 1, 2], stack[depth, 2])
    for _ in range(closers):
        at = put(out, at, ord("}"))
    return depth, at


@kernel
def replace_templates(text: Bytes, out: Bytes, stack: Numbers, patterns: Patterns, spare: Bytes) -> int:
    """Replace each {{...}} that has a pattern, and drop the others and {{{...}}}.

    The stack holds where each run of braces starts, how many are open, and how many levels of templates it
    holds. No template's text ends later than `len(spare)`, and `out` has room for the page after that.
    """
    i = at = depth = ZERO
    while True:
        i, at = copy_until(text, i, out, at, _BRACE)
        if text[i] == END:
            return put(out, at, END) - 1
        braces = run_length(text, i)
        if text[i] == ord("}"):
            depth, at = _close(stack, depth, braces, out, at, patterns, spare)
        else:
            if braces >= 2:
                if depth == len(stack):
                    return TOO_DEEP
                stack[depth, 0], stack[depth, 1], stack[depth, 2] = at, braces, 0
                depth += 1
            at = copy(text, i, i + braces, out, at)
        i += braces


@kernel
def _after_code(text: Bytes, start: int) -> int:
    """Where the text after a code such as `zh-hans:` starts, or `start` if there is none."""
    code = skip(text, start, BLANK)
    colon = skip(text, code, _VARIANT_CODE)
    return (
        colon + 1 if colon >= code + 2 and text[colon] == ord(":") and text[colon + 1] != ord("/") else start
    )


@kernel
def _ends_variant(text: Bytes, semicolon: int, stop: int) -> bool:
    """Whether this semicolon ends a variant, and is not part of an entity or of the variant's text."""
    name = semicolon
    while _IN_ENTITY[text[name - 1]]:
        name -= 1
    if name < semicolon and text[name - 1] == ord("&"):
        return False
    return skip(text, semicolon + 1, BLANK) == stop or _after_code(text, semicolon + 1) > semicolon + 1


@kernel
def _shown_variant(text: Bytes, start: int, stop: int) -> tuple[int, int]:
    bar = skip(text, start, _FLAGS)
    if text[bar] == ord("|"):
        if skip(text, start, _SHOWING_FLAGS) < bar:
            return stop, stop
        start = bar + 1
    first = _after_code(text, start)
    if first == start:
        return start, stop
    end = seek(text, first, _VARIANT_END)
    while end < stop and not _ends_variant(text, end, stop):
        end = seek(text, end + 1, _VARIANT_END)
    return first, end


@kernel
def choose_variants(text: Bytes, out: Bytes) -> int:
    """Keep the text of -{text}-, and the first choice of -{zh-hans:one; zh-hant:other}-."""
    i = at = ZERO
    while True:
        i, at = copy_until(text, i, out, at, _OPENER)
        if text[i] == END:
            return put(out, at, END) - 1
        closer = seek(text, i + 1, _BRACE)
        if at and out[at - 1] == ord("-") and text[closer] == ord("}") and text[closer + 1] == ord("-"):
            start, stop = _shown_variant(text, i + 1, closer)
            out[at - 1] = SEAM
            i, at = closer + 2, put(out, copy(text, start, stop, out, at), SEAM)
        else:
            i, at = i + 1, put(out, at, ord("{"))
