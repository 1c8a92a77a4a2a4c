import pytest

from rsv_stream import tailor


@pytest.mark.slow
def test_rank_10_beats_both_baselines_on_english(data, tmp_path):
    skipgram = data / "vectors/skipgram-window5-100.txt.xz"
    treebank = data / "eval/ud/en_ewt-ud-train.conllu.xz"
    report = tailor(skipgram, treebank, tmp_path / "model", relation="noun-adjective", rank=10).report
    assert report["accuracy"] > 0.04 + max(report["unsupervised_accuracy"], report["frequency_accuracy"])
    assert report["rank"] == 10
    assert 0 < report["unknown_share"] < 0.1
