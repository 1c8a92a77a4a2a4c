"""Puts the page together and writes it."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from string import Template
from typing import Any

from rsv_stream.evaluation.data.words import read_analogies, read_similarity
from rsv_stream.evaluation.report import charts, quality, word_map
from rsv_stream.evaluation.report.facts import Facts, read_facts
from rsv_stream.evaluation.report.neighbours import search_data
from rsv_stream.markup import asset, chart, document, script_data, text, without_folders
from rsv_stream.model.card import example_words
from rsv_stream.model.model import load, stored_model
from rsv_stream.outputs import check_output, output_file
from rsv_stream.remote import redact
from rsv_stream.settings import Settings, flag
from rsv_stream.store.run import Record
from rsv_stream.store.where import Where

_NO_TEST_SETS = (
    "<p>For scores on test sets, give <code>rsv report</code> their files with <code>--similarity</code> and "
    "<code>--analogy</code>. <code>rsv evaluate</code> compares several models.</p>"
)


def write_report(
    run: str | os.PathLike[str],
    target: str | os.PathLike[str],
    similarity: Sequence[Path] = (),
    analogy: Sequence[Path] = (),
    overwrite: bool = False,
) -> None:
    """Write the page, whole or not at all. The paths are test sets, as `rsv evaluate` takes them."""
    facts, model = read_facts(run), load(run)
    inputs: list[str | Path] = [*similarity, *analogy, *stored_model(model).inputs()]
    check_output(target, inputs=inputs, overwrite=overwrite)
    findings = [*quality.of_counts(facts), *quality.of_related_words(facts)]
    if similarity:
        findings += quality.of_similarity(model, read_similarity(*similarity))
    if analogy:
        findings += quality.of_analogies(model, read_analogies(*analogy))
    advice = "" if similarity or analogy else _NO_TEST_SETS
    with output_file(target, inputs=inputs, overwrite=overwrite) as stream:
        stream.write(_page(facts, _definitions(findings) + advice).encode())


def _page(facts: Facts, findings: str) -> str:
    model, script = facts.model, asset(__package__, "search.js") + asset(__package__, "map.js")
    examples = example_words(facts.words, 3)
    body = Template(asset(__package__, "page.html")).substitute(
        name=text(facts.name),
        summary=text(
            f"{model['words']:,} words × {model['dim']} dimensions from {model['tokens']:,} tokens, "
            f"made by rsv-stream {model['version']}"
        ),
        corpus=_definitions(_corpus(facts.model)),
        quality=findings,
        settings=_definitions(_method(facts)),
        search_scope=_search_scope(facts),
        first_word=text(examples[0]),
        example_words=text(", ".join(examples)),
        charts="\n".join(_charts(facts)),
        mapped=min(len(facts.words), word_map.WORDS),
        map=word_map.word_map(facts.words, facts.vectors),
        data=script_data(search_data(facts)),
    )
    return document(f"{facts.name}: word vectors", asset(__package__, "page.css"), body, script)


def _corpus(model: Record) -> Iterator[tuple[str, Any]]:
    yield from ((name, model[name]) for name in ("sources", "sentences", "tokens"))
    yield "words with a vector", model["words"] + model.get("added_words", 0)
    yield "least count of a word", model["min_count"]
    if model["settings"].get("where"):
        yield "documents chosen by", Where.parse(model["settings"]["where"]).without_folders()
    if model.get("phrase_count"):
        yield "phrases joined", model["phrase_count"]
    if model.get("duplicates"):
        yield "duplicate sentences left out", model["duplicates"]["sentences"]
    if model["skipped"]:
        yield "bad records or files skipped", model["skipped"]


def _method(facts: Facts) -> Iterator[tuple[str, Any]]:
    """The preset, the settings that differ from it, and the size of the matrix."""
    model, settings = facts.model, facts.model["settings"]
    usual = vars(Settings.of({"preset": settings["preset"]}))
    for name, value in settings.items():
        differs = value != usual.get(name) and (value or usual.get(name))
        if name == "preset" or (differs and name != "where"):  # `_corpus` shows the conditions
            yield flag(name), value
    yield "counts above zero", model["entries"]
    yield "contexts selected", f"{model['contexts']:,} of {(facts.totals > 0).sum():,}"
    if settings["select"] == "entropy":
        yield "H(V|C) before selection", f"{model['entropy']:.3f} nats"
    if model["theta"] is not None:
        tuned = ", tuned" * bool(facts.tuning["curve"] and settings["theta"] is None)
        yield "θ", f"{model['theta']:.3g}{tuned}"


def _definitions(values: Iterable[tuple[str, Any]]) -> str:
    items = (f"<dt>{text(name)}</dt><dd>{text(_spelled(value))}</dd>" for name, value in values)
    return f"<dl>{''.join(items)}</dl>"


def _spelled(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        return ", ".join(map(_spelled, value))
    if isinstance(value, int | float):
        return f"{value:,}" if isinstance(value, int) else f"{value:g}"
    return "none" if value is None else without_folders(redact(str(value)))


def _search_scope(facts: Facts) -> str:
    if len(facts.words) == len(facts.frequencies):
        return "The nearest words by cosine."
    return (
        f"The nearest by cosine among the {len(facts.words):,} most frequent words. "
        "<code>rsv neighbors</code> searches them all."
    )


def _charts(facts: Facts) -> Iterator[str]:
    """Only those of steps that this model went through."""

    def section(draw: Callable[..., None], title: str, about: str) -> str:
        image = chart(partial(draw, facts=facts), title)
        return f"<section><h3>{title}</h3><p>{about}</p>{image}</section>"

    if facts.model["settings"]["select"] == "entropy":
        about = "Each dot is a context. The lower its entropy, the better it predicts the word."
        yield section(charts.selection, "Frequency against entropy", about)
    if facts.tuning["curve"]:
        about = "The higher, the more evenly the transform spreads the values. The dot is the θ in use."
        yield section(charts.objective, "The objective against θ", about)
        about = "The mean histogram of up to 100 sampled contexts. The first bin holds the zeros."
        yield section(charts.values, "Values before and after the transform", about)
    if facts.model["singular_values"]:
        yield section(
            charts.singular_values, "Singular values", "How much of the matrix each dimension carries."
        )
    yield section(charts.stage_times, "Time per stage", "Wall-clock time when each stage was last computed.")
