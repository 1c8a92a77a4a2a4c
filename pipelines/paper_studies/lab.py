"""What the studies share: their grids, the runs, the evaluation data, saved results, tables and figures."""

from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from common import kept, markdown

import rsv_stream
from rsv_stream.cli.terminal import tell
from rsv_stream.corpus.inputs import gather
from rsv_stream.corpus.normalise import Spelling
from rsv_stream.errors import RsvError
from rsv_stream.evaluation import datasets, measures, tagging
from rsv_stream.evaluation.evaluate import random_like
from rsv_stream.evaluation.measures import Ratio, difference
from rsv_stream.model.model import names_run, open_vectors
from rsv_stream.model.vectors import WordVectors
from rsv_stream.research import parser, tagger
from rsv_stream.settings import FIELDS, Settings
from rsv_stream.store.run import Run, part_name

FREE_SETTINGS = ("min_count", "max_words", "seed")  # the studies choose the rest of the method
WEIGHTINGS = ("raw", "pwc", "pcw", "pmi", "tf-idf", "tf-icf")


@dataclass(frozen=True)
class Grid:
    """The points at which each study measures."""

    windows: tuple[int, ...]
    few_contexts: int  # D where the paper uses 1,000
    theta_contexts: tuple[int, ...]
    parser_contexts: tuple[int, ...]
    scales: tuple[float, ...]
    dims: tuple[int, ...]  # the first is used wherever a study does not vary it; likewise `hidden`
    hidden: tuple[int, ...]
    seeds: int  # parsers trained on the same vectors, to show the noise
    epochs: int | None  # None: as in `rsv evaluate`
    test_epochs: int | None = None
    predicted_tags: bool = True  # whether the table of methods also parses with those


GRIDS = {
    "full": Grid(
        windows=(1, 2, 3, 4, 5, 10),
        few_contexts=1000,
        theta_contexts=(50, 100, 500, 1000, 5000, 10_000, 50_000, 200_000),
        parser_contexts=(50, 100, 1000, 10_000, 50_000, 200_000),
        scales=(0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0),
        dims=(50, 100, 200),
        hidden=(200, 300, 400),
        seeds=5,
        epochs=None,
    ),
    "small": Grid(
        windows=(1, 2, 3),
        few_contexts=1000,
        theta_contexts=(50, 1000, 10_000, 50_000),
        parser_contexts=(50, 1000, 50_000),
        scales=(0.001, 0.01, 0.1, 1.0),
        dims=(50, 100),
        hidden=(200, 400),
        seeds=3,
        epochs=2,
        predicted_tags=False,
    ),
    # Shows within a minute that a set-up works. Its figures mean nothing.
    "smoke": Grid(
        windows=(1, 2),
        few_contexts=10,
        theta_contexts=(10,),
        parser_contexts=(10,),
        scales=(0.1,),
        dims=(4,),
        hidden=(8,),
        seeds=2,
        epochs=1,
        test_epochs=1,
    ),
}


