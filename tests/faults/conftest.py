import shutil

import pytest

from tests.faults.gates import Gate
from tests.faults.jobs import Finished, train
from tests.synthetic import write_corpus


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """The job, run without a fault on one thread."""
    folder = tmp_path_factory.mktemp("finished")
    corpus = write_corpus(folder / "corpus.txt", 0, 1000, 200)
    train(corpus, folder / "run")
    return Finished(corpus, folder / "run")


@pytest.fixture
def run(finished, tmp_path):
    """A copy of the finished run."""
    return shutil.copytree(finished.run, tmp_path / "run")


@pytest.fixture
def gate(finished, tmp_path):
    shut = Gate(tmp_path, finished.corpus)
    yield shut
    shut.open()
