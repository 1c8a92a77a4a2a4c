"""The end of a job's summary: commands that work as they stand."""

import shlex
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from rsv_stream.cli.terminal import tell
from rsv_stream.model.card import example_words

if TYPE_CHECKING:
    from rsv_stream.model.model import Model


def suggest_next(run: str, model: "Model", given: Mapping[str, Any]) -> None:
    if not given.get("quiet"):
        (word,) = example_words(model.words, 1)
        tell(f"next: rsv neighbors {'-- ' * word.startswith('-')}{shlex.join([run, word])}")
