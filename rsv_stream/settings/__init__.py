"""The one settings object behind the flags, TOML recipes and Python. Each group of settings has a file."""

import dataclasses
import difflib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from rsv_stream.errors import RsvError
from rsv_stream.settings.fields import checked, flag
from rsv_stream.settings.input import DownloadSettings, InputSettings, TokenSettings
from rsv_stream.settings.method import MAX_WINDOW, PRESETS, MethodSettings, ViewSettings, default_preset
from rsv_stream.settings.running import RunningSettings

__all__ = ["DEFAULTS", "FIELDS", "GROUPS", "MAX_WINDOW", "PRESETS", "Settings", "flag", "names_in"]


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
        for name in given.keys() - FIELDS.keys():
            close = difflib.get_close_matches(name, FIELDS, 1)
            raise RsvError(f"there is no setting {name!r}" + (f": did you mean {close[0]}?" if close else ""))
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
