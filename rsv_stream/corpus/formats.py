"""The formats: each one's name, its reader, and how a file is recognised from its first bytes.

A new format is one entry in `FORMATS`. Readers are named there as text, so that a library such as Arrow is
loaded only when its format occurs.
"""

import difflib
import importlib
import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from rsv_stream.corpus.readers.conll import has_token_rows, is_vertical, sample_sentences
from rsv_stream.corpus.readers.dialect import find_table
from rsv_stream.errors import RsvError
from rsv_stream.io.faults import BadInput
from rsv_stream.io.file import CorpusFile

# It is not in `FORMATS`, since --format names what is inside an archive.
ARCHIVE = "rsv_stream.corpus.readers.archive:ArchiveReader"

# How formats begin.
_PROLOGUE = rb"\s*+(?:(?:<\?[^>]*+>|<!DOCTYPE[^>[]*+(?:\[(?>.*?\]\s*>)|>)|<!--(?>.*?-->))\s*+)*+"
_JSON_OBJECT = rb'\{\s*"(?:[^"\\\n]|\\.)*+"\s*:\s*(?:["\[{]|(?:-?\d[\d.eE+-]*|true|false|null)\s*[,}])'
_JSON_ARRAY = re.compile(rb'\s*\[\s*(?:["{[\]]|-?\d+\s*[,\]])')
_CONLL_ROW = rb"\d+(?:[-.]\d+)?(?:\t[^\t\n]*+){5}\t(?:\d+|_)\t[^\t\n]"
# A file of records whose first lines are broken still goes to its reader, which names those lines.
_STRAY_LINES = rb"\s*+(?:[^\n]*+\n\s*+){1,3}?"
_TREE_OPENING = rb"(?:\(\s*+(?:[^\s()]++\s*+)?)"
_TREE = re.compile(rb"\s*+(?:(?:\*x\*|[#;<])[^\n]*+\n\s*+)*+(?=" + _TREE_OPENING + rb"{2})")
N_BEST = re.compile(
    rb"\s*+\d++[ \t]++\S++\s*\n(?:[ \t]*+-?\d[\d.e+-]*+){1,3}\s*\n(?=" + _TREE_OPENING + b"{2})"
)
_LEAF = re.compile(rb"\(([^\s()]++)\s++[^\s()]++\s*+\)")
_BRANCH = re.compile(rb"\(\s*+(?:[^\s()]++\s*+)?(?=\()|[)\s]")
_ARROW = rb"ARROW1\x00|\xff\xff\xff\xff...\x00"

# Files that are refused: how each kind begins, and what the user is told.
_UNPACK = "unpack it and name the folder"
_CONVERT = "extract its text first"
_NOT_TEXT = [
    (re.compile(pattern, re.DOTALL), what)
    for pattern, what in (
        (rb"\xd0\xcf\x11\xe0", "an office document: save it as text, HTML or CSV"),
        (rb"7z\xbc\xaf\x27\x1c", f"a 7z archive: {_UNPACK}"),
        (rb"Rar!\x1a\x07", f"a RAR archive: {_UNPACK}"),
        (rb"\x1f\x9d", "packed with Unix compress: unpack it with gzip -d"),
        (rb"\x04\x22\x4d\x18", "packed with LZ4: unpack it with lz4 -d"),
        (rb"%PDF-\d", f"a PDF document: {_CONVERT}"),
        (rb"\x80[\x02-\x05]", "a Python pickle: save its text as JSON lines or Parquet"),
        (rb"SQLite format 3\0", "an SQLite database: export its text as CSV"),
        (_ARROW, "an Arrow file: leave out --format"),
        (rb"PAR1\x15", "a Parquet file: leave out --format"),
    )
]
_PATH = rb"[^\s/]*+/\S*\.(?:gz|bz2|xz|zst|txt|jsonl?|parquet|[ct]sv|xml|zip|tar|conllu|wet)(?!\S)"
_PATHS = "a list of files: read them with --files-from"
_UNSUPPORTED = [
    (re.compile(pattern, re.DOTALL), what)
    for pattern, what in (
        (rb"\s*+(?:" + _PATH + rb"\s*+(?:\n\s*+|\Z|(?<=\n))){1,20}+(?:\Z|" + _PATH + b")", _PATHS),
        (rb"\s*<page>\s*<title>", "a piece of a MediaWiki dump without its header: name the whole dump"),
        (rb"\{\\rtf1", f"an RTF document: {_CONVERT}"),
        (rb"From: [<\"]Saved by ", "a web page saved as MHTML: save it as HTML"),
        (rb"version https://git-lfs", "a Git LFS pointer: fetch the file with git lfs pull"),
    )
]
_CONTROLS = bytes([*range(8), *range(14, 26), *range(28, 32)])


class Format(NamedTuple):
    reader: str  # `module:Class` in the package `readers`
    recognises: Callable[[CorpusFile], object]  # true for a file of this format


