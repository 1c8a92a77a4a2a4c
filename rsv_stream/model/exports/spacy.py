"""A spaCy pipeline with a tokeniser and the vectors."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from rsv_stream.errors import require
from rsv_stream.messages import warn
from rsv_stream.model.exports.contents import Contents


def save_spacy(contents: Contents, folder: Path) -> None:
    nlp = _blank(contents.spelling.language or "en")
    vectors = require("spacy.vectors", "spacy").Vectors(
        strings=nlp.vocab.strings,
        data=np.concatenate(list(contents.chunks())),
        name=f"{nlp.lang}_rsv.vectors",
    )
    rows = {word: row for row, word in reversed(list(enumerate(contents.words)))}
    # A phrase has its vector once its tokens are merged into one, whose text has spaces.
    phrases = {parts: rows[word] for parts, word in contents.spaced_phrases().items() if word in rows}
    spellings = contents.other_spellings() | phrases
    # spaCy can look up by Python's lower case, but in Turkish that makes SINIR another word, sinir.
    by_lower_case = contents.spelling.lowercase and not contents.spelling.has_dotless_i
    if by_lower_case:
        dotted = {f"İ{word[1:]}": row for word, row in rows.items() if word.startswith("i")}
        spellings |= {each.lower(): row for each, row in dotted.items() if each.lower() not in rows}
    elif contents.spelling.lowercase:
        spellings |= {each: row for parts, row in phrases.items() for each in contents.variants(parts)}
    # spaCy names a row by the key that was added last.
    for key, row in [*spellings.items(), *rows.items()]:
        vectors.add(nlp.vocab.strings.add(key), row=row)
    nlp.vocab.vectors = vectors
    nlp.meta |= {"name": "rsv", "description": "Word vectors made by rsv-stream"}
    nlp.to_disk(folder)
    if by_lower_case:
        # spaCy loads this setting but does not save it, so the usual capitals are keys too.
        settings = {"mode": "default", "attr": require("spacy.attrs", "spacy").LOWER}
        (folder / "vocab" / "vectors.cfg").write_text(json.dumps(settings))


def _blank(language: str) -> Any:
    spacy = require("spacy", "spacy")
    try:
        return spacy.blank(language)
    except ImportError:  # spaCy lacks the language, or the package that splits its words
        warn(f"spaCy has no tokeniser for {language!r} here, so the pipeline gets its multilingual one")
        return spacy.blank("xx")
