"""The settings that say how files are read."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, TypedDict

from rsv_stream.errors import RsvError
from rsv_stream.settings.fields import byte_size, codec, flag, setting, some_text, switch
from rsv_stream.settings.templates import template_entries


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
    if hasattr(value, "to_csv"):
        raise RsvError("metadata names a file: save the table with to_csv(PATH, index=False), and give PATH")
    return some_text(value)


def _columns(value: Any) -> tuple[str, ...] | None:
    names = value.split(",") if isinstance(value, str) else value
    try:
        return tuple(dict.fromkeys(_column(_column(name).strip()) for name in names)) or None
    except (TypeError, ValueError):
        raise ValueError("names with commas between them, such as year,party") from None


@dataclass(frozen=True, kw_only=True)
class InputSettings:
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
        if self.fields and "fields" not in heeded:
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
    metadata: str | PathLike[str] | None
    header: str
    strip_html: bool
    unwrap: bool
    stories_only: bool
    templates: str | PathLike[str] | Mapping[str, str] | None
    on_error: str
    shard_size: int | str
    document: str
