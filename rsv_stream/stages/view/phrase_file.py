"""The user's own list of phrases: `--phrases FILE`."""

import csv
import re
from collections.abc import Sequence

import numpy as np

from rsv_stream.corpus.batches import BOUNDARY, Documents, ReadReport, Text
from rsv_stream.corpus.decoding import whole_text
from rsv_stream.corpus.inputs import listing
from rsv_stream.corpus.normalise import NUMBER, Spelling
from rsv_stream.corpus.tokeniser import tokenise
from rsv_stream.errors import RsvError
from rsv_stream.messages import warn
from rsv_stream.remote import local_path
from rsv_stream.settings import Settings
from rsv_stream.sparse import offsets_of
from rsv_stream.store.corpus import StoredCorpus
from rsv_stream.store.phrases import PhraseList
from rsv_stream.store.words import pack, unpack

_MOST_TOKENS = 30
_LINE_END = re.compile("\r\n?|\n")


def read_phrase_file(settings: Settings) -> list[str]:
    """The first column of each line, with single spaces. Nothing if the settings name no file."""
    name = settings.phrases
    if name is None or name == "auto":
        return []
    try:
        content = local_path(name).read_bytes()
        lines = _LINE_END.split(whole_text(content))
        cells = _first_cells([line.strip() for line in lines if line.strip()], name.lower().endswith(".csv"))
    except (OSError, UnicodeError, csv.Error) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not a list in UTF-8"
        raise RsvError(f"cannot read the phrases {name}: {cause}. Give --phrases auto, or a file") from None
    columns = map(str.split, cells)
    phrases = {
        " ".join(words if len(words) > 1 else re.findall("[^_]+", "".join(words))) for words in columns
    }
    if not phrases - {""}:
        raise RsvError(f"the list of phrases {name} is empty: it needs a phrase on each line")
    return sorted(phrases - {""})


def _first_cells(lines: Sequence[str], is_csv: bool) -> list[str]:
    """Line by line, so that a stray quote takes no other phrase with it."""
    marks = [mark for mark in "\t;," if all(mark in line for line in lines[-2:])] if is_csv else ["\t"]
    return [next(csv.reader([line], delimiter=[*marks, ","][0]))[0] for line in lines]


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
