"""`rsv report`: one HTML page about a run, with its quality, charts, a map of words and a search box."""

import base64
import os
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from rsv_stream.evaluation.datasets import read_analogies, read_similarity
from rsv_stream.evaluation.measures import Scores, score_analogies, score_similarity
from rsv_stream.io.outputs import check_output, output_file
from rsv_stream.io.remote import redact
from rsv_stream.markup import BLUE, GREY, ORANGE, asset, chart, document, script_data, text
from rsv_stream.messages import without_folders
from rsv_stream.method.finishing import to_length
from rsv_stream.model.model import example_words, load, stored_model
from rsv_stream.model.stored import StoredModel
from rsv_stream.model.vectors import WordVectors, largest
from rsv_stream.native.blas import one_blas_thread
from rsv_stream.settings import Settings, flag
from rsv_stream.sparse import Array
from rsv_stream.store.run import Record, Run
from rsv_stream.store.where import Where

# The page knows only the most frequent words, so its size does not grow with the model.
WORDS = 20_000

_CELLS = 400  # along each axis of the scatter plot; points that share a cell are drawn once

_NEIGHBOURS = 10  # of each word
_MAP_DIMENSIONS = 48
_ROWS_AT_ONCE = 128

Finding = tuple[str, str]  # a figure, and what it is of

_WELL_ATTESTED = 100  # occurrences
_LEAST_PAIRS = 25  # with fewer, the corpus is small or not English

MAP_WORDS = 400
_WIDTH, _HEIGHT, _MARGIN = 1000, 680, 50
_LINE, _LETTER = 12, 6.6  # the room that a label takes
_LONGEST = 24  # characters of a label

_NO_TEST_SETS = (
    "<p>For scores on test sets, give <code>rsv report</code> their files with <code>--similarity</code> and "
    "<code>--analogy</code>. <code>rsv evaluate</code> compares several models.</p>"
)


@dataclass(frozen=True)
class Facts:
    """What a report reads from a run. A slimmed run still has all of it."""

    name: str
    model: Record
    tuning: Record
    totals: Array  # for each context, like `entropies`
    entropies: Array
    selected: Array
    words: list[str]
    vectors: Array
    frequencies: Array  # of all the words


def read_facts(location: str | os.PathLike[str]) -> Facts:
    model = StoredModel(Run.open(location))
    totals, entropies, selected = map(model.selection, ("totals", "entropies", "selected"))
    tuning, words = model.run.need(model.record["tuning"]), model.words[:WORDS]
    vectors = model.read("vectors", len(words))
    name = without_folders(model.run.name)
    return Facts(name, model.record, tuning, totals, entropies, selected, words, vectors, model.frequencies)


# The charts. Each draws on the axes that it is given.


def stage_times(axes: Any, facts: Facts) -> None:
    seconds = {stage: time for stage, time in facts.model["stage_seconds"].items() if time}
    bars = axes.barh(list(seconds), list(seconds.values()), color=BLUE)
    axes.bar_label(bars, [f"{value:,.2f}" for value in seconds.values()], padding=3)
    axes.invert_yaxis()
    axes.margins(x=0.15)
    axes.set(xlabel="seconds")


def selection(axes: Any, facts: Facts) -> None:
    shares = facts.totals / facts.totals.sum()
    left_out = facts.totals > 0
    left_out[facts.selected] = False
    for rows, colour, label in (
        (facts.selected, BLUE, "selected"),
        (np.flatnonzero(left_out), GREY, "left out"),
    ):
        if len(rows):
            label += f" ({len(rows):,})"
            rows = rows[_one_for_each_cell(facts.entropies[rows], np.log(shares[rows]))]
            style = {"color": colour, "markersize": 4 if len(shares) < 500 else 2, "markeredgewidth": 0}
            axes.plot(facts.entropies[rows], shares[rows], "o", label=label, rasterized=True, **style)
    axes.set(xlabel="entropy H(V|c), nats", ylabel="frequency p(c)", yscale="log")
    axes.legend(loc="upper left", markerscale=2)


def _one_for_each_cell(x: Array, y: Array) -> Array:
    column, row = (((v - v.min()) * (_CELLS / (np.ptp(v) or 1))).astype(np.int64) for v in (x, y))
    return np.unique(column * (_CELLS + 1) + row, return_index=True)[1]


