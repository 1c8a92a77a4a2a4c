"""The settings that say how a corpus is fetched, read and split into tokens."""

import csv
import hashlib
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict

from rsv_stream.settings.fields import byte_size, codec, flag, setting, some_text, switch, whole

_NAME = r"[^][{}|#*\x00-\x1f]+#?"
_PLAIN = rf"(?:[^][{{}}\x00-\x1f]|\{{(?:\*|{_NAME}(?:\|{_NAME})*)\}})"
_PATTERN = re.compile(rf"(?:{_PLAIN}|\[{_PLAIN}*\])*")


def template_entries(value: Any) -> tuple[str, ...] | None:
    """`name|pattern` for each template of a TOML file or a mapping.

    The entries stand in for the file, so that workers need not see it and a run knows when it has changed.
    """
    if isinstance(value, str | PathLike):
        try:
            value = tomllib.loads(Path(value).expanduser().read_text("utf-8-sig"))
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise ValueError(f'a TOML file in UTF-8 with lines such as nowrap = "{{1}}" ({cause})') from None
    if isinstance(value, tuple | list) and all(isinstance(entry, str) and "|" in entry for entry in value):
        value = dict(entry.split("|", 1) for entry in value)
    if not isinstance(value, Mapping):
        raise ValueError("a TOML file, or a mapping from the names of templates to patterns")
    return tuple(f"{name}|{pattern}" for name, pattern in named_patterns(value)) or None


def named_patterns(table: Mapping[Any, Any]) -> Iterator[tuple[str, str]]:
    """A key may hold several names, with `|` between them."""
    for names, pattern in table.items():
        if not (isinstance(names, str) and isinstance(pattern, str) and _PATTERN.fullmatch(pattern)):
            raise ValueError(f'a flat table of patterns such as "{{1}}[ {{2}}]" ({names} has {pattern!r})')
        yield from ((name.strip(), pattern) for name in names.split("|"))


class Default(str):
    """A value that the user did not give."""


_Default = Default  # its name in the pickles of version 0.3.0


def _column(value: Any) -> str:
    if isinstance(value, int) and not isinstance(value, bool):
        value = str(value)
    if not isinstance(value, str) or not value:
        raise ValueError("a name, or the number of a column")
    return value


def _table(value: Any) -> str:
    """A DataFrame becomes a CSV file in memory, so that it is read by the same rules as any table."""
    if not hasattr(value, "convert_dtypes"):
        return some_text(value)
    import fsspec

    text = value.convert_dtypes().to_csv(index=any(value.index.names), quoting=csv.QUOTE_NONNUMERIC).encode()
    url = f"memory://DataFrame-{hashlib.sha256(text).hexdigest()[:12]}"
    fsspec.filesystem("memory").pipe(url, text)
    return url


def _columns(value: Any) -> tuple[str, ...] | None:
    names = value.split(",") if isinstance(value, str) else value
    try:
        return tuple(dict.fromkeys(_column(_column(name).strip()) for name in names)) or None
    except (TypeError, ValueError):
        raise ValueError("names with commas between them, such as year,party") from None


