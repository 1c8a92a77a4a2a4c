"""A job's settings: those that its command names, over those that its run remembers."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import PurePath
from typing import Any

from rsv_stream.corpus.formats import ARCHIVE
from rsv_stream.corpus.inputs import Inputs
from rsv_stream.corpus.reading import plan_shards
from rsv_stream.errors import RsvError
from rsv_stream.messages import warn
from rsv_stream.method.contexts import SYNTACTIC_KINDS
from rsv_stream.run import state
from rsv_stream.runtime.stage import Job
from rsv_stream.settings import FIELDS, PRESETS, Settings, flag, names_in
from rsv_stream.settings.method import MethodSettings
from rsv_stream.settings.recorded import completed, with_file_names
from rsv_stream.stages.phrases import read_phrase_file
from rsv_stream.stages.read import skips_trees
from rsv_stream.stages.start import Given
from rsv_stream.stages.vocabulary import read_wordlist, store_wordlist
from rsv_stream.store.arrays import DamageError
from rsv_stream.store.corpus import StoredCorpus
from rsv_stream.store.parts import unpack
from rsv_stream.store.run import Record, Run

# Naming a preset resets the method, but not the choice of words, the given vectors' settings or the seed.
_METHOD = {field.name for field in fields(MethodSettings)} - {
    *("min_count", "max_words", "vocabulary", "start_from", "halfway", "keep_given_words", "seed")
}
# Settings whose flag takes `none`, to undo a value that the run remembers.
_OPTIONAL = ("vocabulary", "max_words", "start_from", "fields", "templates", "tokenizer", "language")


@dataclass(frozen=True)
class InheritedSettings:
    settings: Settings
    given: Mapping[str, Any]  # what the command named
    run: Run  # from which the rest comes
    record: Record  # in which that run remembers it; empty for a new run

    def start(self, job: Job, align: bool = False, remember: bool = True) -> tuple[Job, str | None]:
        """Store the settings, lists and vectors in the job's run, so that they outlive a kill.

        Returns the job that counts, and the part of its fixed vocabulary if it has one.
        """
        settings, record = job.settings, self.record
        words = read_wordlist(settings) if "vocabulary" in self.given else self._held("vocabulary")
        phrases = read_phrase_file(settings) if "phrases" in self.given else self._held("phrases")
        job = self._with_vectors(replace(job, phrases=phrases))
        lists = {"vocabulary": settings.vocabulary, "phrases": settings.phrases}
        job = job.with_settings(**with_file_names(lists))
        if record.get("skips_trees") and "on_error" not in self.given and settings.context in SYNTACTIC_KINDS:
            job = job.with_settings(on_error="skip")  # for stored sentences only: new files are read strictly
        wordlist = store_wordlist(job.run, words) if words else None
        if remember:
            pending = {
                "settings": job.settings.group("input", "tokens", "method"),
                "wordlist": wordlist,
                "phrase_list": store_wordlist(job.run, phrases) if phrases else None,
                "given": job.given,
                "skips_trees": skips_trees(job.settings),
                "align": align,
            }
            job.run.publish(pending=pending)
        if record and (flags := self._inherited_flags()):
            job.say(f"kept from {self.run.name}: {flags}")
        return job, wordlist

    def for_reading(self, inputs: Inputs, held: StoredCorpus | None) -> "InheritedSettings":
        """Drops a --format that does not suit the new text. Code that the run names must be named again."""
        for name, value in (("tokenizer", self.settings.tokenizer), ("format", self.settings.format)):
            if value and ":" in value and name not in self.given:
                raise RsvError(
                    f"the text of {self.run.name} was read by code that is imported only when it is named: "
                    f"give {flag(name)} {value}, or {flag(name)} {FIELDS[name].default or 'none'}"
                )
        if self.settings.where and "where" not in self.given:
            warn(
                f"only documents with {' and '.join(self.settings.where)} count, since --where is kept from "
                f"{self.run.name}: give --where none to count all"
            )
        if (
            "format" in self.given
            or self.settings.format == "auto"
            or _format_suits(self.settings, inputs, held)
        ):
            return self
        return replace(self, settings=replace(self.settings, format="auto"))

    def _held(self, name: str) -> list[str]:
        """The list of `vocabulary` or `phrases`, from the run, since its file may be gone."""
        if getattr(self.settings, name) is None or (name, self.settings.phrases) == ("phrases", "auto"):
            return []
        part = self.record.get("wordlist" if name == "vocabulary" else "phrase_list")
        if name == "vocabulary" and not part:
            return []
        try:  # a finished model has its phrases in a part of its own
            return unpack(self.run.read(f"{part}/words" if part else f"{self.record['phrases']}/typed"))
        except DamageError as damage:
            raise RsvError(
                f"{self.run.name}/{damage.key} {damage.fault}. It held the list of {flag(name)}: "
                f"give {flag(name)} FILE again, or {flag(name)} none"
            ) from None

    def _with_vectors(self, job: Job) -> Job:
        """The vectors of --start-from decide the number of dimensions, and the usual length."""
        name = job.settings.start_from
        inherits = "start_from" not in self.given
        is_own = name and not inherits and Run(name).folder.location == job.run.folder.location
        if is_own and not job.settings.overwrite:
            raise RsvError(
                f"this would replace the vectors that --start-from reads from {job.run.name}: "
                "train into another run, or give --overwrite"
            )
        given = (
            Given.held(self.run, name, self.record.get("given"))
            if name and inherits
            else Given.named(job.settings)
        )
        if given is None:
            return job
        record = given.store(job.run)
        if "dim" in self.given and job.settings.dim != record["dim"]:
            raise RsvError(
                f"the vectors of {given.name} have {record['dim']} dimensions, which the result keeps: "
                f"give --dim {record['dim']}, not {job.settings.dim}"
            )
        # An inherited name stays as it is, since it is part of a fingerprint.
        named = {} if inherits else with_file_names({"start_from": given.name})
        return replace(job.with_settings(**named, dim=record["dim"], scale=record["scale"]), given=given.part)

    def _inherited_flags(self) -> str:
        """The flags that a new run would need, besides those given, to get these settings."""
        usual = Settings.of({"preset": self.settings.preset})
        idle = ("dim", "scale") if self.settings.start_from else ("halfway",)
        words: list[str] = []
        for name, value in with_file_names(self.settings.group("method", "input", "tokens")).items():
            if name in (*self.given, *idle) or (value == getattr(usual, name) and name != "preset"):
                continue
            if isinstance(value, bool):
                words.append(flag(name if value else f"no_{name}"))
            elif FIELDS[name].metadata.get("repeated"):
                words += [word for each in value for word in (flag(name), each)]
            else:
                shown = ",".join(value) if isinstance(value, tuple) else "none" if value is None else value
                words += [flag(name), str(shown)]
        return shlex.join(words)


def named_settings(given: Mapping[str, Any]) -> dict[str, Any]:
    """A command's settings, with None for `none`."""
    return {name: None if name in _OPTIONAL and value == "none" else value for name, value in given.items()}


