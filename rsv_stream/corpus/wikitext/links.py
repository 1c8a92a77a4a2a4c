"""Links: [[target|label]], [https://address label] and bare addresses."""

from collections.abc import Iterable

from rsv_stream.corpus.wikitext.scanning import (
    ALPHANUMERIC,
    BLANK,
    BREAK,
    END,
    FOLDED,
    HOLE,
    LOWER,
    NEWLINE,
    SEAM,
    TOO_DEEP,
    ZERO,
    Bytes,
    Numbers,
    byte_set,
    copy,
    copy_until,
    find_name,
    name_keys,
    put,
    run_length,
    seek,
    skip,
    spellings,
)
from rsv_stream.native.jit import kernel

# Names for categories that a dump does not list: short forms, earlier names, and those in other scripts.
_CATEGORY_ALIASES = """
    CAT KAT Categoria Categoría Catégorie Categorie Kategori Kategoria Kategoría Kategorie Kategorija
    Kategoriya Kaurian Kattegerie Katejori Sanat Törkem Turkum К Категория Категорија Категори Санат Тоба
    קט קאטעגאריע رده سانات پۆل श्र श्रेणी શ્રે শ্রেণী বিষয়শ্রেণী വ വി വിഭാഗം ବିଭାଗ
    ចំណាត់ក្រុម ចំនាត់ថ្នាក់ក្រុម 分类 分類 类 類 カテゴリ
""".split()  # noqa: SIM905

_NAMESPACES = ("File", "Image", "Media", "Category", *_CATEGORY_ALIASES)  # every wiki takes the English names
_TYPES = "djvu flac gif jpeg jpg mid mp3 mp4 mpg oga ogg ogv opus pdf png stl svg tif tiff wav webm webp xcf"
_PROTOCOLS = "ftp ftps git gopher http https irc ircs mms nntp sftp ssh svn telnet"
_EXTENSIONS = name_keys(_TYPES.split())
_SCHEMES = name_keys(_PROTOCOLS.split())
_SLASHLESS_SCHEMES = name_keys(["geo", "magnet", "mailto", "news", "sip", "sms", "tel", "urn", "xmpp"])
_LONG_LANGUAGE_CODES = name_keys(["minnan", "simple"])

_MARKUP = byte_set(b"[]:\n\0")
_TARGET_END = byte_set(b"[]{}<>|\n\0")
_PREFIX_END = byte_set(b":[]{}<>|\n\0")
_ADDRESS_END = byte_set(b'[]<>" \t\r\n\0' + bytes([SEAM, BREAK]))
_AFTER_ADDRESS = byte_set(b",;.:!?)'")
_LANGUAGE_CODE = byte_set(b"abcdefghijklmnopqrstuvwxyz-")

# A row of the stack is where the opener stands in the output, and its kind or else where its label starts.
_BRACKET, _EXTERNAL, _DROPPED = -3, -2, -1


def namespace_keys(names: Iterable[str]) -> Numbers:
    """The prefixes of links to drop."""
    return name_keys(each for name in (*_NAMESPACES, *names) for each in spellings(name))


@kernel
def _trimmed(text: Bytes, start: int, stop: int) -> int:
    while stop > start and BLANK[text[stop - 1]]:
        stop -= 1
    return stop


@kernel
def _names_a_file(text: Bytes, start: int, stop: int) -> bool:
    """A dump does not list its namespaces' aliases (Bild, Картинка), so the file's extension has to tell."""
    dot = stop = _trimmed(text, start, stop)
    while dot > start and ALPHANUMERIC[text[dot - 1]]:
        dot -= 1
    return bool(text[dot - 1] == ord(".")) and find_name(_EXTENSIONS, text, dot, stop, FOLDED) >= 0


@kernel
def _names_a_language(text: Bytes, start: int, colon: int) -> bool:
    if skip(text, start, _LANGUAGE_CODE) != colon:
        return False
    letters = skip(text, start, LOWER) - start
    return 2 <= letters <= 3 or find_name(_LONG_LANGUAGE_CODES, text, start, colon, FOLDED) >= 0


@kernel
def _is_dropped(text: Bytes, start: int, stop: int, namespaces: Numbers) -> bool:
    """Whether this target is a file, a category or the same article in another language."""
    colon = seek(text, start, _PREFIX_END)
    if colon in (start, stop):
        return False
    return (
        find_name(namespaces, text, start, _trimmed(text, start, colon), FOLDED) >= 0
        or _names_a_file(text, colon + 1, stop)
        or (bool(text[stop] != ord("|")) and _names_a_language(text, start, colon))
    )


