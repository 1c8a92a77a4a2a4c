"""Shows the settings as keywords of a public function: to editors by types, to `help` by its signature."""

import inspect
import textwrap
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from rsv_stream.settings import DEFAULTS, FIELDS, names_in
from rsv_stream.settings.input import DownloadKeywords, InputKeywords, TokenKeywords
from rsv_stream.settings.method import MethodKeywords, ViewKeywords
from rsv_stream.settings.running import RunningKeywords

Function = TypeVar("Function", bound=Callable[..., Any])

PUBLIC_GROUPS = ("method", "input", "tokens", "download", "running", "python")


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
        section = "\n".join(["Other Parameters", "-" * 16, *map(_described, fields), "", "Returns\n"])
        function.__doc__ = (inspect.getdoc(function) or "").replace("Returns\n", section, 1)
        return function

    return decorate


def _described(field: Any) -> str:
    parse, about = field.metadata["parse"], field.metadata["about"]
    kind = "{" + ", ".join(map(repr, parse)) + "}" if isinstance(parse, tuple) else field.metadata["value"]
    sentence = textwrap.fill(f"{about[0].upper()}{about[1:]}.", 96)
    return f"{field.name}{f' : {kind}' if kind else ''}\n{textwrap.indent(sentence, '    ')}"
