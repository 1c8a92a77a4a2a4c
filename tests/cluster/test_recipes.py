"""Each recipe of pipelines/ on real samples of its format."""

import pytest

import rsv_stream
from tests.cluster.servers import ROOT


@pytest.fixture
def cook(rsv, tmp_path):
    def run(recipe, *args):
        config = ROOT / "pipelines" / f"{recipe}.toml"
        result = rsv("train", *args, "-o", tmp_path / "run", "--config", config)
        assert result.status == 0, result.err
        return rsv_stream.load(tmp_path / "run")

    return run


@pytest.mark.slow
def test_wikipedia(cook, data):
    model = cook("wikipedia", data / "formats" / "mediawiki" / "enwiki-*")
    assert model.dim == 100 and "the" in model.words[:5]


@pytest.mark.slow
def test_crawl(cook, data, tmp_path):
    (tmp_path / "cut.jsonl").write_text('{"text": "a good record"}\n{"text": "a cut o\n')
    samples = [data / "formats" / name for name in ("wet", "jsonl", "parquet")]
    model = cook("crawl", *samples, tmp_path / "cut.jsonl")
    assert model.dim == 100 and "the" in model.words[:5]


def test_gigaword(cook, data, tmp_path):
    """No sample is a story, so a copy of one is made so. It is too short for the recipe's own sizes."""
    samples = data / "formats" / "sgml"
    story = (samples / "serif_dog-bites-man.sgml").read_text().replace('type="other"', 'type="story"')
    (tmp_path / "story.sgml").write_text(story)
    model = cook("gigaword", samples, tmp_path / "story.sgml", "--min-count", 1, "--dim", 2)
    assert model.frequencies[model.words.index("john")] == 2
