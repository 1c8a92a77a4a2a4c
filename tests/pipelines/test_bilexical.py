import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from rsv_stream.bilexical.tailoring import tailor
from rsv_stream.model.model import open_vectors
from rsv_stream.model.vectors import WordVectors

SCRIPT = Path(__file__).parents[2] / "pipelines" / "bilexical.py"


@pytest.fixture(scope="module")
def inputs(data, tmp_path_factory):
    skipgram = open_vectors(data / "vectors/skipgram-window5-100.txt.xz")
    vectors = tmp_path_factory.mktemp("vectors") / "small.bin"
    WordVectors(skipgram.words[:800], skipgram.vectors[:800, :6]).export(vectors)
    return vectors, data / "eval/ud/en_ewt-ud-dev.conllu.xz"


def command(inputs, output, *options):
    vectors, treebank = inputs
    return [sys.executable, SCRIPT, treebank, "-o", output, f"--vectors=small={vectors}", *options]


@pytest.mark.slow
def test_it_agrees_with_the_command_and_resumes_alike_with_other_workers(inputs, tmp_path):
    def run(workers):
        options = ("--splits=1", f"--workers={workers}")
        return subprocess.run(command(inputs, tmp_path, *options), capture_output=True, check=True)

    first = run(workers=2)

    table = (tmp_path / "table-1.md").read_text("utf-8")
    heading, _, cells, *_ = (line.strip("| ").split(" | ") for line in table.splitlines())
    row = dict(zip(heading, cells, strict=True))
    model = tailor(*inputs, tmp_path / "model", relation=row["relation"])
    assert row["nuclear"] == f"{100 * model.report['accuracy']:.1f} ({model.rank})"
    assert row["unsupervised"] == f"{100 * model.report['unsupervised_accuracy']:.1f}"
    nearest = ", ".join(word for word, _ in model.queries.most_similar("city", topn=5))
    assert f"| small | city | {nearest} |" in (tmp_path / "table-2.md").read_text("utf-8")
    assert (tmp_path / "figure-1.png").read_bytes().startswith(b"\x89PNG")

    (curve,) = tmp_path.glob("curves/verb-object-*/0-rank-5.json")
    before = curve.read_text()
    curve.unlink()
    second = run(workers=1)
    assert second.stderr.splitlines() == [b"1 of 1: small, verb-object, split 0"]
    assert (curve.read_text(), second.stdout) == (before, first.stdout)


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
@pytest.mark.slow
def test_ctrl_c_gives_one_line(inputs, tmp_path):
    long_job = command(inputs, tmp_path, "--splits=20", "--workers=2")
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would pass on "ignored"
    with subprocess.Popen(long_job, stderr=subprocess.PIPE, text=True, start_new_session=True) as script:
        script.stderr.readline()
        os.killpg(script.pid, signal.SIGINT)
        lines = script.stderr.readlines()  # ends only once the workers have ended too
    assert script.returncode == 130
    assert [line for line in lines if " of 120: " not in line] == [
        "bilexical.py: interrupted; the same command goes on from the finished work\n"
    ]
