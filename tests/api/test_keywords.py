"""What `help()` and an editor show of the public functions."""

import doctest
import inspect
import re
import shutil
import typing
from operator import attrgetter

import pytest

import rsv_stream
from rsv_stream.settings import FIELDS, GROUPS, Keywords
from tests.synthetic import write_corpus, write_pairs

FUNCTIONS = [name for name in rsv_stream.__all__ if inspect.isfunction(getattr(rsv_stream, name))]
STUDY_METHODS = [
    f"Study.{name}" for name, _ in inspect.getmembers(rsv_stream.Study, inspect.isfunction) if name[0] != "_"
]
MODEL_METHODS = [
    f"Model.{name}" for name, _ in inspect.getmembers(rsv_stream.Model, inspect.isfunction) if name[0] != "_"
]
# Their examples need no more than the made-up text of `home`.
RUNNABLE = ["compare", "compare_contexts", "load", "merge", "slim", "tailor", "tokenize", "train", "update"]


def typed_keywords(function):
    """The names that `**settings: Unpack[...]` gives an editor."""
    name = inspect.getargs(function.__code__).varkw
    unpacked = typing.get_args(function.__annotations__[name]) if name else ()
    return set(unpacked[0].__annotations__) if unpacked else set()


def test_every_setting_is_a_keyword():
    assert set(Keywords.__annotations__) == {name for name in FIELDS if GROUPS[name] != "internal"}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_help_and_editors_show_the_same_keywords(name):
    function = getattr(rsv_stream, name)
    shown = inspect.signature(function).parameters
    assert all(each.kind != each.VAR_KEYWORD for each in shown.values())
    assert set(shown) == set(inspect.getargs(function.__code__).args) | typed_keywords(function)


@pytest.mark.parametrize("name", [*FUNCTIONS, "Study", *STUDY_METHODS, *MODEL_METHODS])
def test_the_docstring_describes_each_parameter_and_has_an_example(name):
    function = attrgetter(name)(rsv_stream)
    text, signature = inspect.getdoc(function), inspect.signature(function)
    entries = re.findall(r"^([\w, ]+?)(?: : .*)?\n    \S", text, re.MULTILINE)
    assert set(signature.parameters) - {"self"} <= {name for entry in entries for name in entry.split(", ")}
    assert "\nReturns\n" in text or signature.return_annotation is None
    assert "\nExamples\n" in text and ">>> " in text


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    write_corpus(folder / "corpus" / "0.txt", 0, 600, 120)
    write_corpus(folder / "more" / "1.txt", 1, 600, 120)
    write_pairs(folder / "pairs.tsv")
    rsv_stream.train(folder / "corpus", folder / "wiki.zarr", dim=10, quiet=True)
    return folder


@pytest.mark.parametrize("name", RUNNABLE)
@pytest.mark.slow
def test_the_docstrings_example_runs(name, home, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(home, tmp_path / "home"))
    example = doctest.DocTestParser().get_doctest(getattr(rsv_stream, name).__doc__, {}, name, None, 0)
    result = doctest.DocTestRunner(verbose=False).run(example)
    assert result.attempted and not result.failed


def test_a_misspelt_keyword_is_named(tmp_path):
    with pytest.raises(rsv_stream.RsvError, match="did you mean min_count"):
        rsv_stream.train(["some text"], tmp_path, mincount=1)
