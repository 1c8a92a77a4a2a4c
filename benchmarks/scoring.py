"""The quality figures that the ablation and the comparison with other programs share."""

import functools
import importlib.util
from pathlib import Path
from statistics import fmean

from measure import DATA

from rsv_stream.evaluation import datasets, measures, tagging
from rsv_stream.model.vectors import WordVectors
from rsv_stream.research import parser

EVAL = DATA / "eval"
TREEBANK = "en_ewt"
# The presets were chosen on these sets and on every other analogy question. The rest are held out.
DEVELOPMENT = ("MC-30", "MEN-TR-3k", "MTurk-287", "RG-65", "RW-STANFORD", "SimVerb-3500", "YP-130")

Figures = dict[str, float]


def meaning(model: WordVectors) -> Figures:
    """Similarity and analogy (3CosAdd): on all the data, and on each half of it."""
    sets = measures.score_similarity(model, datasets.read_similarity(EVAL / "wordsim"))
    figures = {"similarity": sets["mean"]}
    for half, chosen in (("development", True), ("held out", False)):
        found = [
            part["spearman"] for name, part in sets.parts.items() if name.endswith(DEVELOPMENT) == chosen
        ]
        figures[f"similarity, {half}"] = fmean(value for value in found if value is not None)
    sections = datasets.read_analogies(EVAL / "analogy")
    answers = measures.score_analogies(model, sections).measures["3cosadd"]
    of_form = [name.startswith("gram") for name, part in sections.items() for _ in part]
    for name, among in {
        "analogy": slice(None),
        "analogy, development": slice(0, None, 2),
        "analogy, held out": slice(1, None, 2),
        "analogy, form": of_form,
        "analogy, facts": [not each for each in of_form],
    }.items():
        figures[name] = float(answers.hits[among].sum() / max(1, answers.chances[among].sum()))
    return figures


def tags(model: WordVectors, split: str, seed: int = 0) -> float:
    return tagging.score_pos(model, *_data("ud", datasets.read_tags, split), seed=seed)["accuracy"]


def entities(model: WordVectors, split: str, seed: int = 0) -> float:
    return tagging.score_entities(model, *_data("ner", datasets.read_entities, split), seed=seed)["f1"]


def trees(model: WordVectors, split: str, seed: int = 0) -> float:
    return parser.score_parsing(model, *_data("ud", datasets.read_trees, split), seed=seed)["las"]


TASKS = {"tagging": tags, "entities": entities, "parsing": trees}


def outside_tags(model: WordVectors, scorer: Path) -> float:
    """Tagging by another program's `pos(rows by word, vectors, treebank folder, treebank)`."""
    specification = importlib.util.spec_from_file_location("scorer", scorer)
    module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    return module.pos(
        {word: row for row, word in enumerate(model.words)}, model.vectors, EVAL / "ud", TREEBANK
    )


@functools.cache
def _data(folder, read, split):
    found = datasets.load_split(next((EVAL / folder).glob(f"{TREEBANK}-ud-test.*")), read, split)
    return found.train, found.test