def recognise(file: CorpusFile) -> str:
    """The name of the file's format."""
    what = next((what for pattern, what in _UNSUPPORTED if pattern.match(file.head)), None)
    if not what:
        name = next(name for name, entry in FORMATS.items() if entry.recognises(file))
        if name != "text" or not re.match(rb"\s*<\?xml\s", file.head):
            return name
        what = f"XML, but neither TEI nor a MediaWiki dump: {_CONVERT}"
    raise BadInput(f"{file.name} is {what}, or give --format text to read it as it is")


def refuse_binary(file: CorpusFile) -> None:
    """Raise if the content is not text, and say what it is."""
    for pattern, what in _NOT_TEXT:
        if pattern.match(file.opening):
            raise BadInput(f"{file.name} is {what}")
    controls = len(file.head) - len(file.head.translate(None, _CONTROLS))
    if controls * 50 > len(file.head) and (controls >= 16 or b"\0" in file.head):
        raise BadInput(
            f"{file.name} is a binary file, not text: leave it out, or if it is UTF-16 without a "
            "byte-order mark give --encoding utf-16-le or utf-16-be"
        )


def check_format(name: str) -> None:
    """Refuse a `--format` that can name no reader. Nothing is imported."""
    module, _, attribute = name.partition(":")
    if name == "auto" or name in FORMATS or all(map(str.isidentifier, [*module.split("."), attribute])):
        return
    close = difflib.get_close_matches(name.lower(), FORMATS, 1)
    raise RsvError(
        f"--format must be one of auto, {', '.join(FORMATS)}, or module:Class, not {name!r}"
        + (f": did you mean {close[0]}?" if close else "")
    )


def reader_class(name: str) -> Any:
    """The reader of a built-in format, or whatever is named as `module:Class`."""
    check_format(name)
    path = f"rsv_stream.corpus.readers.{FORMATS[name].reader}" if name in FORMATS else name
    module, _, attribute = path.partition(":")
    try:
        return getattr(importlib.import_module(module), attribute)
    except (ImportError, AttributeError) as error:
        raise RsvError(f"--format {name}: {error}; install the module, or put it on PYTHONPATH") from None


def _opens(*patterns: bytes) -> Callable[[CorpusFile], object]:
    """Whether a file's text begins with one of these. Each asks for more than prose has by chance."""
    pattern = re.compile(b"|".join(patterns), re.DOTALL)
    return lambda file: pattern.match(file.head)


_is_warc = _opens(rb"\s*WARC/\d\.\d+[ \t]*\n[\w-]+:")
_is_dump = _opens(_PROLOGUE + rb"<mediawiki[\s>]")
_is_tei = _opens(_PROLOGUE + rb"<(?:\w+:)?(?:TEI|TEI\.2|teiCorpus)(?:\s[^<>]*+)?>\s*<")
_opens_html = _opens(
    _PROLOGUE + rb"(?i:<(?:html|head|body)(?:\s[^<>]*+)?>(?:\s*<|.*</(?:html|body)>))",
    rb"\s*+(?:(?:<\?xml[^>]*+>|<!--(?>.*?-->))\s*+)*+(?i:<!doctype html[^<>]*+>\s*<)",
)
_is_wikiextractor = _opens(
    rb'\s*<doc id="[^"\n]*"[^\n]* title="',
    rb'\s*\{"(?=[^\n]{0,999}"url": ?"[^"\n]*\?curid=)(?=[^\n]*"title":)[^\n]*"text":',
)
_is_sgml = _opens(
    _PROLOGUE + rb"(?:<[A-Z]\w*+[^<>]*+>\s*+)?(?i:<DOC(?:\s[^<>]*+)?>\s*<)",
    _STRAY_LINES + rb"<DOC(?: [^<>]*+)?>\s*<[A-Z]+>",
)
_is_cirrus = _opens(rb'\s*\{\s*"index"\s*:\s*\{[^{}\n]*"_(?:id|type|index)"[^{}\n]*\}\s*\}[ \t]*\n')
_opens_objects = _opens(
    rb"\s*" + _JSON_OBJECT,
    rb"\s*+(?:\{|//|```)[^\n]*+\n\s*" + _JSON_OBJECT,
    _STRAY_LINES + _JSON_OBJECT + rb"[^\n]*+\n" + _JSON_OBJECT,
)
_opens_array_after_remark = _opens(rb'\s*+(?://|```)[^\n]*+\n\s*\[\s*["{[]')
_opens_treebank = _opens(
    rb"\s*+(?:#[^\n]*+\n\s*+)*+" + _CONLL_ROW,
    rb"\s*+(?:#[^\n]*+\n\s*+)*?# ?(?:sent_id|global\.columns) ?=",
    _STRAY_LINES + _CONLL_ROW + rb"[^\n]*+\n" + _CONLL_ROW,
)


def _is_html(file: CorpusFile) -> object:
    is_named = file.suffix in (".html", ".htm", ".xhtml")
    return _opens_html(file) or (is_named and re.search(rb"</\w+>|<(?i:p|br|!doctype)\b", file.head))


