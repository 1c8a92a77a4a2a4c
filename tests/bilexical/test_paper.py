import runpy
import sys
from pathlib import Path

import pytest

from rsv_stream.bilexical import selection
from rsv_stream.bilexical.tailoring import tailor
from rsv_stream.model.files import open_vectors
from rsv_stream.model.vectors import WordVectors

PIPELINE = Path(__file__).parents[2] / "pipelines" / "bilexical.py"


@pytest.fixture(scope="module")
def skipgram(data):
    return open_vectors(data / "vectors/skipgram-window5-100.txt.xz")


def test_rank_10_beats_both_baselines_on_english(data, skipgram, tmp_path):
    treebank = data / "eval/ud/en_ewt-ud-train.conllu.xz"
    report = tailor(skipgram, treebank, tmp_path / "model", relation="noun-adjective", rank=10).report
    assert report["accuracy"] > 0.04 + max(report["unsupervised_accuracy"], report["frequency_accuracy"])
    assert report["rank"] == 10
    assert 0 < report["unknown_share"] < 0.1


def test_the_pipeline_agrees_with_the_command_and_resumes(data, skipgram, tmp_path, monkeypatch):
    vectors, treebank = tmp_path / "small.bin", data / "eval/ud/en_ewt-ud-dev.conllu.xz"
    WordVectors(skipgram.words[:800], skipgram.vectors[:800, :6]).export(vectors)
    arguments = [treebank, "-o", tmp_path, "--vectors", f"small={vectors}", "--splits", 1]
    monkeypatch.setattr(sys, "argv", ["bilexical.py", *map(str, arguments)])

    runpy.run_path(str(PIPELINE), run_name="__main__")

    table = (tmp_path / "table-1.md").read_text("utf-8")
    heading, _, first, *_ = (line.strip("| ").split(" | ") for line in table.splitlines())
    row = dict(zip(heading, first, strict=True))
    report = tailor(vectors, treebank, tmp_path / "model", relation=row["relation"], rank=5).report
    assert row["rank 5"] == f"{100 * report['accuracy']:.1f}"
    assert row["unsupervised"] == f"{100 * report['unsupervised_accuracy']:.1f}"
    assert "| small | city |" in (tmp_path / "table-2.md").read_text("utf-8")
    assert (tmp_path / "figure-1.png").read_bytes().startswith(b"\x89PNG")

    (tmp_path / "table-1.md").unlink()
    monkeypatch.setattr(selection, "path", None)
    runpy.run_path(str(PIPELINE), run_name="__main__")
    assert (tmp_path / "table-1.md").read_text("utf-8") == table
