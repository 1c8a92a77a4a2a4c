"""The settings of a job that carries on from a run's model."""

from dataclasses import dataclass
from typing import Any

from rsv_stream.errors import RsvError
from rsv_stream.settings import PRESETS, Settings, flag
from rsv_stream.stages import holdings
from rsv_stream.stages.vocabulary import read_wordlist, store_wordlist
from rsv_stream.store.run import Run
from rsv_stream.store.words import unpack


@dataclass(frozen=True)
class Method:
    settings: Settings
    words: list[str] | None  # a fixed vocabulary

    def store_wordlist(self, run: Run) -> str | None:
        return store_wordlist(run, self.words) if self.words else None


def recorded_method(run: Run, tokens: dict[str, Any], given: dict[str, Any]) -> Method:
    """The given settings over those of the run's model, if it has one. What was automatic stays so."""
    model = run.root().get("model")
    record = (holdings.method_record(run) or run.need(model)) if model else {}
    method = Settings().group("method")  # a run must not slip in others, such as a reader or a scheduler
    recorded = {name: value for name, value in record.get("settings", {}).items() if name in method}
    settings = Settings.of(_still_meant(recorded, given) | given | tokens)
    if "vocabulary" in given:
        return Method(settings, read_wordlist(settings))
    wordlist = record.get("wordlist")  # the file that it came from may be gone
    return Method(settings, unpack(run.read(f"{wordlist}/words")) if wordlist else None)


def refuse_other_tokens(stored: dict[str, Any], given: dict[str, Any]) -> None:
    for name, value in given.items():
        if stored[name] != value:
            raise RsvError(
                f"the run's text was tokenised with {flag(name)} set to {stored[name]}, not {value}: "
                "to change that, train from the corpus again"
            )


def _still_meant(recorded: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """Another preset replaces what either preset decides, and another transform the old one's θ."""
    outdated: set[str] = set()
    if recorded and (preset := given.get("preset", recorded["preset"])) != recorded["preset"]:
        outdated.update(PRESETS.get(recorded["preset"], ()), PRESETS.get(preset, ()))
    if given.get("transform", recorded.get("transform")) != recorded.get("transform"):
        outdated.add("theta")
    return {name: value for name, value in recorded.items() if name not in outdated}