def inherited_settings(
    run: Run, given: Mapping[str, Any], text: StoredCorpus | None = None, joined: Sequence[Run] = ()
) -> InheritedSettings:
    """The settings of a train, update or merge: those given, over those that the run remembers.

    `text` is the stored text that the job goes on with, if any: it fixes the token settings.
    `joined` are other runs whose text the job counts too.
    """
    given = named_settings(given)
    record = state.remembered(run, mending=bool(given.get("verify")), reads_anew=text is None)
    remembered = _remembered_values(run, record) if record or text else {}
    reset = _reset(remembered, given)
    kept = {name: value for name, value in remembered.items() if name not in reset}
    if text:
        _refuse_other_tokens(text, given)
    settings = Settings.of(kept | given | (text.settings if text else {}))
    if text and given.get("language"):
        settings = replace(settings, language=text.language)
    if any(state.remembered(other).get("skips_trees") for other in joined):
        record = record | {"skips_trees": True}
    return InheritedSettings(settings, given, run, record)


def _format_suits(settings: Settings, inputs: Inputs, held: StoredCorpus | None) -> bool:
    """Whether the run's --format holds for new text: it does unless that is plainly of another kind."""
    if inputs.items is not None:
        return settings.format in ("text", "tokens")
    usual = {PurePath(source.name).suffix for source in (held.sources if held else ())}
    others = [source for source in inputs.sources if PurePath(source.name).suffix not in usual]
    auto = replace(settings, format="auto")
    shards = [shard for source in others if source.size != 0 for shard in plan_shards(source, auto, True)]
    formats = {shard.format for shard in shards if not shard.source.once}
    if formats <= {"text", settings.format} or not held:
        return True
    if len(others) < len(inputs.sources) or formats & {"text", "auto", ARCHIVE}:
        raise RsvError(
            f"the run's text was read with --format {settings.format}, which may not suit these files: "
            "name their --format, and add one format at a time"
        )
    return False