def _is_trees(file: CorpusFile) -> bool:
    """Whether the text opens with nested brackets in which every word has a tag."""
    head = file.head
    if not (opening := _TREE.match(head) or N_BEST.match(head)):
        return False
    at, evidence = opening.end(), 0  # a tagged word scores 3: one is enough, and three end the search
    while evidence < 9 and at < len(head):
        leaf = _LEAF.match(head, at)
        if not (step := leaf or _BRANCH.match(head, at)):
            return evidence >= 3 and opening.re is N_BEST  # the next parse's scores
        at = step.end()
        if leaf:
            evidence += 1 if leaf[1][:1].islower() else 3  # few treebanks have tags in lower case
    return evidence >= 3


def _is_conllu(file: CorpusFile) -> bool:
    """Files with only a few columns of tags borrow CoNLL-U's comments, and are `conll`."""
    if not _opens_treebank(file):
        return False
    rows = [row for sentence in sample_sentences(file.head[:4000]) for row in sentence]
    is_narrow = max(map(len, rows), default=0) < 7 and file.suffix != ".conllu"
    return not is_narrow or b"global.columns" in file.head[:4000] or not _is_conll(file)


def _is_conll(file: CorpusFile) -> bool:
    return file.suffix not in (".csv", ".psv") and has_token_rows(file.head, file.suffix)


def _opens_array(file: CorpusFile) -> bool:
    """Whether a bracket opens an array, and not a remark or a footnote."""
    text = file.head.decode(errors="replace").strip()
    try:
        _, end = json.JSONDecoder().raw_decode(text)
    except json.JSONDecodeError as error:
        is_cut = error.msg.startswith("Unterminated") or error.pos > len(text) - 16
        is_plain = file.suffix in (".json", ".jsonl") or bool(
            re.match(rb"\s*\[\s*" + _JSON_OBJECT, file.head)
        )
        return is_plain or (is_cut and not file.is_all_head) or text.count('",', 0, error.pos) > 2
    except (RecursionError, ValueError):
        return True
    return bool(re.compile(r"\s*\Z|\s*\n\s*" + _JSON_ARRAY.pattern.decode()).match(text, end))


def _json_layout(file: CorpusFile) -> str:
    """`jsonl` for a record a line, and `json` for an array or an object that is the whole file."""
    first, _, rest = file.head.strip().partition(b"\n")
    if first.startswith(b"["):
        return "jsonl" if first.rstrip().endswith(b"]") and (rest or file.suffix == ".jsonl") else "json"
    if not first.startswith(b"{") or (first.rstrip().endswith(b"}") and rest):
        return "jsonl"
    if rest:
        return (
            "json" if re.match(rb'\s*["}\]]|[ \t]+[{[]', rest) or first.endswith((b":[", b" [")) else "jsonl"
        )
    wraps = re.search(
        rb'"%b"\s*:\s*\[' % re.escape(file.settings.text_field.partition(".")[0].encode()), first
    )
    return "json" if wraps and "." in file.settings.text_field and file.suffix == ".json" else "jsonl"


def _json_kind(file: CorpusFile) -> str | None:
    """`json`, `jsonl`, or None if the file is neither."""
    if _opens_objects(file) or (_JSON_ARRAY.match(file.head) and _opens_array(file)):
        return _json_layout(file)
    if file.suffix in (".jsonl", ".ndjson") and file.head.lstrip().startswith(b'"'):
        return "jsonl"
    return "json" if _opens_array_after_remark(file) else None


def _delimiter(file: CorpusFile) -> str | None:
    return table.delimiter if (table := find_table(file)) else None


# The first that recognises a file reads it, so formats with clear marks come first.
FORMATS = {
    "parquet": Format(
        "parquet:ParquetReader", lambda file: re.match(rb"PAR1[\0-\x08\x0e-\x1f]", file.opening)
    ),
    "arrow": Format("arrow:ArrowReader", lambda file: re.match(_ARROW, file.opening, re.DOTALL)),
    "wet": Format("wet:WetReader", _is_warc),
    "wikipedia": Format("wikipedia:WikipediaReader", _is_dump),
    "tei": Format("markup:TeiReader", _is_tei),
    "vertical": Format("conll:ConllReader", lambda file: is_vertical(file.head, file.suffix)),
    "wikiextractor": Format("sgml:WikiExtractorReader", _is_wikiextractor),
    "sgml": Format("sgml:SgmlReader", _is_sgml),
    "cirrus": Format("jsonl:CirrusReader", _is_cirrus),
    "html": Format("markup:HtmlReader", _is_html),
    "jsonl": Format("jsonl:JsonLinesReader", lambda file: _json_kind(file) == "jsonl"),
    "json": Format("jsonl:JsonReader", lambda file: _json_kind(file) == "json"),
    "conllu": Format("conllu:ConlluReader", _is_conllu),
    "trees": Format("trees:TreesReader", _is_trees),
    "conll": Format("conll:ConllReader", _is_conll),
    "text": Format("text:TextReader", lambda file: not _delimiter(file)),
    "tsv": Format("delimited:TsvReader", lambda file: _delimiter(file) == "\t"),
    "csv": Format("delimited:CsvReader", _delimiter),
    "tokens": Format("text:TokensReader", lambda file: False),
}