class Lab:
    """Vectors are named by a recipe: settings for `train`, `{"random": deviation}` or `{"file": path}`."""

    def __init__(self, args, grid, settings):
        self.args, self.grid, self.output = args, grid, args.output
        checked = Settings.of(settings | {"preset": "paper"})
        self.quiet, self.seed = checked.quiet, checked.seed
        # A run would keep what a job leaves unnamed. The preset resets the method, and the rest is spelt out.
        spelt_out = checked.group("input", "tokens") | {
            name: getattr(checked, name) for name in FREE_SETTINGS
        }
        own = {"preset": "paper", "dim": grid.dims[0], "quiet": True, "overwrite": True}
        self.settings = settings | spelt_out | own
        self.run = args.output / "corpus.zarr"
        sources = gather(args.corpus, checked).sources
        if any(source.once for source in sources):
            raise RsvError("the studies read the corpus more than once: give files, not a pipe")
        # Everything is opened first, so that a mistake does not surface after an hour.
        self._trees = datasets.load_split(args.treebank, datasets.read_trees, "dev")
        self._tags = datasets.load_split(args.treebank, datasets.read_tags, "dev")
        self._entities = args.ner and datasets.load_split(args.ner, datasets.read_entities)
        self._pairs = args.similarity and datasets.read_similarity(args.similarity)
        self._corpus = [[(each.name, each.stamp) for each in sources], _unusual(checked, "input", "tokens")]
        self._data = {
            "similarity": _digest(self._pairs),
            "pos": _digest(self._tags),
            "ner": _digest(self._entities),
            "parse": _digest(self._trees),
        }
        self.treebank_digest = self._data["parse"]
        self._last_recipe = self._last_vectors = None
        self._with_predicted_tags = {}

    def say(self, message):
        if not self.quiet:
            tell(message)

    def name_of(self, what, recipe, *depends_on):
        return part_name("result", what, self._identity(recipe), rsv_stream.__version__, *depends_on)

    def saved(self, what, recipe, make, *depends_on, again=False):
        """The result of `make`, which runs only if no earlier command had the same inputs."""
        file = self.output / "results" / f"{self.name_of(what, recipe, *depends_on)}.json"
        if again:
            file.unlink(missing_ok=True)
        if not file.exists():
            self.say(f"  {what} {recipe or ''}")
        return kept(file, make)

    def _identity(self, recipe):
        if "file" in recipe and names_run(recipe["file"]):
            return Run.open(recipe["file"]).root().get("model")
        if "file" in recipe:
            return [(each.name, each.stamp) for each in gather(recipe["file"], Settings()).sources]
        trained = {name: value for name, value in recipe.items() if name != "random"}
        return [self._corpus, _unusual(Settings.of(self.settings | trained), "method"), recipe.get("random")]

    def vectors(self, recipe):
        if recipe != self._last_recipe:
            self._last_vectors, self._last_recipe = self._make_vectors(recipe), recipe
        return self._last_vectors

    def _make_vectors(self, recipe):
        if "file" in recipe:
            return open_vectors(recipe["file"])
        if "random" in recipe:
            noise = random_like(self._default_vectors, self.seed)
            noise.vectors *= recipe["random"] / noise.vectors.std()
            return noise
        return self._train(recipe) if recipe else self._default_vectors

    @cached_property
    def _default_vectors(self):
        return self._train({})

    def _train(self, recipe):
        """In memory, since the next training replaces the run's model. The counts are reused."""
        model = rsv_stream.train(self.args.corpus, self.run, **self.settings | recipe)
        return WordVectors(model.words, model.vectors, **vars(Spelling.of(model.settings)))

    def similarity(self, recipe):
        return self._pairs and self._score("similarity", recipe, measures.score_similarity, self._pairs)

    def pos(self, recipe):
        return self._tagged("pos", recipe, tagging.score_pos, self._tags, epochs=self.grid.epochs)

    def ner(self, recipe):
        return self._entities and self._tagged("ner", recipe, tagging.score_entities, self._entities)

    def _tagged(self, task, recipe, score, split, **options):
        return self._score(task, recipe, score, split.train, split.test, seed=self.seed, **options)

    def parse(self, recipe, predicted=False, on_test=False, **options):
        usual = {
            "hidden": self.grid.hidden[0],
            "epochs": self.grid.epochs,
            "rescale": True,
            "seed": self.seed,
        }
        options = usual | options
        split = self._test_trees if on_test else self._trees

        def make():
            train, test = self._predicted(split) if predicted else (split.train, split.test)
            return _plain(parser.score_parsing(self.vectors(recipe), train, test, **options))

        data = _digest(split) if on_test else self._data["parse"]
        return self.saved("parse", recipe, make, data, predicted, options)

    @cached_property
    def _test_trees(self):
        return datasets.load_split(self.args.treebank, datasets.read_trees, "test")

    def _predicted(self, split):
        known = self._with_predicted_tags
        if split.description not in known:
            known[split.description] = tagger.with_predicted_tags(split.train, split.test, self.seed)[:2]
        return known[split.description]

    def _score(self, task, recipe, score, *data, **options):
        def make():
            return _plain(score(self.vectors(recipe), *data, **options))

        return self.saved(task, recipe, make, self._data[task], options)


def _unusual(settings, *groups):
    """The settings that differ from their defaults."""
    return {name: value for name, value in settings.group(*groups).items() if value != FIELDS[name].default}


def _digest(data):
    return part_name("data", repr(data))


def _plain(scores):
    """Scores as JSON. A ratio keeps its items, which the bootstrap needs."""
    items = {
        name: {key: getattr(measure, key).tolist() for key in ("hits", "chances")}
        for name, measure in scores.measures.items()
        if isinstance(measure, Ratio)
    }
    parts = {name: _plain(part) for name, part in scores.parts.items()}
    return {**{name: scores[name] for name in scores.measures}, "items": items, "parts": parts}


def table(title, header, rows):
    return f"### {title}\n\n{markdown(header, rows)}"


def percent(scores, measure):
    return "–" if not scores or scores[measure] is None else f"{100 * scores[measure]:.1f}"


def correlation(scores, measure):
    return "–" if not scores or scores[measure] is None else f"{scores[measure]:.3f}"


def gap(scores, baseline, measure):
    """The difference in points, with its 95% interval from a paired bootstrap over sentences."""
    if not scores:
        return "–"
    items = (each["items"][measure] for each in (scores, baseline))
    found = difference(*(Ratio(np.array(each["hits"]), np.array(each["chances"])) for each in items))
    return f"{100 * found.value:+.1f} [{100 * found.low:+.1f}, {100 * found.high:+.1f}]" if found else "–"


@contextmanager
def panels(path, count=1):
    """A row of axes, saved at the end. Those with labelled lines get a legend."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(1 + 5 * count, 4), layout="constrained")
    row = figure.subplots(1, count, squeeze=False)[0]
    yield row
    for axes in row:
        if axes.get_legend_handles_labels()[0]:
            axes.legend(fontsize="small")
    figure.savefig(path, dpi=110)
