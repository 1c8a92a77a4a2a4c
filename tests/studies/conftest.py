import json

import pytest

import rsv_stream
from tests.studies.corpora import records


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    def train(documents, **settings):
        folder = tmp_path_factory.mktemp("study")
        (folder / "in.jsonl").write_text("".join(json.dumps(each) + "\n" for each in documents))
        fields = [name for name in documents[0] if name != "text"]
        settings = {
            "preset": "paper",
            "context": "window",
            "window": 4,
            "dim": 12,
            "fields": fields,
            "quiet": True,
            **settings,
        }
        rsv_stream.train(folder / "in.jsonl", folder / "run", **settings)
        return folder / "run"

    return train


@pytest.fixture(scope="session")
def run(trained):
    return trained(records())


@pytest.fixture(scope="session")
def study(run):
    return rsv_stream.Study(run, by="year", cuts=[1925, 1950, 1975], quiet=True)