def objective(axes: Any, facts: Facts) -> None:
    family, theta = (facts.tuning["transform"][name] for name in ("family", "theta"))
    axes.plot(*zip(*facts.tuning["curve"], strict=True), color=BLUE)
    axes.plot(theta, facts.tuning["objective"], "o", color=ORANGE, label=f"{family}, θ = {theta:.3g}")
    scale = "log" if family in ("log", "tanh") else "linear"
    axes.set(xlabel="θ", ylabel="mean entropy of a dimension, nats", xscale=scale)
    axes.legend()


def values(axes: Any, facts: Facts) -> None:
    before, after = facts.tuning["histograms"]
    edges = np.linspace(0, 1, len(before) + 1)
    axes.stairs(before, edges, fill=True, color=GREY, label="before")
    axes.stairs(after, edges, color=BLUE, linewidth=1.5, label="after")
    axes.legend()
    axes.set(xlabel="value / the dimension's largest", ylabel="share of the words", yscale="log")


def singular_values(axes: Any, facts: Facts) -> None:
    found = facts.model["singular_values"]
    axes.plot(range(1, len(found) + 1), found, ".-", color=BLUE)
    axes.locator_params(axis="x", integer=True)
    axes.set(xlabel="dimension", ylabel="singular value", ylim=(0, None))


# The data for the page's scripts. Neighbours are computed here, since full vectors would take more room.


def search_data(facts: Facts) -> dict[str, Any]:
    """`pairs` holds each word's neighbours: a row and a thousandfold cosine, 16 bits each."""
    count = min(_NEIGHBOURS, len(facts.words) - 1)
    unit = to_length(facts.vectors, 1)
    pairs = np.concatenate([_nearest(unit, start, count) for start in range(0, len(unit), _ROWS_AT_ONCE)])
    return {
        "words": facts.words,
        "count": count,
        "pairs": base64.b64encode(pairs.astype("<i2").tobytes()).decode(),
        "dim": min(_MAP_DIMENSIONS, unit.shape[1]),
        "vectors": base64.b64encode(_coarse(unit).tobytes()).decode(),
        "lowercase": facts.model["settings"]["lowercase"],
        "foldNumbers": facts.model["settings"]["fold_numbers"],
        "language": facts.model["settings"].get("language"),
    }


def _coarse(unit: Array) -> Array:
    """Enough to draw a map: the main axes, at a byte for each value."""
    _, axes = np.linalg.eigh((unit.T @ unit).astype(np.float64))
    main = unit @ axes[:, ::-1][:, :_MAP_DIMENSIONS]
    return np.asarray(
        np.round(127 * main / np.maximum(np.abs(main).max(axis=1, keepdims=True), 1e-9)), np.int8
    )


def _nearest(unit: Array, start: int, count: int) -> Array:
    cosines = unit[start : start + _ROWS_AT_ONCE] @ unit.T
    np.fill_diagonal(cosines[:, start:], -np.inf)
    rows = np.array([largest(scores, count) if count else [] for scores in cosines], np.intp)
    return np.stack([rows, np.round(1000 * np.take_along_axis(cosines, rows, 1))], axis=2)


# How good the vectors are: what the counts tell, a quick check for English, and the user's own test sets.


def of_counts(facts: Facts) -> Iterator[Finding]:
    covered = facts.frequencies.sum() / facts.model["tokens"]
    yield f"{covered:.1%}", "of the text's tokens are words of the vocabulary."
    yield (
        f"{np.count_nonzero(facts.frequencies >= _WELL_ATTESTED):,}",
        f"words occur {_WELL_ATTESTED} times or more. The vectors of rarer words are less certain.",
    )


def of_related_words(facts: Facts) -> Iterator[Finding]:
    """The pairs are model-labelled, and no setting was chosen on them."""
    vectors = WordVectors(facts.words, facts.vectors)
    listed = asset("related_words.txt").split()
    pairs = [pair for pair in (each.split("/") for each in listed) if all(word in vectors for word in pair)]
    if len(pairs) >= _LEAST_PAIRS:
        found = sum(other in dict(vectors.most_similar(word, topn=_NEIGHBOURS)) for word, other in pairs)
        yield (
            f"{found} of {len(pairs)}",
            f"English words have a close partner, such as {pairs[0][1]} for {pairs[0][0]}, among their "
            f"{_NEIGHBOURS} nearest neighbours. This is a quick check on a short, model-labelled list.",
        )


