"""Each recipe of pipelines/ on real samples of its format."""

import json

import pytest

import rsv_stream
from tests.cluster.servers import ROOT

SAMPLES = {
    "wikipedia": ["mediawiki/enwiki-*"],
    "gigaword": ["sgml"],
    "crawl": ["wet", "jsonl", "parquet"],
}
# A few documents hold too few words for the recipe's own minimum count and dimensions.
SMALLER = {"gigaword": ["--min-count", 1, "--dim", 2]}


@pytest.mark.parametrize("recipe", SAMPLES)
def test_recipe(recipe, data, tmp_path, rsv):
    corpus = [data / "formats" / name for name in SAMPLES[recipe]]
    config = ["--config", ROOT / "pipelines" / f"{recipe}.toml", *SMALLER.get(recipe, [])]
    result = rsv("train", *corpus, "-o", tmp_path / "run", *config)
    assert result.status == 0, result.err
    assert json.loads(rsv("info", tmp_path / "run", "--json").out)["dim"] == (2 if recipe in SMALLER else 100)
    assert "the" in rsv_stream.load(tmp_path / "run").words[:5]