@kernel
def _has_scheme(text: Bytes, start: int, colon: int) -> bool:
    slashes = bool(text[colon + 1] == ord("/") and text[colon + 2] == ord("/"))
    return slashes and find_name(_SCHEMES, text, start, colon, FOLDED) >= 0


@kernel
def _is_address(text: Bytes, i: int) -> bool:
    colon = skip(text, i, ALPHANUMERIC)
    if text[colon] != ord(":"):
        return bool(text[i] == ord("/") and text[i + 1] == ord("/"))
    return _has_scheme(text, i, colon) or (
        not _ADDRESS_END[text[colon + 1]] and find_name(_SLASHLESS_SCHEMES, text, i, colon, FOLDED) >= 0
    )


@kernel
def _open(text: Bytes, i: int, out: Bytes, at: int, namespaces: Numbers) -> tuple[int, int, int]:
    """Push the opening bracket at `i`, and copy it to the output in case it is never closed."""
    if text[i + 1] == ord("[") and not _is_address(text, i + 2):
        start = skip(text, i + 2, BLANK)
        stop = seek(text, start, _TARGET_END)
        piped = text[stop] == ord("|")
        if piped or (text[stop] == ord("]") and text[stop + 1] == ord("]")):
            label = stop + 1 if piped else start + 1 if text[start] == ord(":") else start
            after = stop + 1 if piped else stop
            kind = _DROPPED if _is_dropped(text, start, stop, namespaces) else at + label - i
            return after, copy(text, i, after, out, at), kind
    if _is_address(text, i + 1):
        return skip(text, seek(text, i + 1, _ADDRESS_END), BLANK), put(out, at, ord("[")), _EXTERNAL
    return i + 1, put(out, at, ord("[")), _BRACKET


@kernel
def _without_brackets(stack: Numbers, depth: int) -> int:
    while depth and stack[depth - 1, 1] < _DROPPED:
        depth -= 1
    return depth


@kernel
def _close(stack: Numbers, depth: int, closers: int, out: Bytes, at: int) -> tuple[int, int]:
    """Match a run of closing brackets."""
    while depth and closers:
        if closers == 2 and stack[depth - 1, 2]:  # these two belong to a link, whatever else is open in it
            depth = _without_brackets(stack, depth)
        start, kind = stack[depth - 1, 0], stack[depth - 1, 1]
        needed = 1 if kind < _DROPPED else 2
        if closers < needed:
            break
        depth, closers = depth - 1, closers - needed
        if kind == _BRACKET:
            at = put(out, at, ord("]"))
        elif kind == _DROPPED:
            at = put(out, start, HOLE)
        else:
            for i in range(start, start + 1 if kind == _EXTERNAL else kind):
                out[i] = SEAM
            at = put(out, at, SEAM)
    for _ in range(closers):
        at = put(out, at, ord("]"))
    return depth, at


@kernel
def _pass_colon(text: Bytes, i: int, out: Bytes, at: int) -> tuple[int, int]:
    """Drop the bare address that this colon is part of, if any, but not the punctuation after it."""
    letters = 0
    while letters < min(i, at) and LOWER[text[i - letters - 1]] and LOWER[out[at - letters - 1]]:
        letters += 1
    if not _has_scheme(text, i - letters, i):
        return i + 1, put(out, at, ord(":"))
    end = seek(text, i, _ADDRESS_END)
    while _AFTER_ADDRESS[text[end - 1]]:
        end -= 1
    return end, put(out, at - letters, HOLE)


@kernel
def keep_labels(text: Bytes, out: Bytes, stack: Numbers, namespaces: Numbers) -> int:
    """Reduce each link to what it shows. The stack's third column says whether a [[link]] is open."""
    i = at = depth = ZERO
    while True:
        i, at = copy_until(text, i, out, at, _MARKUP)
        if text[i] == END:
            return put(out, at, END) - 1
        if text[i] == ord("["):
            if depth == len(stack):
                return TOO_DEEP
            stack[depth, 0] = at
            i, at, kind = _open(text, i, out, at, namespaces)
            stack[depth, 1] = kind
            stack[depth, 2] = kind >= _DROPPED or (depth > 0 and stack[depth - 1, 2] != 0)
            depth += 1
        elif text[i] == ord("]"):
            closers = run_length(text, i)
            depth, at = _close(stack, depth, closers, out, at)
            i += closers
        elif text[i] == NEWLINE:
            depth = _without_brackets(stack, depth)  # an external link ends on its line
            i, at = i + 1, put(out, at, NEWLINE)
        else:
            i, at = _pass_colon(text, i, out, at)
