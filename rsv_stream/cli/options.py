"""The flags that several commands share, and those of the settings, which are made from their fields."""

import argparse
import difflib
import tomllib
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from rsv_stream.cli.terminal import BAR, is_terminal
from rsv_stream.errors import RsvError
from rsv_stream.settings import DEFAULTS, FIELDS, Settings, flag, names_in

# What `--help` lists of a command that has more settings than these. `--help-all` lists the rest.
_COMMON = {
    *("preset", "dim", "min_count", "start_from", "where", "phrases"),
    *("format", "text_field", "fields", "metadata", "language"),
    *("workers", "memory", "overwrite"),
}


def add_settings(
    parser: argparse.ArgumentParser,
    *groups: str,
    without: Collection[str] = (),
    defaults: Settings = DEFAULTS,
) -> None:
    """Add --config, and a flag for each setting of these groups. A flag that is not given sets nothing."""
    parser.add_argument("--config", metavar="RECIPE.toml", help="settings from a file; flags override them")
    names = {group: [name for name in names_in(group) if name not in without] for group in groups}
    count = sum(map(len, names.values()))
    brief = count > len(_COMMON) and getattr(parser, "brief_help", False)
    if brief:
        parser.add_argument(
            "--help-all", action="help", help=f"list all {count} settings, not only the common ones"
        )
    for group in groups:
        section = parser.add_argument_group(group)
        for name in names[group]:
            options = flag_options(FIELDS[name], getattr(defaults, name), negatable=group != "running")
            if brief and name not in _COMMON:
                options["help"] = argparse.SUPPRESS
            section.add_argument(flag(name), default=argparse.SUPPRESS, **options)


def flag_options(field: Any, default: Any = None, negatable: bool = False) -> dict[str, Any]:
    """The keywords of `add_argument` for a field that `setting` declared."""
    about, parse = field.metadata["about"], field.metadata["parse"]
    if isinstance(default, bool):
        about += " (default)" if default else ""
        return {"action": argparse.BooleanOptionalAction if negatable else "store_true", "help": about}
    about += "" if default is None else f" (default: {default})"
    action = "append" if field.metadata.get("repeated") else "store"
    return {"action": action, "metavar": field.metadata["value"] or "|".join(parse), "help": about}


def given_corpus(args: argparse.Namespace) -> list[str] | None:
    from rsv_stream.corpus.inputs import Paths

    return Paths(args.corpus) if args.corpus else None


def given_settings(args: argparse.Namespace, own: Collection[str] = ()) -> dict[str, Any]:
    """The flags over the recipe. `own` names the options that the command takes besides the settings."""
    known = [*names_in("input", "tokens", "method", "download", "running"), *own]
    recipe = _recipe(args.config) if args.config else {}
    for name in sorted(recipe.keys() - known):
        close = difflib.get_close_matches(name, known, 1)
        guess = f"did you mean {close[0]}?" if close else "take it out"
        way_out = "give it on the command line" if name in args else guess
        raise RsvError(f"the recipe {args.config} has {name!r}, which is no setting: {way_out}")
    given = recipe | {name: value for name, value in vars(args).items() if name in known}
    return given | {"progress": BAR} if is_terminal() and not given.get("quiet") else given


def _recipe(path: str) -> dict[str, Any]:
    try:
        recipe = tomllib.loads(Path(path).read_text("utf-8-sig"))
    except OSError as error:
        raise RsvError(f"cannot read the recipe {path}: {error.strerror}") from None
    except ValueError as error:
        raise RsvError(f"the recipe {path} is not TOML in UTF-8: {error}") from None
    return {name.replace("-", "_"): value for name, value in recipe.items()}


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_top(parser: argparse.ArgumentParser, things: str, default: int | None) -> None:
    about = f"{things} to show (default: {default or 'all'})"
    parser.add_argument("-n", "--top", type=whole_number, default=default, metavar="N", help=about)


def whole_number(text: str, low: int = 1, high: int | None = None) -> int:
    if not text.isdecimal() or int(text) < low or (high is not None and int(text) > high):
        limit = "up" if high is None else f"to {high:,}"
        raise argparse.ArgumentTypeError(f"must be a whole number from {low} {limit}, not {text!r}")
    return int(text)


def split_commas(values: Iterable[str]) -> list[str]:
    """People type lists with spaces, with commas or with both."""
    return [part.strip() for value in values for part in value.split(",") if part.strip()]
