"""WikiExtractor's output, as `<doc>` elements or as JSON lines."""

import re
from collections.abc import Iterator

from rsv_stream.corpus import records
from rsv_stream.corpus.items import unescape
from rsv_stream.corpus.readers.base import Document, RecordReader
from rsv_stream.corpus.readers.jsonl import JsonLinesReader
from rsv_stream.corpus.readers.sgml import MAX_DOCUMENT, read_documents
from rsv_stream.io.file import CorpusFile

# A title may hold `>`, so the opening tag is a whole line.
_DOC = re.compile(r'<(?:doc id="(?<![^\s]<doc id=")[^\n]*+|/doc>(?=[ \t]*+(?:\n|\Z)))')
# The anchors of its --links option, and the wiki tags that it lets slip.
_LEFT_OVER = re.compile(
    r"</?(?:a|br|ref|nowiki|onlyinclude|includeonly|noinclude|templatestyles)\b[^<>\n]*+>"
)
_TITLE = re.compile(r' title="(.*)">')
# The rows of tables slip through too. A sentence may hold || or start with !, but it ends with a stop.
_CELL_STYLE = re.compile(r"""\b(?:colspan|rowspan|style|scope|class|v?align|bgcolor|width) ?= ?["'#\w]""")
_CELLS = re.compile(r"\s*+(?:[!|]|\{\|)|.*?(?:\|\||\s!!\s)")
_CELL_MARK = re.compile(r"!(?<!\S!)")
_SENTENCE_END = re.compile(r"""[.?!:。][)"'”»]*+\s*+$""")


class _JsonLines(JsonLinesReader):
    layout = JsonLinesReader.layout._replace(limit=MAX_DOCUMENT)
    own_fields = ("title",)


class WikiExtractorReader(RecordReader):
    layout = records.Layout("a document", records.line_before(rb'<doc id="'), limit=MAX_DOCUMENT)
    options: tuple[str, ...] = ("encoding",)
    own_fields = ("title",)

    def read(self, file: CorpusFile, start: int, stop: int | None) -> Iterator[str | Document]:
        if file.head.lstrip().startswith(b"{"):
            self.options = _JsonLines.options
            texts = _JsonLines().read(file, start, stop)
        else:
            texts = read_documents(file, self.layout, (start, stop), _DOC, _titled)
        return map(_cleaned, texts)


def _cleaned(text: str | Document) -> Document:
    document = text if isinstance(text, Document) else Document(text)
    return Document(_without_rows(_LEFT_OVER.sub("", unescape(document.text))), document.fields)


def _titled(tag: str, content: str) -> Document:
    title = _TITLE.search(tag)
    return Document(content, {"title": unescape(title[1])} if title else None)


def _without_rows(text: str) -> str:
    if "|" not in text and ("!" not in text or not _CELL_MARK.search(text)):
        return text
    return "\n".join(
        line for line in text.split("\n") if not (("|" in line or "!" in line) and _is_row(line))
    )


def _is_row(line: str) -> bool:
    if "|" in line and _CELL_STYLE.search(line):
        return True
    return bool(_CELLS.match(line)) and not _SENTENCE_END.search(line[-20:])
