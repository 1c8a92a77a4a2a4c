"""Reads a series of `<DOC>` elements. They have no root, so an XML parser would refuse them."""

import re
from collections.abc import Callable, Iterator
from typing import TypeVar

from rsv_stream.corpus import records
from rsv_stream.corpus.file import CorpusFile

Made = TypeVar("Made")

MAX_DOCUMENT = 16_000_000  # bytes; rewriting a document can take 25 times its size

_MARKUP_OR_BLANK = re.compile(r"(?:\s++|<!--(?>.*?-->)|<(?!!--)[^<>]*+>)*+", re.DOTALL)


def read_documents(
    file: CorpusFile,
    layout: records.Layout,
    span: tuple[int, int | None],
    tags: re.Pattern[str],
    text_of: Callable[[str, str], Made],
) -> Iterator[Made]:
    """`text_of(opening tag, content)` for each document; its ValueError names a bad one.

    `tags` matches the opening and the closing tag.
    """
    start, stop = records.align(file, layout, *span)
    for block in records.blocks(file, layout, start, stop):
        text, line, counted = block.data.decode(), block.line, 0
        for at, tag, content in _elements(text, tags):
            try:
                if content is None:
                    raise ValueError(tag)
                yield text_of(tag, content)
            except ValueError as error:
                line, counted = line + text.count("\n", counted, at), at
                file.bad_record(file.place(start, line), f"{error}; check the file and --format")


def _elements(text: str, tags: re.Pattern[str]) -> Iterator[tuple[int, str, str | None]]:
    """Each element's place, opening tag and content; or a fault's place, its cause and None."""
    opening, done = None, 0
    for tag in [*tags.finditer(text), None]:
        closes = tag is not None and tag[0].startswith("</")
        end = tag.start() if tag else len(text)
        if opening and closes:
            yield opening.start(), opening[0], text[done:end]
        elif opening:
            yield opening.start(), "the document is never closed, so the file is truncated or malformed", None
        elif (stray := _MARKUP_OR_BLANK.match(text, done, end).end()) < end or closes:  # type: ignore[union-attr]
            yield stray, "this is outside any document", None
        opening, done = None if closes else tag, tag.end() if tag else end
