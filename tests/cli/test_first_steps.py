"""What a new user sees, at the command line and in a real Jupyter kernel."""

import shlex
import tempfile
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import rsv_stream
from rsv_stream.messages import amount
from tests.synthetic import sentences, write_corpus

CELLS = {
    "setup": """
import rsv_stream
from tests.synthetic import sentences
def train(seed, *run, **more):
    return rsv_stream.train(iter(sentences(seed, 300)), *run, preset='paper', dim=4, theta=0.5, **more)
""",
    "no folder": "model = train(0); model",
    "where": "print(model.location)",
    "quiet": "first = train(0, 'run', quiet=True)",
    "other data": "assert train(1, 'run').frequencies.sum() != first.frequencies.sum()",
    "added text": "rsv_stream.update('run', iter(sentences(2, 50)), quiet=True); train(3, 'run')",
    "study": """
import json
from tests.studies.corpora import records
open("in.jsonl", "w").writelines([json.dumps(each) + "\\n" for each in records()])
rsv_stream.change(rsv_stream.train("in.jsonl", fields="year", dim=4, quiet=True), "year", cuts=1950)
""",
}


def test_the_summary_ends_with_a_command_that_works(rsv, tmp_path):
    corpus, run = write_corpus(tmp_path / "a.txt"), tmp_path / "my run"
    for command in (
        ["train", corpus, "-o", run, "--dim", 4, "--preset", "paper"],
        ["update", run, write_corpus(tmp_path / "b.txt", seed=1)],
    ):
        label, program, *arguments = shlex.split(rsv(*command).err.splitlines()[-1])
        answer = rsv(*arguments)
        assert (label, program, answer.status, answer.err) == ("next:", "rsv", 0, "")
        assert len(answer.out.splitlines()) == 11
    assert rsv("train", "-o", run, "--dim", 4, "--quiet").err == ""


def test_one_of_a_thing_is_singular():
    shown = [amount(number, "blocks") for number in (1, 1.5, 2, 1000)]
    assert shown == ["1 block", "1.5 blocks", "2 blocks", "1k blocks"]


def test_a_run_without_a_folder_can_grow(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    model = rsv_stream.train(iter(sentences(0)), dim=4)
    before = model.frequencies.sum()
    model = rsv_stream.update(model.location, iter(sentences(1)))
    assert Path(model.location).parent == tmp_path and model.frequencies.sum() > before
    with pytest.raises(rsv_stream.RsvError, match="would drop"):  # this is no notebook
        rsv_stream.train(iter(sentences(2)), model.location, dim=4)
    with pytest.raises(rsv_stream.RsvError, match="give a corpus"):
        rsv_stream.train(None)


def test_the_card_keeps_text_as_text(tmp_path):
    text = [[f"<b>{word}" for word in sentence] for sentence in sentences(0, 300)]
    card = rsv_stream.train(iter(text), tmp_path / "<i>", dim=4)._repr_html_()
    assert "near &lt;b&gt;w" in card and "&lt;i&gt;" in card and "<b>w" not in card


@pytest.mark.slow
def test_in_jupyter(tmp_path):
    sources = [f"import sys; sys.path.append({str(Path(__file__).parents[2])!r})", *CELLS.values()]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    client = NotebookClient(notebook, allow_errors=True, resources={"metadata": {"path": str(tmp_path)}})
    shown = dict(zip(CELLS, (cell.outputs for cell in client.execute().cells[1:]), strict=True))
    bar, card = shown["no folder"]
    assert "Finished in" in bar.data["text/html"] and "× 4 dimensions" in card.data["text/html"]
    assert not Path(shown["where"][0].text.strip()).exists()
    assert shown["quiet"] == []
    assert [output.output_type for output in shown["other data"]] == ["display_data"]
    bar, error = shown["added text"]
    assert "Stopped after" in bar.data["text/plain"] and "would drop" in error.evalue
    bar, table = shown["study"]
    assert "Finished in" in bar.data["text/html"] and "<table" in table.data["text/html"]
