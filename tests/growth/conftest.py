import shutil

import pytest

from tests.growth.runs import train
from tests.synthetic import write_corpus


@pytest.fixture(scope="session")
def texts(tmp_path_factory):
    """Three files, with so many words that some pass the minimum count only in several together."""
    folder = tmp_path_factory.mktemp("texts")
    return [write_corpus(folder / f"{seed}.txt", seed, 500, 600) for seed in range(3)]


@pytest.fixture(scope="session")
def both(texts, tmp_path_factory):
    """The model of the first two files, trained at once."""
    return train(texts[:2], tmp_path_factory.mktemp("both") / "run")


@pytest.fixture(scope="session")
def originals(texts, tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    for number in range(2):
        train(texts[number], folder / str(number))
    return folder


@pytest.fixture
def first(originals, tmp_path):
    """A run of the first file, which the test may change."""
    return shutil.copytree(originals / "0", tmp_path / "first")


@pytest.fixture
def second(originals, tmp_path):
    return shutil.copytree(originals / "1", tmp_path / "second")