def _finding(scores: Scores, measure: str, about: str, items: str) -> Finding:
    figure = "none" if scores[measure] is None else f"{scores[measure]:.3f}"
    return figure, f"is {about}, over the {scores.coverage:.0%} of {items} whose words have vectors."


# A map of frequent words. It is SVG text, so the browser's fonts draw every script.


def word_map(words: list[str], vectors: Array) -> str:
    """Frequent words are placed first. One with no room near its point is left as a dot."""
    taken = np.empty((0, 3))
    marks: list[str] = []
    for word, (x, y) in zip(words[:MAP_WORDS], _points(vectors[:MAP_WORDS]), strict=True):
        label = word if len(word) <= _LONGEST else word[: _LONGEST - 1] + "…"
        reach = sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in label) * _LETTER / 2 + 2
        x = min(max(x, reach), _WIDTH - reach)
        beside = taken[np.abs(taken[:, 0] - x) < taken[:, 2] + reach, 1]
        lines = (y + step * _LINE / 2 for step in (0, 1, -1, 2, -2, 3, -3, 4, -4))
        line = next((line for line in lines if (np.abs(beside - line) >= _LINE).all()), None)
        if line is None:
            marks.insert(0, f'<circle cx="{x:.0f}" cy="{y:.0f}" r="2"><title>{text(word)}</title></circle>')
        else:
            taken = np.vstack([taken, (x, line, reach)])
            marks.append(f'<text x="{x:.0f}" y="{line:.0f}">{text(label)}</text>')
    return f'<svg id="map" viewBox="0 0 {_WIDTH} {_HEIGHT}">{"".join(marks)}</svg>'


def _points(vectors: Array) -> Array:
    from sklearn.manifold import TSNE  # slow to import

    tsne = TSNE(perplexity=min(30, len(vectors) / 3), init="random", max_iter=500, random_state=0)
    with one_blas_thread():  # more threads would change the rounding, and so the map
        points = tsne.fit_transform(to_length(vectors, 1))
    spread = (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-9)
    return np.asarray(_MARGIN + spread * (np.array([_WIDTH, _HEIGHT]) - 2 * _MARGIN))


# The page.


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
    findings = [*of_counts(facts), *of_related_words(facts)]
    if similarity:
        for name, scores in score_similarity(model, read_similarity(*similarity)).parts.items():
            about = f"Spearman's correlation with the ratings of {name}"
            findings.append(_finding(scores, "spearman", about, "pairs"))
    if analogy:
        scores = score_analogies(model, read_analogies(*analogy))
        findings.append(_finding(scores, "3cosadd", "the accuracy on the analogies", "questions"))
    advice = "" if similarity or analogy else _NO_TEST_SETS
    with output_file(target, inputs=inputs, overwrite=overwrite) as stream:
        stream.write(_page(facts, _definitions(findings) + advice).encode())


def _page(facts: Facts, findings: str) -> str:
    model, script = facts.model, asset("search.js") + asset("map.js")
    examples = example_words(facts.words, 3)
    body = Template(asset("report.html")).substitute(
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
        mapped=min(len(facts.words), MAP_WORDS),
        map=word_map(facts.words, facts.vectors),
        data=script_data(search_data(facts)),
    )
    return document(f"{facts.name}: word vectors", asset("report.css"), body, script)


def _corpus(model: Record) -> Iterator[tuple[str, Any]]:
    yield from ((name, model[name]) for name in ("sources", "sentences", "tokens"))
    yield "words with a vector", model["words"] + model.get("added_words", 0)
    yield "least count of a word", model["min_count"]
    if model["settings"].get("where"):
        yield "documents chosen by", Where.parse(model["settings"]["where"]).for_sharing()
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
        yield section(selection, "Frequency against entropy", about)
    if facts.tuning["curve"]:
        about = "The higher, the more evenly the transform spreads the values. The dot is the θ in use."
        yield section(objective, "The objective against θ", about)
        about = "The mean histogram of up to 100 sampled contexts. The first bin holds the zeros."
        yield section(values, "Values before and after the transform", about)
    if facts.model["singular_values"]:
        yield section(singular_values, "Singular values", "How much of the matrix each dimension carries.")
    yield section(stage_times, "Time per stage", "Wall-clock time when each stage was last computed.")