def _remembered_values(run: Run, record: Record) -> dict[str, Any]:
    """Has a value for every setting of the method, so that a changed preset cannot change an old run."""
    recorded = record.get("settings", {})
    if "format" not in recorded:  # up to 0.3.0, only the text recorded how it was read
        held = state.listed_corpus(run)
        recorded = recorded | (held.texts[-1].settings | {"fields": held.fields or None} if held else {})
    # --on-error, like --overwrite, holds for one command only.
    reading = {
        name: value
        for name, value in completed(recorded, "input").items()
        if value != FIELDS[name].default and name != "on_error"
    }
    if isinstance(reading.get("templates"), str):  # a run may be untrusted, so a path in it is not opened
        del reading["templates"]
    if not record:
        return reading
    return reading | completed(recorded, "tokens", "method") | {"start_from": recorded.get("start_from")}


def _reset(remembered: dict[str, Any], given: Mapping[str, Any]) -> set[str]:
    """The remembered settings that lose their meaning through those given."""
    names: set[str] = set()
    if "preset" in given:
        names |= {*_METHOD, *PRESETS[Settings(preset=given["preset"]).preset]}
        names |= set(PRESETS.get(remembered.get("preset", ""), ()))  # which may have set how text is split
    if given.get("transform", remembered.get("transform")) != remembered.get("transform"):
        names |= {"theta", "pmi_scale"} if remembered.get("pmi_scale") == "auto" else {"theta"}
    if remembered.get("start_from") and given.get("start_from", True) is None:
        names |= {"halfway", "keep_given_words", "scale"}
    if given.get("start_from") and not remembered.get("start_from"):
        names.add("halfway")  # a run of version 0.3.0 has the old default, though it never used it
    return names


def _refuse_other_tokens(text: StoredCorpus, given: Mapping[str, Any]) -> None:
    # The language that a dump named for itself may be given too.
    stored = text.settings | ({"language": text.language} if given.get("language") else {})
    preset = PRESETS[Settings(preset=given["preset"]).preset] if "preset" in given else {}
    if idle := [flag(name) for name, value in stored.items() if preset.get(name, value) != value]:
        warn(
            f"the run's text is already read, so the preset cannot set {', '.join(idle)}: "
            "for that, train from the corpus again"
        )
    asked = Settings.of(stored | {name: given[name] for name in names_in("tokens") if name in given})
    for name, value in asked.group("tokens").items():
        if stored[name] != value:
            raise RsvError(
                f"the run's text was tokenised with {flag(name)} set to {stored[name]}, not {value}: "
                "to change that, train from the corpus again"
            )
