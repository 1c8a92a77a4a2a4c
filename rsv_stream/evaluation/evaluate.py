"""`evaluate`: scores several models on some tasks, compares each with the first, and lays out the tables."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict
from functools import partial
from numbers import Integral
from pathlib import Path, PurePath
from typing import Any, Literal

import numpy as np

from rsv_stream.corpus.normalise import Spelling
from rsv_stream.errors import RsvError
from rsv_stream.evaluation import datasets, tagging
from rsv_stream.evaluation.measures import Scores, difference, score_analogies, score_similarity
from rsv_stream.messages import inform
from rsv_stream.model.model import open_vectors
from rsv_stream.model.vectors import WordVectors

Location = str | os.PathLike[str]
Vectors = WordVectors | Location
Task = Callable[[WordVectors], Scores]
Results = dict[str, dict[str, dict[str, Any]]]  # by model, task and measure; ready for JSON

PARTS = {"similarity": "sets", "analogy": "sections"}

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


def evaluate(
    models: Vectors | Iterable[Vectors] | Mapping[str, Vectors],
    *,
    similarity: Location | Iterable[Location] | None = None,
    analogy: Location | Iterable[Location] | None = None,
    pos: Location | None = None,
    ner: Location | None = None,
    parse: Location | None = None,
    split: Literal["test", "dev"] = "test",
    upos: bool = False,
    tags: Literal["gold", "predicted"] = "gold",
    hidden: int = 200,
    epochs: int | None = None,
    keep_scale: bool = False,
    random: bool = True,
    seed: int = 0,
    quiet: bool = False,
) -> Results:
    """Score vectors on similarity, analogy, tagging and parsing.

    Parameters
    ----------
    models
        A run, a model, or a word2vec or GloVe file; or a list of them; or a dictionary that names them.
    similarity, analogy
        Rated word pairs and analogy questions: files or folders.
    pos, ner, parse
        A treebank or entity-tagged text: its folder, its train file, or one file to be split.
    split
        What the networks are scored on.
    upos
        `pos` predicts universal tags even where there is XPOS.
    tags, hidden, keep_scale
        The parser's input tags, its units, and whether it starts from the vectors without rescaling them.
    epochs
        Passes over the training set, for each network.
    random
        Also score random vectors for the first model's words, as a baseline.
    seed, quiet
        As for `train`.

    Returns
    -------
    The figures by model, task and measure, as `rsv evaluate --json` prints them. Each model after the first
    has its `difference` from the first, with a 95% interval.

    Examples
    --------
    >>> import rsv_stream
    >>> rsv_stream.evaluate("wiki.zarr", similarity="ws353.tsv")["wiki.zarr"]["similarity"]["mean"]
    """
    if not (similarity or analogy or pos or ner or parse):
        raise RsvError(
            "name at least one task and its data: --similarity, --analogy, --pos, --ner or --parse"
        )
    _check(split, tags, hidden, epochs, seed)

    def say(message: str) -> None:
        if not quiet:
            inform(message)

    # Everything is opened first, so that a mistake does not surface after minutes of training.
    opened, tasks, descriptions = _opened(models, random, seed), _word_tasks(similarity, analogy), {}
    readers: dict[str, tuple[Location | None, Callable[[Path], list[datasets.Sentence]]]] = {
        "pos": (pos, partial(datasets.read_tags, universal=upos)),
        "ner": (ner, datasets.read_entities),
        "parse": (parse, datasets.read_trees),
    }
    for task, (path, read) in readers.items():
        if not path:
            continue
        data = datasets.load_split(Path(path).expanduser(), read, split)
        train, test, descriptions[task] = data.train, data.test, data.description
        score: Callable[..., Scores] = tagging.score_pos if task == "pos" else tagging.score_entities
        if task == "parse":
            from rsv_stream.research import parser, tagger

            score = partial(parser.score_parsing, hidden=hidden, rescale=not keep_scale, progress=say)
            if tags == "predicted":
                train, test, accuracy = tagger.with_predicted_tags(train, test, seed)
                descriptions[task] += f"; predicted tags, {accuracy:.1%} right"
        say(f"--{task}: {descriptions[task]}")
        tasks[task] = partial(score, train=train, test=test, epochs=epochs, seed=seed)
    scores: dict[str, dict[str, Scores]] = {}
    for name in list(opened):
        model, scores[name] = opened.pop(name), {}  # each model is freed once it is scored
        for task, run in tasks.items():
            say(f"{name}: {task}")
            scores[name][task] = run(model)
    return _compared(scores, descriptions, seed)


def _check(split: str, tags: str, hidden: int, epochs: int | None, seed: int) -> None:
    for name, value, choices in (("split", split, ("test", "dev")), ("tags", tags, ("gold", "predicted"))):
        if value not in choices:
            raise RsvError(f"--{name} must be {' or '.join(choices)}, not {value!r}")
    ranges = {"hidden": (hidden, 1, 10_000), "epochs": (epochs, 1, 10_000), "seed": (seed, 0, 2**32 - 1)}
    for name, (number, low, high) in ranges.items():
        if number is not None and not (isinstance(number, Integral) and low <= int(number) <= high):
            raise RsvError(f"--{name} must be a whole number from {low} to {high:,}, not {number!r}")


def _opened(
    models: Vectors | Iterable[Vectors] | Mapping[str, Vectors], random: bool, seed: int
) -> dict[str, WordVectors]:
    if isinstance(models, str | os.PathLike | WordVectors):
        models = [models]
    if not isinstance(models, Mapping):
        models = {
            f"model {number}" if isinstance(each, WordVectors) else os.fspath(each): each
            for number, each in enumerate(models, 1)
        }
    opened = {
        name: each if isinstance(each, WordVectors) else open_vectors(each) for name, each in models.items()
    }
    if not opened:
        raise RsvError("name at least one run or file of vectors")
    if random:
        name = "random"
        while name in opened:
            name = f"({name})"
        opened[name] = random_like(next(iter(opened.values())), seed)
    return opened


def _word_tasks(
    similarity: Location | Iterable[Location] | None, analogy: Location | Iterable[Location] | None
) -> dict[str, Task]:
    def paths(given: Location | Iterable[Location]) -> list[Path]:
        return [
            Path(each).expanduser() for each in ([given] if isinstance(given, str | os.PathLike) else given)
        ]

    tasks: dict[str, Task] = {}
    if similarity:
        tasks["similarity"] = partial(score_similarity, sets=datasets.read_similarity(*paths(similarity)))
    if analogy:
        tasks["analogy"] = partial(score_analogies, sections=datasets.read_analogies(*paths(analogy)))
    return tasks


def random_like(model: WordVectors, seed: int = 0) -> WordVectors:
    """The same words with Gaussian noise of the same size for vectors."""
    noise = np.random.default_rng(seed).standard_normal(model.vectors.shape, np.float32)
    noise *= model.vectors.std()
    return WordVectors(model.words, noise, **vars(Spelling.of(vars(model))))


def _compared(
    scores: Mapping[str, Mapping[str, Scores]], descriptions: Mapping[str, str], seed: int
) -> Results:
    """The figures by model and task, each model after the first with its `difference` from the first."""
    first, *others = scores
    results = {
        model: {task: _figures(task, found) for task, found in tasks.items()}
        for model, tasks in scores.items()
    }
    for model in others:
        for task, found in scores[model].items():
            gaps: dict[str, Any] = {"from": first}
            for name, measure in found.measures.items():
                gap = difference(measure, scores[first][task].measures[name], seed)
                gaps[name] = asdict(gap) if gap else None
            results[model][task]["difference"] = gaps
    for result in results.values():
        for task, description in descriptions.items():
            result[task]["data"] = description
    return results


def _figures(task: str, scores: Scores) -> dict[str, Any]:
    figures: dict[str, Any] = {name: scores[name] for name in scores.measures} | {"coverage": scores.coverage}
    if scores.parts:
        figures[PARTS[task]] = {name: _figures(task, part) for name, part in scores.parts.items()}
    return figures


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
