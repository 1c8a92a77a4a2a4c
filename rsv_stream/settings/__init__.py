"""The one settings object behind the flags, TOML recipes and Python's keywords.

The settings of reading are in input.py and those of the method in method.py. Those here say where and how a
job runs, and no result depends on them.
"""

import dataclasses
import inspect
import textwrap
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self, TypedDict, TypeVar

from rsv_stream.limits import Limits
from rsv_stream.messages import ProgressCallback
from rsv_stream.settings.fields import byte_size, checked, refuse_unknown, setting, some_text, switch, whole
from rsv_stream.settings.fields import flag as flag
from rsv_stream.settings.input import (
    DownloadKeywords,
    DownloadSettings,
    InputKeywords,
    InputSettings,
    TokenKeywords,
    TokenSettings,
)
from rsv_stream.settings.method import MAX_WINDOW as MAX_WINDOW
from rsv_stream.settings.method import PRESETS as PRESETS
from rsv_stream.settings.method import (
    MethodKeywords,
    MethodSettings,
    ViewKeywords,
    ViewSettings,
    default_preset,
)

Function = TypeVar("Function", bound=Callable[..., Any])

PUBLIC_GROUPS = ("method", "input", "tokens", "download", "running", "python")


def _function(value: Any) -> Any:
    if not callable(value):
        raise ValueError("a function")
    return value


def _limits(value: Any) -> Limits:
    if not isinstance(value, Limits):
        raise ValueError("left out")
    return value


@dataclass(frozen=True, kw_only=True)
class RunningSettings:
    # fmt: off
    workers: int | None = setting(None, whole(1), "N", "tasks at once (default: the cores)")
    memory: int | None = setting(None, byte_size, "SIZE",
        "the most that the whole local job may use (default: half of the machine or container)")
    scheduler: str | None = setting(None, some_text, "ADDRESS",
        "threads, processes, or a Dask scheduler such as tcp://HOST:8786")
    quiet: bool = setting(False, switch, "", "show no progress and no summary")
    overwrite: bool = setting(False, switch, "", "drop text that the run holds")
    force: bool = setting(False, switch, "", "break another writer's lease on a remote run")
    verify: bool = setting(False, switch, "", "read the whole run first, and redo damaged parts")
    progress: ProgressCallback | None = setting(None, _function, "",
        "called with a Progress as each step starts, goes on and ends", group="python")
    limits: Limits = setting(Limits(), _limits, "", "the sizes of tasks", group="internal")
    # fmt: on


class JobKeywords(TypedDict, total=False):
    """The same names, for editors and type checkers. These suit any job that writes to a store."""

    workers: int | None
    memory: int | str | None
    scheduler: str | None
    quiet: bool
    force: bool
    progress: ProgressCallback | None


class RunningKeywords(JobKeywords, total=False):
    overwrite: bool
    verify: bool


@dataclass(frozen=True, kw_only=True)
class Settings(RunningSettings, DownloadSettings, ViewSettings, MethodSettings, TokenSettings, InputSettings):
    """Every setting of a job, checked. `Settings.of` also applies the preset."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if value is not None or field.default is not None:
                object.__setattr__(self, field.name, checked(field, value))
        self.check_method()

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """The given settings, over their preset's, over the defaults."""
        refuse_unknown(given, FIELDS, "there is no setting")
        given = {"preset": default_preset(given), **given}
        preset = PRESETS[checked(FIELDS["preset"], given["preset"])]
        if given.get("transform", preset.get("transform")) != preset.get("transform"):
            preset = {**preset, "theta": None, "pmi_scale": 1.0}  # a preset's θ belongs to its own transform
        return cls(**{**preset, **given})

    def group(self, *groups: str) -> dict[str, Any]:
        """The settings of these groups: input, tokens, method or running."""
        return {name: getattr(self, name) for name in names_in(*groups)}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"progress": None}  # it is called where the job was started, never by a worker

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({name: field.metadata["before"] for name, field in FIELDS.items()} | state)


_CLASSES = {
    "input": InputSettings,
    "tokens": TokenSettings,
    "method": MethodSettings,
    "view": ViewSettings,
    "download": DownloadSettings,
    "running": RunningSettings,
}

FIELDS = {field.name: field for field in dataclasses.fields(Settings)}
GROUPS: dict[str, str] = {
    field.name: field.metadata.get("group", group)
    for group, declaring in _CLASSES.items()
    for field in dataclasses.fields(declaring)
}


def names_in(*groups: str) -> list[str]:
    return [name for name, group in GROUPS.items() if group in groups]


DEFAULTS = Settings.of({})  # those of the default preset, which the help shows


class ReadingKeywords(InputKeywords, TokenKeywords, total=False):
    pass


class Keywords(MethodKeywords, ViewKeywords, ReadingKeywords, DownloadKeywords, RunningKeywords, total=False):
    pass


def lists_settings(*groups: str, names: Iterable[str] = ()) -> Callable[[Function], Function]:
    """Put the settings of these groups or names in place of `**settings`, and into the docstring."""

    def decorate(function: Function) -> Function:
        fields = [FIELDS[name] for name in (*(name for group in groups for name in names_in(group)), *names)]
        signature = inspect.signature(function)
        own = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
        keywords = [
            inspect.Parameter(
                field.name, inspect.Parameter.KEYWORD_ONLY, default=getattr(DEFAULTS, field.name)
            )
            for field in fields
        ]
        function.__signature__ = signature.replace(parameters=[*own, *keywords])  # type: ignore[attr-defined]
        section = "\n".join(["Other Parameters", "-" * 16, *map(_parameter_doc, fields), "", "Returns\n"])
        function.__doc__ = (inspect.getdoc(function) or "").replace("Returns\n", section, 1)
        return function

    return decorate


def _parameter_doc(field: Any) -> str:
    parse, about = field.metadata["parse"], field.metadata["about"]
    kind = "{" + ", ".join(map(repr, parse)) + "}" if isinstance(parse, tuple) else field.metadata["value"]
    sentence = textwrap.fill(f"{about[0].upper()}{about[1:]}.", 96)
    return f"{field.name}{f' : {kind}' if kind else ''}\n{textwrap.indent(sentence, '    ')}"
