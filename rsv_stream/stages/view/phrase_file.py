"""The user's own list of phrases: `--phrases FILE`."""

import re
from collections.abc import Sequence

import numpy as np

from rsv_stream import tables
from rsv_stream.corpus.batches import BOUNDARY, Documents, ReadReport, Text
from rsv_stream.corpus.normalise import NUMBER, Spelling
from rsv_stream.corpus.tokeniser import tokenise
from rsv_stream.errors import RsvError
from rsv_stream.messages import listing, warn
from rsv_stream.outputs import from_cell
from rsv_stream.settings import Settings
from rsv_stream.sparse import offsets_of
from rsv_stream.store.corpus import StoredCorpus
from rsv_stream.store.phrases import PhraseList
from rsv_stream.store.words import pack, unpack

_MOST_TOKENS = 30


def read_phrase_file(settings: Settings) -> list[str]:
    """The first column of each line, with single spaces. Nothing if the settings name no file."""
    name = settings.phrases
    if name is None or name == "auto":
        return []
    try:
        name, lines = tables.read_lines(name)
    except RsvError as error:
        raise RsvError(f"cannot read the phrases: {error}. Give --phrases auto, or a file") from None
    # A phrase may hold a comma, so only a file that is named as CSV is split at commas.
    table = tables.table_of(name, lines, tables.DELIMITERS if tables.is_csv(name) else "\t")
    columns = (from_cell(entry).strip('"').split() for entry in tables.entries(table))
    phrases = {
        " ".join(words if len(words) > 1 else re.findall("[^_]+", "".join(words))) for words in columns
    }
    if not phrases - {""}:
        raise RsvError(f"the list of phrases {name} is empty: it needs a phrase on each line")
    return sorted(phrases - {""})


def tokenised_phrases(typed: Sequence[str], corpus: StoredCorpus) -> PhraseList:
    """Each phrase matches both its words as they stand, and the tokens that prose is split into."""
    settings = Settings.of({**corpus.settings, "tokenizer": None, "language": corpus.language})
    spelling, words, single = Spelling.of(vars(settings)), dict[str, str](), list[str]()
    for phrase, prose in zip(typed, _as_prose(typed, settings), strict=True):
        if len(prose) > _MOST_TOKENS:
            raise RsvError(f"{phrase[:60]!r}... is too long for a phrase: the list needs one on each line")
        readings = [each for each in (prose, [*map(spelling.of_token, phrase.split())]) if len(each) > 1]
        word = "_".join(map(spelling.of_word, phrase.split()))
        words |= {" ".join(tokens): word for tokens in readings}
        if not readings:
            single.append(phrase)
    if not words:
        raise RsvError(f"no phrase of the list has two words or more: {listing(single)}")
    if single:
        warn(f"these are single words, so there is nothing to join: {listing(single)}")
    if folded := sorted({word for word in words.values() if NUMBER in word}):
        warn(f"any number matches in {listing(folded)}: --no-fold-numbers keeps numbers apart")
    return PhraseList(pack(words.values()), pack(words), np.full(len(words), np.nan))


def _as_prose(lines: Sequence[str], settings: Settings) -> list[list[str]]:
    data = [line.encode() + b"\n" for line in lines]
    text = Text(b"".join(data), documents=Documents(offsets_of(list(map(len, data)))[:-1]))
    (segment,) = tokenise([text], settings, ReadReport())
    types, parts = unpack(segment.types), np.split(segment.tokens, segment.documents.starts)[1:]
    return [[types[token] for token in part.tolist() if token != BOUNDARY] for part in parts]
