"""The HTML page of `rsv change --html`. It has no script and loads nothing."""

from collections.abc import Sequence
from functools import partial
from pathlib import PurePath
from string import Template
from typing import Any, NamedTuple

import numpy as np

from rsv_stream.markup import BLUE, GREY, asset, chart, document, text, visible
from rsv_stream.messages import without_folders
from rsv_stream.studies.results import Example, Results, Usage, WordChange, figure, interval
from rsv_stream.version import VERSION

_FIELD_LENGTH = 80
_LABEL_LENGTH, _AXIS_LENGTH = 24, 100  # characters of a group's label, and of all those of a chart


class About(NamedTuple):
    groups: dict[str, int]
    ordered: bool
    level: float
    cluster: str | None


def study_page(about: About, changes: Results[WordChange], usage: Sequence[Usage]) -> str:
    sections = (
        _section(number, change, [each for each in usage if each.word == change.word], about)
        for number, change in enumerate(changes)
    )
    resampled = (
        f"all documents with the same {about.cluster} together" if about.cluster else "whole documents"
    )
    test = (
        f"p comes from permuting {resampled}, and q allows for the number of words tested. "
        f"Intervals are at {100 * about.level:g}%."
    )
    tested = any(each.p is not None for each in changes)
    title = getattr(changes, "title", "Change")  # a caller may have filtered them into a plain list
    body = Template(asset("study.html")).substitute(
        title=text(title),
        groups=text(
            "; ".join(f"{without_folders(name)} ({count:,})" for name, count in about.groups.items())
        ),
        test=text(test if tested else "There are too few documents for a test or an interval."),
        ranking="\n".join(_ranking_row(number, change, changes) for number, change in enumerate(changes)),
        sections="\n".join(sections),
        version=VERSION,
    )
    return document(title, asset("study.css"), body)


def _ranking_row(number: int, change: WordChange, changes: Sequence[WordChange]) -> str:
    width = 100 * max(0, change.score) / max(1e-9, *(each.score for each in changes))
    kind = "sure" if change.q is not None and change.q < 0.05 else "unsure"
    figures = f"{change.score:.3f}", figure(change.p), figure(change.q), f"{sum(change.counts.values()):,}"
    return (
        f'<tr><th><a href="#word-{number}">{text(change.word)}</a></th>'
        f'<td class="length"><div class="{kind}" style="width: {width:.1f}%"></div></td>'
        + "".join(f'<td class="number">{each}</td>' for each in figures)
        + "</tr>"
    )


def _section(number: int, change: WordChange, usage: Sequence[Usage], about: About) -> str:
    origin = "the first period that has an estimate" if about.ordered else "the other groups"
    listed = f"The distances of {change.word}, which are listed below"
    image = chart(partial(_distances, usage=usage, ordered=about.ordered), listed, (9, 2.3))
    return (
        f'<section id="word-{number}"><h2>{text(change.word)}</h2>'
        f"<p>Score {change.score:.3f}, p {figure(change.p)}, q {figure(change.q)}. "
        f'The chart shows the distance from {origin}. <a href="#top">Back to the top</a></p>'
        f"{image}{''.join(map(_group, usage))}</section>"
    )


def _distances(axes: Any, usage: Sequence[Usage], ordered: bool) -> None:
    """A line in a band for periods, and bars otherwise. A group without an estimate leaves a gap."""
    places = np.arange(len(usage))
    value, low, high = np.array([(each.distance, each.low, each.high) for each in usage], float).T
    axes.axhline(0, color=GREY, linewidth=1)
    axes.vlines(places, low, high, color=BLUE, alpha=0.3 if ordered else 1)
    if ordered:
        axes.fill_between(places, low, high, color=BLUE, alpha=0.16, linewidth=0, gid="band")
    axes.plot(places, value, "o-" if ordered else "o", color=BLUE, gid="distances")
    names = [visible(without_folders(each.group))[:_LABEL_LENGTH] for each in usage]
    every = len(names) * (max(map(len, names)) + 1) // _AXIS_LENGTH + 1
    axes.set_xticks(places[::every], names[::every])
    axes.set_xlim(-0.5, len(usage) - 0.5)


def _group(usage: Usage) -> str:
    distance = "too few documents" if usage.distance is None else f"distance {usage.distance:.3f}"
    bounds = f"interval {interval(usage.low, usage.high)}" if usage.low != usage.high else ""
    near = " ".join(
        f'<span title="cosine {each.cosine:.3f} {interval(each.low, each.high)}">{text(each.word)}</span>'
        for each in usage.neighbors
    )
    return (
        f'<div class="group"><div><h3>{text(without_folders(usage.group))}</h3>'
        f"<p>{usage.uses:,} uses, {usage.per_million:,.1f} per million<br>{distance}<br>{bounds}</p></div>"
        f'<div><p class="near">{near}</p>'
        f"{''.join(_sentence(each, usage.word) for each in usage.examples)}</div></div>"
    )


def _sentence(example: Example, word: str) -> str:
    tokens = (
        f"<mark>{text(each)}</mark>" if each == word else text(each) for each in example.sentence.split(" ")
    )
    fields = (label[:_FIELD_LENGTH] for label in example.labels(without_folders))
    origin = ", ".join([PurePath(example.source).name, *fields])
    return f'<blockquote dir="auto">{" ".join(tokens)} <cite>{text(origin)}</cite></blockquote>'
