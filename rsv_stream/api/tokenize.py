"""The tokens that training would count, as text."""

from collections.abc import Iterator
from typing import Any, Unpack

from rsv_stream.corpus.batches import Segment
from rsv_stream.corpus.inputs import gather
from rsv_stream.corpus.metadata import files_in, rows_for
from rsv_stream.corpus.reading import read_corpus
from rsv_stream.corpus.tokens.tokeniser import render
from rsv_stream.io.faults import ReadReport
from rsv_stream.settings import ReadingKeywords, Settings, lists_settings
from rsv_stream.settings.input import DownloadKeywords


class _Keywords(ReadingKeywords, DownloadKeywords, total=False):
    pass


@lists_settings("input", "tokens", "download")
def tokenize(files: Any = None, **settings: Unpack[_Keywords]) -> Iterator[list[str]]:
    """Read a corpus as training does, and give its sentences one by one.

    Parameters
    ----------
    files : path, list of paths, iterable, table or Dask bag
        A corpus, in any form that `train` takes.

    Returns
    -------
    iterator of lists of str
        The tokens of each sentence.

    Examples
    --------
    >>> import pathlib, rsv_stream
    >>> _ = pathlib.Path("note.txt").write_text("It was 1984. Dr. Roe left.")
    >>> list(rsv_stream.tokenize("note.txt", lowercase=False))
    [['It', 'was', '<num>', '.'], ['Dr.', 'Roe', 'left', '.']]
    """
    rest = b""  # of a sentence that goes on in the next piece
    for piece in tokenized(files, **settings):
        *lines, rest = (rest + piece).split(b"\n")
        yield from (line.decode().split(" ") for line in lines)


def tokenized(corpus: Any, **given: Any) -> Iterator[bytes]:
    """A sentence a line, with single spaces."""
    settings, notes = Settings.of(given), ReadReport()
    files: set[str] = set()

    def segments() -> Iterator[Segment]:
        for owners, segment in read_corpus(gather(corpus, settings), settings, notes):
            files.update(files_in(owners, segment.documents) if settings.metadata else ())
            yield segment

    yield from render(segments())
    notes.show()
    if files:
        rows_for(settings, sorted(files))  # tells what training would of the table
