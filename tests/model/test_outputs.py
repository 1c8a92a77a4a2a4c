"""No output replaces a file that we did not write, or that the run reads."""

import pytest

import rsv_stream
from rsv_stream import RsvError
from tests.model.english import documents


@pytest.fixture(autouse=True)
def in_home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))


@pytest.mark.parametrize("name", ["mine.txt", "~/mine.txt", "file://{}/mine.txt", "soft.txt", "hard.txt"])
def test_a_users_file_needs_overwrite(rsv, run, tmp_path, name):
    (mine := tmp_path / "mine.txt").write_text("mine")
    (tmp_path / "soft.txt").symlink_to(mine)
    (tmp_path / "hard.txt").hardlink_to(mine)
    result = rsv("export", run, name.format(tmp_path))
    assert (result.status, mine.read_text()) == (2, "mine") and "--overwrite" in result.err
    assert rsv("export", run, name.format(tmp_path), "--overwrite").status == 0
    assert (tmp_path / name.rpartition("/")[2]).read_text().startswith("300 8")


def test_an_export_is_replaced_until_it_is_edited(rsv, run, tmp_path):
    (path := tmp_path / "v.txt").touch()
    assert [rsv("export", run, path).status for _ in range(2)] == [0, 0]
    with path.open("a") as file:
        file.write("mine")
    assert rsv("export", run, path).status == 2


def test_an_export_that_became_an_input_is_kept(rsv, english, tmp_path):
    english.export("v.txt")
    before = (tmp_path / "v.txt").read_bytes()
    rsv_stream.train(iter(documents(200)), "next", start_from="v.txt", quiet=True)
    for source in ("next", "v.txt"):
        assert "is an input" in rsv("export", source, "~/v.txt", "--to", "glove").err
    assert (tmp_path / "v.txt").read_bytes() == before


@pytest.mark.parametrize(("to", "name"), [("model2vec", "config.json"), ("projector", "metadata.tsv")])
def test_files_of_the_same_name_in_a_folder(run, tmp_path, to, name):
    (folder := tmp_path / "theirs").mkdir()
    (folder / name).write_text("mine")
    with pytest.raises(RsvError, match="--overwrite"):
        rsv_stream.load(run).export(folder, to)
    assert [path.read_text() for path in folder.iterdir()] == ["mine"]
    (folder / "notes").write_text("mine")
    rsv_stream.load(run).export(folder, to, overwrite=True)
    assert (folder / "notes").read_text() == "mine" != (folder / name).read_text()


def test_whatever_is_at_a_url_needs_overwrite(run, tmp_path):
    model, url = rsv_stream.load(run), f"memory://{tmp_path.name}/v.txt"
    model.export(url)
    with pytest.raises(RsvError, match="--overwrite"):
        model.export(url)
    model.export(url, overwrite=True)


def test_no_word_is_a_formula_and_each_is_read_back(rsv, tmp_path):
    words = ["=cmd", "'=cmd", "@sum", "-x", "+x", "-", "'s"]
    sentences = [[words[(row + step**2) % 7] for step in range(row % 9)] for row in range(200)]
    (tmp_path / "phrases").write_text("=cmd '=cmd\n")
    settings = {"format": "tokens", "dim": 2, "min_count": 1, "quiet": True}
    first = rsv_stream.train(iter(sentences), "first", phrases="phrases", **settings)
    (tmp_path / "phrases.tsv").write_text(rsv("phrases", "first").out)
    first.export("vocab.tsv", "vocab"), first.export("counts.tsv", "counts")
    cells = {cell for path in tmp_path.glob("*.tsv") for cell in path.read_text().split()}
    assert {"'=cmd", "''=cmd", "'=cmd_'=cmd", "'@sum", "-", "'s"} <= cells
    assert not [cell for cell in cells if cell[0] in "=+-@" and len(cell) > 1]
    del settings["min_count"]
    again = rsv_stream.train(
        iter(sentences), "again", vocabulary="vocab.tsv", phrases="phrases.tsv", **settings
    )
    assert again.words == first.words
