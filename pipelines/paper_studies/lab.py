"""What the studies share: the runs, the evaluation data, and the results saved so far."""

from functools import cached_property

from benchmark_tools import kept

import rsv_stream
from rsv_stream.cli.terminal import tell
from rsv_stream.corpus.inputs import gather
from rsv_stream.corpus.normalise import Spelling
from rsv_stream.errors import RsvError
from rsv_stream.evaluation import datasets, measures, tagging
from rsv_stream.evaluation import datasets as word_sets
from rsv_stream.evaluation.evaluate import random_like
from rsv_stream.evaluation.measures import Ratio
from rsv_stream.model.files import names_run, open_vectors
from rsv_stream.model.vectors import WordVectors
from rsv_stream.research import parser, tagger
from rsv_stream.settings import FIELDS, Settings
from rsv_stream.store.run import Run, part_name


class Lab:
    """Vectors are named by a recipe: settings for `train`, `{"random": deviation}` or `{"file": path}`."""

    def __init__(self, args, grid, settings):
        self.args, self.grid, self.output = args, grid, args.output
        checked = Settings.of(settings)
        self.quiet, self.seed = checked.quiet, checked.seed
        self.settings = {**settings, "dim": grid.dims[0], "quiet": True, "overwrite": True}
        self.run = args.output / "corpus.zarr"
        sources = gather(args.corpus, checked).sources
        if any(source.once for source in sources):
            raise RsvError("the studies read the corpus more than once: give files, not a pipe")
        # Everything is opened first, so that a mistake does not surface after an hour.
        self._trees = datasets.load_split(args.treebank, datasets.read_trees, "dev")
        self._tags = datasets.load_split(args.treebank, datasets.read_tags, "dev")
        self._entities = args.ner and datasets.load_split(args.ner, datasets.read_entities)
        self._pairs = args.similarity and word_sets.read_similarity(args.similarity)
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
