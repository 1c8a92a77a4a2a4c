"""The studies that need only counts: Figures 1 to 3 and 5 to 7."""

from contextlib import contextmanager
from dataclasses import asdict
from itertools import groupby
from operator import itemgetter

import numpy as np
from paper_studies.lab import WEIGHTINGS, panels, table

from rsv_stream.method.entropy import select_contexts
from rsv_stream.research.contexts import compare_contexts, text_and_vocabulary
from rsv_stream.run.build import STAGES
from rsv_stream.runtime.stage import Parts
from rsv_stream.stages.select import Selection

_TREEBANK_MIN_COUNT = 5


def _text(lab, name):
    """The files, the run and the settings of the corpus or the treebank."""
    if name == "corpus":
        return lab.args.corpus, lab.run, lab.settings
    settings = {"format": "conllu", "min_count": _TREEBANK_MIN_COUNT, "max_words": None, "encoding": None}
    return lab.args.treebank, lab.output / "treebank.zarr", lab.settings | settings


@contextmanager
def _parts(lab, name="corpus", context="left", **changes):
    with text_and_vocabulary(*_text(lab, name)) as ready:
        yield Parts(ready.job.with_settings(context=context, **changes), STAGES, ready.corpus, ready.wordlist)


def _sums(lab, name="corpus", context="left"):
    """Each context's sum and its H(V|c)."""
    with _parts(lab, name, context) as parts:
        run, part = parts.job.run, Selection.of(parts).part
        return run.read(f"{part}/totals"), run.read(f"{part}/entropies")


def contexts(lab):
    few = lab.grid.few_contexts
    for name in ("treebank", "corpus"):
        files, run, settings = _text(lab, name)

        def compare(files=files, run=run, settings=settings):
            rows = compare_contexts(files, run, (), lab.grid.windows, **settings | {"contexts": few})
            return [asdict(row) for row in rows]

        trees = name == "treebank" and lab.treebank_digest
        rows = lab.saved(f"contexts of the {name}", {"contexts": few}, compare, lab.grid.windows, trees)
        kinds = {kind: list(group) for kind, group in groupby(rows, itemgetter("context"))}
        with panels(lab.output / f"figure-1-{name}.png", 2) as both:
            for axes, key, when in zip(
                both, ("entropy", "selected_entropy"), ("before", "after"), strict=True
            ):
                for kind, group in kinds.items():
                    axes.plot(lab.grid.windows, [row[key] for row in group], "o-", label=kind)
                axes.set(title=f"{when} selection", xlabel="n", ylabel="H(V|C)", xticks=lab.grid.windows)
        yield table(
            f"Figure 1: H(V|C) in the {name}, before → after selecting {few:,} contexts",
            ["context", *(f"n = {window}" for window in lab.grid.windows)],
            [
                [kind, *(f"{row['entropy']:.2f} → {row['selected_entropy']:.2f}" for row in group)]
                for kind, group in kinds.items()
            ],
        )


def entropy(lab):
    totals, entropies = _sums(lab)
    seen, shares = totals > 0, totals / totals.sum()
    with panels(lab.output / "figure-2.png", 2) as (linear, logarithmic):
        linear.plot(entropies[seen], shares[seen], ".", markersize=2)
        linear.set(xlabel="H(V|c)", ylabel="p(c)")
        logarithmic.hexbin(entropies[seen], np.log10(shares[seen]), gridsize=50, bins="log")
        logarithmic.set(xlabel="H(V|c)", ylabel="log₁₀ p(c)")
    with panels(lab.output / "figure-3.png") as (axes,):
        axes.plot(entropies[seen], shares[seen], ".", markersize=2, color="lightgrey")
        for size in reversed(lab.grid.theta_contexts):
            kept = select_contexts(totals, entropies, "entropy", size)
            axes.plot(entropies[kept], shares[kept], ".", markersize=2, label=f"D = {size:,}")
        axes.set(xlabel="H(V|c)", ylabel="p(c)", yscale="log")
    few = lab.grid.few_contexts
    by_entropy, by_frequency = (
        select_contexts(totals, entropies, by, few) for by in ("entropy", "frequency")
    )
    left = select_contexts(*_sums(lab, "treebank"), "entropy", few)
    parents = select_contexts(*_sums(lab, "treebank", "ancestors"), "frequency", few)
    rows = [
        ("correlation of H(V|c) with p(c)", f"{np.corrcoef(entropies[seen], shares[seen])[0, 1]:.2f}"),
        ("and with log p(c)", f"{np.corrcoef(entropies[seen], np.log(shares[seen]))[0, 1]:.2f}"),
        ("selected by both entropy and frequency", len(np.intersect1d(by_entropy, by_frequency))),
        ("in the treebank, selected and among the most frequent parents", len(np.intersect1d(left, parents))),
    ]
    yield table(f"Figures 2 and 3: entropy and selection, D = {few:,}", ["measure", "value"], rows)


def theta(lab):
    def tuning(weighting, size):
        def make():
            with _parts(lab, **recipe) as parts:
                return parts.record("tuning")

        recipe = {"weighting": weighting, "contexts": size}
        return lab.saved("θ", recipe, make)

    sizes, few = lab.grid.theta_contexts, lab.grid.few_contexts
    best = {name: [tuning(name, size)["transform"]["theta"] for size in sizes] for name in WEIGHTINGS}
    with panels(lab.output / "figures-5-6.png", 2) as (curves, optima):
        for name in WEIGHTINGS:
            curves.plot(*zip(*tuning(name, few)["curve"], strict=True), label=name)
            optima.plot(sizes, best[name], "o-", label=name)
        curves.set(xlabel="θ", ylabel="mean entropy of a dimension", title=f"D = {few:,}")
        optima.set(xlabel="D", ylabel="best θ", xscale="log")
    with panels(lab.output / "figure-7.png", 2) as both:
        for side, (axes, when) in enumerate(zip(both, ("before", "after"), strict=True)):
            for name in WEIGHTINGS:
                shares = tuning(name, few)["histograms"][side]
                axes.stairs(shares, np.linspace(0, 1, len(shares) + 1), label=name)
            axes.set(title=f"{when} the transform", xlabel="value / largest", ylabel="share", yscale="log")
    yield table(
        "Figures 5 to 7: the best θ",
        ["weighting", *(f"D = {size:,}" for size in sizes)],
        [[name, *(f"{value:.3f}" for value in values)] for name, values in best.items()],
    )
