"""The train command as a user meets it: reruns, refusals and bad input."""

import json
import os
import shutil
import subprocess
import sys

import pytest

import rsv_stream
from rsv_stream.stages.vocabulary import default_min_count
from rsv_stream.store.run import Run
from tests import synthetic


@pytest.fixture
def trained(rsv, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    synthetic.write_corpus(tmp_path / "a.txt", 0)
    synthetic.write_corpus(tmp_path / "b.txt", 1)
    result = rsv("train", "a.txt", "-o", "run", "--preset", "paper", "--dim", 5)
    assert (result.status, result.out) == (0, "")
    return result


def info(rsv):
    return json.loads(rsv("info", "run", "--json").out)


def reused(result):
    assert result.status == 0, result.err
    return [line.split(":")[0] for line in result.err.splitlines() if line.endswith(": reused")]


def test_a_run_says_what_it_chose_and_what_it_made(trained, rsv):
    sentences, facts = synthetic.sentences(0), info(rsv)
    assert "minimum count 5, chosen" in trained.err
    assert "words × 5 dimensions" in trained.err.splitlines()[-2]
    assert (facts["tokens"], facts["sentences"], facts["dim"]) == (sum(map(len, sentences)), 2000, 5)
    assert facts["contexts"] == facts["words"] + 1
    assert 0 < facts["theta"] < 1
    assert "2,000" in rsv("info", "run").out


def test_the_default_minimum_count_rises_with_the_corpus():
    assert [default_min_count(10**power) for power in (0, 7, 8, 9, 12)] == [5, 5, 22, 100, 100]


def test_a_rerun_redoes_only_what_a_setting_changes(trained, rsv):
    stages = ["read", "vocabulary", "count", "entropy", "theta", "vectors"]
    for flags, kept in (("--dim 5", 6), ("--dim 6", 5), ("--weighting pmi", 4), ("--window 2", 2)):
        assert reused(rsv("train", "a.txt", "-o", "run", *flags.split())) == stages[:kept]
    assert rsv("train", "a.txt", "-o", "run", "--quiet").err == ""


def test_a_changed_file_is_noticed_even_with_its_size_and_time_kept(trained, rsv, tmp_path):
    before, text = os.stat("a.txt"), tmp_path / "a.txt"  # noqa: PTH116
    text.write_text(text.read_text().replace("wb ", "zz "))
    os.utime(text, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "--overwrite" in rsv("train", "a.txt", "-o", "run").err
    assert reused(rsv("train", "a.txt", "-o", "run", "--overwrite")) == []
    assert "zz" in rsv_stream.load("run")


def test_a_moved_file_is_the_same_text(trained, rsv):
    shutil.move("a.txt", "moved.txt")
    assert reused(rsv("train", "moved.txt", "-o", "run", "--dim", 5))[-1] == "vectors"


def test_stored_text_serves_without_its_files(trained, rsv, tmp_path):
    expected = rsv_stream.train("a.txt", "other", preset="paper", window=3, dim=7, min_count=2).vectors
    (tmp_path / "a.txt").unlink()
    assert rsv("train", "-o", "run", "--window", 3, "--dim", 7, "--min-count", 2).status == 0
    assert (rsv_stream.load("run").vectors == expected).all()
    assert "--lowercase" in rsv("train", "-o", "run", "--no-lowercase").err


def test_dropping_held_text_needs_overwrite_and_adding_does_not(trained, rsv, tmp_path):
    same_size = tmp_path / "c.txt"
    same_size.write_text((tmp_path / "a.txt").read_text().replace("wb ", "zz "))
    for other in ("b.txt", same_size):
        refused = rsv("train", other, "-o", "run", "--quiet")
        assert (refused.status, "a.txt" in refused.err, "--overwrite" in refused.err) == (2, True, True)
    assert rsv("train", "a.txt", "b.txt", "-o", "run").status == 0
    assert info(rsv)["sentences"] == 4000
    assert rsv("train", "b.txt", "-o", "run", "--overwrite").status == 0
    assert info(rsv)["sentences"] == 2000
    assert len(list((tmp_path / "run").glob("text-*"))) == 1


def test_a_folder_that_is_not_a_run_is_never_touched(trained, rsv, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "zarr.json").write_text('{"zarr_format": 3, "node_type": "group", "attributes": {}}')
    for target in ("mine", "b.txt"):
        assert rsv("train", "a.txt", "-o", target, "--overwrite").status == 2
    assert [path.name for path in (tmp_path / "mine").iterdir()] == ["zarr.json"]


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ("missing.txt", "missing.txt does not exist"),
        ("empty.txt --overwrite", "empty.txt"),
        ("blank.txt --overwrite", "blank.txt"),
        ("a.txt --min-count 99999", "lower --min-count"),
        ("b.txt --overwrite --min-count 99999", "lower --min-count"),
        ("a.txt --dim 400", "Lower --dim"),
        ("twins.txt --overwrite --dim 2", "differ in only 1 dimensions"),
        ("a.txt --dim 9 --contexts 8", "--contexts 8"),
        ("a.txt --dim 0", "--dim must be"),
        ("a.txt --dim 5_", "--dim must be a whole number"),
        ("a.txt --dim 9999 --memory 2GB", "lower --dim"),
        ("a.txt --theta 1.5", "--theta must be"),
        ("a.txt --theta nan", "--theta must be"),
        ("a.txt --window 99", "from 1 to 15"),
        ("a.txt --weighting best", "one of raw, pwc"),
        ("a.txt --memory lots", "such as 512MB"),
        ("a.txt --memory 50MB", "at least"),
        ("a.txt --vocabulary missing.txt", "cannot read the vocabulary"),
        ("a.txt --config typo.toml", "did you mean min_count"),
        ("a.txt --config a.txt", "not TOML"),
        ("a.txt --no-such-flag", "--no-such-flag"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_the_model(flags, named, trained, rsv, tmp_path):
    files = {
        "empty.txt": "",
        "blank.txt": " \n\n",
        "typo.toml": "min-cont = 3",
        "twins.txt": "a b\na c\na d\n" * 9,
    }
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    before = rsv_stream.load("run").vectors
    result = rsv("train", "-o", "run", "--quiet", *flags.split())
    assert (result.status, len(result.err.splitlines())) == (2, 1)
    assert named in result.err
    assert (rsv_stream.load("run").vectors == before).all()
    assert reused(rsv("train", "a.txt", "-o", "run", "--dim", 5))[-1] == "vectors"


def test_flags_override_a_recipe(trained, rsv, tmp_path):
    (tmp_path / "recipe.toml").write_text("dim = 9\nwindow = 2\nmin-count = 3")
    assert rsv("train", "-o", "run", "--config", "recipe.toml", "--dim", 4).status == 0
    assert (info(rsv)["dim"], info(rsv)["settings"]["window"], info(rsv)["min_count"]) == (4, 2, 3)


def test_skipped_input_shows_in_the_summary_and_in_info(trained, rsv, tmp_path):
    (tmp_path / "bad.gz").write_bytes(b"\x1f\x8b\x08 not gzip at all")
    assert "bad.gz" in rsv("train", "a.txt", "bad.gz", "-o", "run").err
    assert "skipped 1 " in rsv("train", "a.txt", "bad.gz", "-o", "run", "--on-error", "skip").err
    assert (info(rsv)["skipped"], "bad.gz" in rsv("info", "run").out) == (1, True)
    assert rsv("train", "a.txt", "bad.gz", "-o", "run").status == 2


def test_a_slim_run_answers_but_says_why_it_cannot_retrain(trained, rsv):
    before, size = rsv_stream.load("run").vectors, info(rsv)["bytes"]
    assert rsv("slim", "run").status == 0
    assert (rsv_stream.load("run").vectors == before).all()
    assert info(rsv)["bytes"] < size / 2
    assert "rsv slim" in rsv("train", "-o", "run").err


def test_tokenize_prints_what_train_counts(rsv, tmp_path):
    (tmp_path / "text").write_text("Dr. Lee isn't 1,000 km away. Très bien!", "utf-8")
    assert rsv("tokenize", tmp_path / "text").out == "dr. lee is n't <num> km away .\ntrès bien !\n"


@pytest.mark.slow
def test_standard_input_trains_like_a_file(trained, tmp_path):
    command = [sys.executable, "-m", "rsv_stream", "train", "-", "-o", "piped", "--dim", "5"]
    command += ["--preset", "paper"]
    subprocess.run(command, input=(tmp_path / "a.txt").read_bytes(), check=True, capture_output=True)
    assert (rsv_stream.load("piped").vectors == rsv_stream.load("run").vectors).all()


def test_help_imports_nothing_heavy():
    script = """
import contextlib, sys
from rsv_stream.cli.main import COMMANDS, main
for command in ([], *([name] for name in COMMANDS)):
    with contextlib.suppress(SystemExit):
        main([*command, "--help"])
sys.exit(str(heavy) if (heavy := {"numpy", "dask", "numba", "zarr"} & set(sys.modules)) else 0)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.returncode, result.stderr, "--min-count" in result.stdout) == (0, "", True)


def test_a_run_inside_its_corpus_folder_is_not_read_as_text(trained, rsv):
    assert rsv("train", ".", "-o", "run", "--dim", 5).status == 0
    assert info(rsv)["sources"] == 2
    assert "is the run, not a corpus" in rsv("train", "run", "-o", "run").err


def test_another_run_in_a_corpus_folder_is_skipped_and_listed(trained, rsv, tmp_path):
    result = rsv("tokenize", ".")
    assert (result.status, result.out) == (0, rsv("tokenize", "a.txt", "b.txt").out)
    assert result.err.endswith(f"{tmp_path / 'run'}\n")


def test_a_reading_flag_without_a_corpus_is_said_to_be_ignored(trained, rsv):
    command = ("train", "-o", "run", "--dim", 5, "--quiet")
    assert "ignoring --unwrap" in rsv(*command, "--unwrap").err
    assert rsv(*command, "--format", "auto").err == ""


def test_a_generator_of_paths_is_told_to_be_a_list(trained, tmp_path):
    with pytest.raises(rsv_stream.RsvError, match="give paths as one list"):
        rsv_stream.train(tmp_path.glob("*.txt"), "other")


def test_a_piece_of_a_dump_is_not_read_as_prose(rsv, tmp_path):
    (tmp_path / "piece").write_text("  <page>\n    <title>Anarchism</title>\n    <ns>0</ns>\n")
    result = rsv("tokenize", tmp_path / "piece")
    assert (result.status, "without its header" in result.err) == (2, True)


def test_verify_mends_the_model_that_is_there(trained, rsv, tmp_path):
    before = rsv_stream.train(None, "run", context="window", dim=7, min_count=2).vectors
    (tmp_path / "run" / Run.open("run").root()["model"] / "vectors" / "c.0.0").unlink()
    assert rsv("train", "-o", "run", "--verify").status == 0
    assert (rsv_stream.load("run").vectors == before).all()
    (tmp_path / "run" / "zarr.json").unlink()
    assert rsv("train", "a.txt", "-o", "run", "--verify").status == 0


def test_update_never_takes_markup_for_tokens(trained, rsv, tmp_path):
    (tmp_path / "c.jsonl").write_text('{"text": "wa wb"}\n')
    assert rsv("train", "a.txt", "-o", "run", "--format", "tokens").status == 0
    assert "one format at a time" in rsv("update", "run", "b.txt", "c.jsonl").err
