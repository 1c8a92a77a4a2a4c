"""What every command shares: how its arguments are taken, and how it speaks on standard error."""

import errno
import io
import sys

import pytest

import rsv_stream
from rsv_stream import RsvError
from rsv_stream.cli.main import main
from rsv_stream.io import remote
from tests.model.runs import WORDS, random_vectors, write_run
from tests.synthetic import write_corpus


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_run("run", WORDS, random_vectors())


@pytest.mark.parametrize("path", ["new file.txt", "my books*.txt", "memory://b/my corpus/"])
@pytest.mark.parametrize("command", ["train -o new", "train -o new --dry-run", "contexts", "tokenize"])
def test_an_absent_path_with_a_blank_is_not_taken_for_text(rsv, command, path):
    result = rsv(*command.split(), path)
    assert result.status == 2 and result.err.startswith(f"rsv: {path}")


def test_nor_is_it_by_update_though_in_python_it_is_a_document(rsv, tmp_path):
    rsv_stream.train(write_corpus(tmp_path / "a.txt", 0, 200, 50), "own", dim=4, quiet=True, workers=1)
    assert "does not exist" in rsv("update", "own", "new file.txt").err
    rsv_stream.update("own", "A new line.", quiet=True, workers=1)
    assert "sources 2" in " ".join(rsv("info", "own").out.split())


@pytest.mark.parametrize(
    ("command", "name", "way_out"),
    [
        ("train a.txt -o new", "corpus", "on the command line"),
        ("train a.txt -o new", "run", "take it out"),
        ("update run a.txt", "align", "on the command line"),
        ("merge run -o new", "runs", "on the command line"),
        ("contexts a.txt", "kinds", "on the command line"),
        ("tailor run pairs.csv -o new", "output", "on the command line"),
        ("tailor run pairs.csv -o new", "rnak", "did you mean rank?"),
    ],
)
def test_a_recipe_holds_only_settings(rsv, tmp_path, command, name, way_out):
    (tmp_path / "recipe.toml").write_text(f"{name} = true")
    result = rsv(*command.split(), "--config", "recipe.toml")
    assert result.status == 2 and f"{name!r}, which is no setting" in result.err and way_out in result.err


class Unread(io.StringIO):
    def __init__(self, terminal):
        super().__init__()
        self.terminal, self.tries = terminal, 0

    def isatty(self):
        return self.terminal

    def write(self, text):
        self.tries += 1
        raise OSError(errno.EIO if self.terminal else errno.EPIPE, "nobody reads this")


@pytest.mark.parametrize("terminal", [False, True], ids=["a closed pipe", "a closed terminal"])
def test_a_job_outlasts_the_reader_of_its_messages(tmp_path, monkeypatch, terminal):
    write_corpus(tmp_path / "a.txt", 0, 200, 50)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", stream := Unread(terminal))
    assert main(["train", "a.txt", "-o", "new", "--dim", "4", "--workers", "1"]) == 0
    assert stream.tries and rsv_stream.load("new").dim == 4
    assert main(["info", "absent"]) == 2


def test_errors_neither_steer_the_terminal_nor_show_keys(rsv):
    assert "\\x1b[2J" in rsv("info", "\x1b[2J").err
    refused = rsv("info", "run", "memory://me:secret@bucket/run").err
    assert "bucket/run" in refused and "secret" not in refused
    assert len(rsv("neighbors", "run", "kinng", "quen").err.splitlines()) == 2


def test_the_home_of_no_user_is_a_name_like_any_other(rsv):
    assert "does not exist" in rsv("neighbors", "~nosuchuser/v.txt", "king").err
    assert rsv("export", "run", "~nosuchuser/v.txt").status == 0
    assert rsv("neighbors", "~nosuchuser/v.txt", "king").status == 0


@pytest.mark.parametrize(
    ("module", "extra", "action"),
    [
        ("gensim.models", "gensim", lambda: rsv_stream.load("run").to_gensim()),
        ("s3fs", "remote", lambda: remote.filesystem("s3://bucket/run")),
    ],
)
def test_an_absent_extra_gives_its_install_command(monkeypatch, module, extra, action):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(RsvError, match=rf'pip install "\.\[{extra}\]"'):
        action()
