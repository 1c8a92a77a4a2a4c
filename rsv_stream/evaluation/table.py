"""Results as rows of text."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from rsv_stream.evaluation.comparison import PARTS, Results

Table = list[list[str]]

_LONG_NAME = 24
_HEADINGS = {
    ("similarity", "mean"): "similarity",
    ("analogy", "3cosadd"): "3CosAdd",
    ("analogy", "3cosmul"): "3CosMul",
    ("pos", "accuracy"): "POS",
    ("ner", "f1"): "NER F1",
    ("parse", "uas"): "UAS",
    ("parse", "las"): "LAS",
}
_PART_TITLES = {
    "similarity": "Similarity by set: Spearman (coverage)",
    "analogy": "Analogy by section: 3CosAdd, 3CosMul (coverage)",
}


def tables(results: Results) -> Iterator[tuple[str, Table]]:
    """Titles with their tables: the details first, so that the summary is what stays on the screen."""
    results = dict(zip(_short_names(list(results)), results.values(), strict=True))
    first, *others = results
    tasks = results[first]
    for task, key in PARTS.items():
        if task in tasks:
            rows = [
                [name, *(_part(result[task][key][name]) for result in results.values())]
                for name in tasks[task][key]
            ]
            yield _PART_TITLES[task], [["", *results], *rows]
    rows = [
        [model, *(_share(result[task]["coverage"]) for task in tasks)] for model, result in results.items()
    ]
    yield "Coverage: pairs, questions or tokens that have vectors", [["", *tasks], *rows]
    columns = [column for column in _HEADINGS if column[0] in tasks]
    rows = [[model, *(_number(result[t][m]) for t, m in columns)] for model, result in results.items()]
    yield "Scores", [["", *(_HEADINGS[column] for column in columns)], *rows]
    if others:
        rows = [
            [_HEADINGS[t, m], *(_gap(results[model][t]["difference"][m]) for model in others)]
            for t, m in columns
        ]
        yield f"Difference from {first} [95% interval; * if it excludes 0]", [["", *others], *rows]


def _short_names(names: list[str]) -> list[str]:
    """Long paths without their folders, as long as that tells them apart."""
    short = [PurePath(name).name if len(name) > _LONG_NAME else name for name in names]
    return short if len(set(short)) == len(names) else names


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def _share(value: float) -> str:
    return f"{value:.1%}"


def _part(figures: dict[str, Any]) -> str:
    values = " ".join(_number(value) for name, value in figures.items() if name != "coverage")
    return f"{values} {'(' + _share(figures['coverage']) + ')':>8}"


def _gap(gap: dict[str, float] | None) -> str:
    if gap is None:
        return "-"
    clear = gap["low"] > 0 or gap["high"] < 0
    return f"{gap['value']:+.3f} [{gap['low']:+.3f}, {gap['high']:+.3f}] {'*' if clear else ' '}"
