"""The settings that say where and how a job runs. No result depends on them."""

from dataclasses import dataclass
from typing import Any, TypedDict

from rsv_stream.limits import Limits
from rsv_stream.messages import ProgressCallback
from rsv_stream.settings.fields import byte_size, setting, some_text, switch, whole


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


class RunningKeywords(TypedDict, total=False):
    """The same names, for editors and type checkers."""

    workers: int | None
    memory: int | str | None
    scheduler: str | None
    quiet: bool
    overwrite: bool
    force: bool
    verify: bool
    progress: ProgressCallback | None
