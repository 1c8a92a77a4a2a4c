"""Tables 5 and 6: RSV beside other methods."""

import argparse
import re
import tempfile
from functools import cached_property
from itertools import islice
from pathlib import Path

from common import RSV, measure, peers
from paper_studies.lab import WEIGHTINGS, correlation, gap, percent, table

from rsv_stream.api.tokenize import tokenized
from rsv_stream.errors import RsvError, require
from rsv_stream.model.model import open_vectors
from rsv_stream.research.contexts import text_and_vocabulary
from rsv_stream.settings import Settings, flag
from rsv_stream.stages.vocabulary import min_count_of

OURS = {"RSV": {}, "HPCA": {"preset": "hpca"}, "random indexing": {"preset": "random-indexing"}}
_GLOVE_PROGRAMS = ("vocab_count", "cooccur", "shuffle", "glove")
_COLUMNS = ["similarity", "tagging", "entities (F1)", "UAS, gold tags", "against RSV [95%]"]
_WINDOW = 1
_WARM_UP_SENTENCES = 2000


def given_vectors(text):
    match = re.fullmatch(r"([^=]+)=(.+?)(?::([0-9]+(?:\.[0-9]*)?))?", text)
    if not match:
        raise argparse.ArgumentTypeError(f"expected NAME=FILE or NAME=FILE:SECONDS, not {text!r}")
    return match[1], match[2], match[3] and float(match[3])


def _peers_to_train(args):
    given = {name.lower() for name, _, _ in args.vectors}
    return [
        name for name in ["CBOW", "skip-gram", *["GloVe"] * bool(args.glove)] if name.lower() not in given
    ]


def check(args):
    """Refuse at the start what would otherwise fail in the last study."""
    for _, file, _ in args.vectors:
        open_vectors(file)
    if {"CBOW", "skip-gram"}.intersection(_peers_to_train(args)):
        require("gensim", "gensim")
    for program in _GLOVE_PROGRAMS if args.glove else ():
        if not (args.glove / program).is_file():
            raise RsvError(
                f"there is no {program} in {args.glove}: run make in GloVe, and name its build folder"
            )


def _quality(lab, recipe):
    parsed, ours = lab.parse(recipe), lab.parse({})
    return [
        correlation(lab.similarity(recipe), "mean"),
        percent(lab.pos(recipe), "accuracy"),
        percent(lab.ner(recipe), "f1"),
        percent(parsed, "uas"),
        "" if parsed == ours else gap(parsed, ours, "uas"),
    ]


def baselines(lab):
    recipes = {
        **{f"RSV, {name}": {"weighting": name} for name in WEIGHTINGS},
        **{name: recipe for name, recipe in OURS.items() if recipe},
        "random vectors": {"random": Settings().scale},
    }
    rows = [[name, *_quality(lab, recipe)] for name, recipe in recipes.items()]
    yield table("Tables 5 and 6: weightings and count-based baselines", ["method", *_COLUMNS], rows)


def methods(lab):
    with tempfile.TemporaryDirectory(dir=lab.output) as scratch:
        timer = _Timer(lab, Path(scratch))
        found = [(name, recipe, timer.ours(name, recipe)) for name, recipe in OURS.items()]
        found += [(name, *timer.peer(name)) for name in _peers_to_train(lab.args)]
    found += [(name, {"file": file}, seconds) for name, file, seconds in lab.args.vectors]
    rows = [
        [
            name,
            "–" if seconds is None else f"{seconds:.1f}",
            *_quality(lab, recipe),
            percent(lab.grid.predicted_tags and lab.parse(recipe, predicted=True), "uas"),
        ]
        for name, recipe, seconds in found
    ]
    yield table(
        "Tables 5 and 6: time and quality", ["method", "seconds", *_COLUMNS, "UAS, predicted tags"], rows
    )


class _Timer:
    """Each method is one command, timed from its start, on the same file of tokens."""

    def __init__(self, lab, scratch):
        self.lab, self.scratch = lab, scratch

    @cached_property
    def _prepared(self):
        """The file of tokens, and the minimum count."""
        lab, tokens, start = self.lab, self.scratch / "tokens.txt", self.scratch / "start.txt"
        with tokens.open("wb") as file:
            file.writelines(tokenized(lab.args.corpus, **lab.settings))
        with tokens.open("rb") as file:
            start.write_bytes(b"".join(islice(file, _WARM_UP_SENTENCES)))
        self._train(start, min_count=1, dim=1)  # compiles the kernels, which happens once after an install
        with text_and_vocabulary(lab.args.corpus, lab.run, lab.settings) as parts:
            return tokens, min_count_of(parts)

    def _train(self, tokens, **changes):
        settings = {
            name: self.lab.settings.get(name) for name in ("preset", "dim", "max_words", "seed", "memory")
        }
        options = [f"{flag(name)}={value}" for name, value in (settings | changes).items() if value]
        options += ["--format=tokens", "--no-lowercase", "--no-fold-numbers"]  # the file has had all that
        with tempfile.TemporaryDirectory(dir=self.scratch) as run:
            return measure([*RSV, "train", tokens, "-o", run, *options]).seconds

    def ours(self, name, recipe):
        def make():
            tokens, min_count = self._prepared
            return self._train(tokens, min_count=min_count, **recipe)

        return self.lab.saved(f"time of {name}", recipe, make)

    def peer(self, name):
        """Its vectors as a recipe, and its seconds."""
        lab = self.lab
        output = lab.output / "vectors" / f"{lab.name_of(name, {})}.txt"

        def make():
            tokens, min_count = self._prepared
            output.parent.mkdir(exist_ok=True)
            sizes = (_WINDOW, lab.settings["dim"], min_count)
            if name == "GloVe":
                return measure(peers.glove_command(lab.args.glove, tokens, output, *sizes)).seconds
            return measure(peers.gensim_command(tokens, output, name == "skip-gram", *sizes)).seconds

        seconds = lab.saved(f"time of {name}", {}, make, again=not output.exists())
        return {"file": str(output)}, seconds
