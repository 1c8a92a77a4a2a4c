"""The user's own list of words: `--vocabulary FILE`."""

import re

from rsv_stream import tables
from rsv_stream.corpus.normalise import Spelling
from rsv_stream.errors import RsvError
from rsv_stream.outputs import from_cell
from rsv_stream.settings import Settings
from rsv_stream.store.run import Run, part_name
from rsv_stream.store.words import pack


def read_wordlist(settings: Settings) -> list[str] | None:
    """The words of a list or of a table, such as an exported vocabulary."""
    if settings.vocabulary is None:
        return None
    try:
        table = tables.read_table(settings.vocabulary, tables.DELIMITERS + " ")
    except RsvError as error:
        raise RsvError(f"cannot read the vocabulary: {error}") from None
    fields = (re.sub(" +", "_", from_cell(entry)) for entry in tables.entries(table))  # as a phrase is spelt
    spelling = Spelling.of(vars(settings))
    form_of = spelling.of_token if settings.format in ("tokens", "conllu", "trees") else spelling.of_word
    words = set(map(form_of, fields)) - {"<s>", "</s>"}
    if not words:
        raise RsvError(f"the vocabulary {table.name} is empty: it needs a word on each line")
    return sorted(words)


def store_wordlist(run: Run, words: list[str]) -> str:
    part = part_name("wordlist", words)
    run.write(part, {}, {"words": pack(words)})
    return part
