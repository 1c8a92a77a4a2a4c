"""Whether a file has a token a line, and in which column, judged from its first lines."""

import re
from collections import Counter

DOCUMENT_MARK = b"-DOCSTART-"
# A CoNLL comment. The token # and hashtags are none.
COMMENT = re.compile(rb"#(?: [^\t]*=[^\t]*| [^\t]* [^\t]* [^\t]* [^\t]* [^\t]*|(?:begin|end) document.*)")
TAG = re.compile(rb"""<(?!unk>|num>)(/?)([A-Za-z_][\w.:-]*+)((?:\s(?:"[^"]*+"|[^<>])*+)?/?)>""")
# A line of a vertical file that holds no token: tags, or a comment or declaration.
MARKUP = re.compile(rb"(?:%b\s*+)++|<(?:!--|\?\w|!DOCTYPE).*" % TAG.pattern)
_XML_COMMENT = re.compile(rb"^<!--[^\t]{0,2000}?-->", re.MULTILINE)
_ANNOTATED = re.compile(rb"\S++(?: \S++){0,3}+ *+\t\S*+ *+(?:\t|$)")
_VERTICAL_TAG = re.compile(rb"\n<(?:(?:s|sentence|p|paragraph)(?: [^<\n]*)?|g ?/)>[ \t]*\n")
_PAGE_OR_TREC = re.compile(rb"^<(?:(?i:!doctype html|html)|DOCNO>|TEXT>)", re.MULTILINE)
_LONGEST_WORD = 40  # bytes
_SENTENCE_END = re.compile(r"[.!?。।؟…\"”»)]+")
_LABEL = re.compile(rb"O|[BIESLU]-\S+|[A-Z][A-Z$_-]*\d?")
_SAMPLE_LINES = 400
MOST_COLUMNS = 100


def cells_of(line: bytes) -> list[bytes]:
    """Of a line without blanks at its ends."""
    if b"\t" in line:
        return [cell.strip() for cell in line.split(b"\t", MOST_COLUMNS)]
    return line.split(None, MOST_COLUMNS)


def _first_lines(head: bytes) -> list[bytes]:
    """Without XML comments. The last line may be cut, and is left out."""
    text = _XML_COMMENT.sub(b"", head) if b"<!--" in head else head
    return [line.strip() for line in text.split(b"\n", _SAMPLE_LINES)[:-1]]


def has_markup_lines(head: bytes) -> bool:
    """Whether the first line is markup, or a later one opens a sentence or a paragraph."""
    return bool(MARKUP.fullmatch(head.lstrip().partition(b"\n")[0]) or _VERTICAL_TAG.search(head))


def is_vertical(head: bytes, suffix: str) -> bool:
    """Whether tags stand on lines of their own, and nearly every other line is one token."""
    if not has_markup_lines(head):
        return False
    if suffix in (".vrt", ".vert", ".vertical"):
        return True
    if suffix in (".html", ".htm", ".xhtml") or _PAGE_OR_TREC.search(head, 0, 4096):
        return False
    lines = _first_lines(head + b"\n")
    rows = [line for line in lines if line and not MARKUP.fullmatch(line)]
    plain = [row for row in rows if b"</" not in row]
    annotated = sum(bool(_ANNOTATED.match(row)) for row in plain)
    bare = sum(len(row) <= _LONGEST_WORD and len(row.split()) == 1 for row in plain)
    # One word a line could also be titles, or wrapped Chinese.
    is_plainly_vertical = (
        annotated > bare or _VERTICAL_TAG.search(b"\n" + head) or (bare >= 20 and b"\n\n" not in head)
    )
    return bool(is_plainly_vertical) and annotated + bare > 0.75 * len(rows)


def sample_sentences(head: bytes) -> list[list[list[bytes]]]:
    """The rows of the first sentences."""
    sentences: list[list[list[bytes]]] = [[]]
    for line in _first_lines(head):
        if line and not (line.startswith(DOCUMENT_MARK) or COMMENT.fullmatch(line) or MARKUP.fullmatch(line)):
            sentences[-1].append(cells_of(line))
        elif sentences[-1]:
            sentences.append([])
    return [sentence for sentence in sentences if sentence]


def has_token_rows(head: bytes, suffix: str) -> bool:
    opening = head[:2000].lstrip()
    if opening.startswith((DOCUMENT_MARK, b"#begin document")):
        return True
    lines = [line for line in opening.split(b"\n", 12)[:12] if line and not line.startswith((b"#", b"<"))]
    if not lines or any(b"\t" not in line and line.count(b" ") > 15 for line in lines):
        return False
    sentences = sample_sentences(head + b"\n")
    rows = [row for sentence in sentences for row in sentence]
    if len(rows) < 3 or len(rows) < 2 * len(sentences):
        return False
    width, count = Counter(map(len, rows)).most_common(1)[0]
    if count < 0.95 * len(rows) or sum(b" " in cell for row in rows for cell in row) > 0.3 * len(rows):
        return False
    if suffix in (".conll", ".iob", ".iob2", ".bio", ".vrt", ".vert"):
        return True
    ends = sum(bool(_SENTENCE_END.fullmatch(each[-1][0].decode(errors="replace"))) for each in sentences)
    if width == 1:
        return (
            len(sentences) > 1
            and sum(len(row[0]) for row in rows) < 20 * len(rows)
            and ends > 0.6 * len(sentences)
        )
    columns = list(zip(*(row for row in rows if len(row) == width), strict=True))
    tagged = [column for column in columns[1:] if all(_is_tag(cell) for cell in set(column))]
    has_spans = any(b"O" in column for column in tagged)
    return bool(tagged) and (
        has_spans or ends > 0.6 * len(sentences) or _is_numbered(sentences) or len(sentences) > 4
    )


def _is_tag(cell: bytes) -> bool:
    return bool(_LABEL.fullmatch(cell)) or (cell.isascii() and not re.search(rb"[a-z0-9]", cell))


def _is_numbered(sentences: list[list[list[bytes]]]) -> bool:
    return len(sentences) > 1 and all(sentence[0][0] in (b"0", b"1") for sentence in sentences)


def word_column(head: bytes) -> int:
    """The first column that neither numbers the tokens nor names their document."""
    sentences = sample_sentences(head + b"\n")
    width = min((len(row) for sentence in sentences for row in sentence[:2]), default=1)
    for index in range(width - 1):
        columns = [[row[index] for row in sentence if len(row) > index] for sentence in sentences]
        cells = [cell for column in columns for cell in column]
        is_number = sum(bool(re.fullmatch(rb"\d+([-.]\d+)?", cell)) for cell in cells) > 0.9 * len(cells)
        is_name = len(cells) > len(columns) and all(len(set(column)) == 1 for column in columns)
        if not (is_number or is_name):
            return index
    return width - 1
