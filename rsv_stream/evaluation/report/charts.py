"""The report's charts. Each draws on the axes it is given, and none holds a word of the corpus."""

from typing import Any

import numpy as np

from rsv_stream.evaluation.report.facts import Facts
from rsv_stream.markup import BLUE, GREY, ORANGE
from rsv_stream.sparse import Array

_CELLS = 400  # along each axis of the scatter plot; points that share a cell are drawn once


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