@dataclass(frozen=True, kw_only=True)
class InputSettings:
    """How files are read."""

    # fmt: off
    format: str = setting("auto", some_text, "NAME",
        "auto, module:Reader, or a format such as text, tokens, csv or jsonl (a wrong name lists them all)")
    encoding: str | None = setting(None, codec, "NAME", "the encoding, if it is not UTF-8")
    text_field: str = setting(Default("text"), _column, "NAME|NUMBER",
        "the field or column with the text; columns count from 1")
    fields: tuple[str, ...] | None = setting(None, _columns, "NAME,...",
        "fields or columns to keep with each document, such as year,party")
    metadata: str | None = setting(None, _table, "TABLE",
        "a CSV or TSV file with a row for each file: its column `file` holds the name, and the others "
        "are fields", group="download")  # like a list of files, it changes no token and is not recorded
    header: str = setting("auto", ("auto", "yes", "no"), "", "whether a CSV or TSV file names its columns")
    strip_html: bool = setting(False, switch, "", "remove HTML tags and decode entities inside the text")
    unwrap: bool = setting(False, switch, "", "rejoin hard-wrapped lines of plain text")
    stories_only: bool = setting(False, switch, "", 'keep only SGML documents of type="story"')
    templates: tuple[str, ...] | None = setting(None, template_entries, "FILE.toml",
        "more wiki templates whose text is kept")
    on_error: str = setting("stop", ("stop", "skip"), "", "what to do about a bad file or record")
    shard_size: int = setting(32_000_000, byte_size, "SIZE", "the text that one task reads")
    document: str = setting("file", ("file", "paragraph", "line"), "",
        "what counts as one document in plain text")
    optional_fields: tuple[str, ...] = setting((), tuple, "", "fields to keep where a record has them",
        group="internal")
    plain_format: str = setting("text", ("text", "tokens"), "", "how --format auto reads plain text",
        group="internal")
    # fmt: on

    @property
    def names_text_field(self) -> bool:
        """Whether the user chose the field, even if it is the usual one."""
        return not isinstance(self.text_field, Default)

    def idle_flags(self, heeded: tuple[str, ...], own_fields: tuple[str, ...], what: str) -> Iterator[str]:
        """A warning for each flag that was given and has no effect on such input."""
        given = {
            "text_field": self.names_text_field,
            "header": self.header != "auto",
            "unwrap": self.unwrap,
            "stories_only": self.stories_only,
            "templates": bool(self.templates),
            "document": self.document != "file" and not isinstance(self.document, Default),
            "encoding": self.encoding not in (None, "utf-8", "utf-8-sig"),
        }
        for name, is_given in given.items():
            if is_given and name not in heeded:
                yield f"{flag(name)} does not apply to {what}, and changed nothing there"
        if self.fields and "fields" not in heeded and not self.metadata:
            there = ("file", *own_fields)
            if absent := [name for name in self.fields if name not in there]:
                have = ", ".join(there)
                yield f"--fields {','.join(absent)} does not apply to {what}, which have only: {have}"


class InputKeywords(TypedDict, total=False):
    """The same names, for editors and type checkers."""

    format: str
    encoding: str | None
    text_field: str | int
    fields: str | Sequence[str] | None
    metadata: Any  # a path, a URL or a DataFrame
    header: str
    strip_html: bool
    unwrap: bool
    stories_only: bool
    templates: str | PathLike[str] | Mapping[str, str] | None
    on_error: str
    shard_size: int | str
    document: str


def language_code(value: Any) -> str:
    """The language alone, in its shortest code: `de-AT` and `deu` give `de`."""
    from rsv_stream.locales import known_language  # ICU is loaded only when a language is named

    if isinstance(value, str) and re.fullmatch(r"[\w-]+", value) and (code := known_language(value)):
        return code
    raise ValueError("the ISO 639 code of a language that ICU knows, such as de, tr, zh, ja or th")


@dataclass(frozen=True, kw_only=True)
class TokenSettings:
    """How text becomes tokens. A run has the same ones for all its text."""

    # fmt: off
    lowercase: bool = setting(True, switch, "", "put tokens in lower case")
    fold_numbers: bool = setting(True, switch, "", "replace every number with <num>")
    split: str = setting("words", ("words", "spaces"), "",
        "find the words and sentences of prose, or split only at white space and line ends")
    tokenizer: str | None = setting(None, some_text, "MODULE:FUNCTION", "another tokeniser")
    language: str | None = setting(None, language_code, "CODE",
        "the text's language, for abbreviations, ordinals, case, and words written without spaces")
    token_rules: int = setting(3, whole(1, 3), "N",
        "the version of the rules that make tokens; release 0.2.0 had 1, and 0.3.0 had 2", before=1)
    # fmt: on


class TokenKeywords(TypedDict, total=False):
    """The same names, for editors and type checkers."""

    lowercase: bool
    fold_numbers: bool
    split: str
    tokenizer: str | None
    language: str | None
    token_rules: int


def _header_text(value: Any) -> str:
    if not (isinstance(value, str) and value and value.isascii() and value.isprintable()):
        raise ValueError("an email address or a URL, in ASCII")
    return value


@dataclass(frozen=True, kw_only=True)
class DownloadSettings:
    """Which files a list names, and how they are fetched. A run records none of these."""

    # fmt: off
    files_from: str | None = setting(None, some_text, "LIST",
        "a file or URL that lists the corpus, a path or URL on each line; it may be compressed")
    base_url: str | None = setting(None, some_text, "URL",
        "the URL or folder that the paths in --files-from start from")
    connections: int | None = setting(None, whole(1), "N",
        "downloads at once from one web host to one machine (default: 3, and 16 for hf://)")
    contact: str | None = setting(None, _header_text, "ADDRESS",
        "an email address or URL at which hosts can reach you, sent in the User-Agent")
    # fmt: on


class DownloadKeywords(TypedDict, total=False):
    """The same names, for editors and type checkers."""

    files_from: str | PathLike[str] | None
    base_url: str | PathLike[str] | None
    connections: int | None
    contact: str | None
