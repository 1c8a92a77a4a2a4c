"""A run remembers its settings, and a command that fails or would lose something leaves it as it was."""

import json
import pickle
import shutil
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import rsv_stream
from rsv_stream import RsvError
from tests.faults.jobs import at_step
from tests.growth.runs import QUICK, assert_same, interrupt, train
from tests.synthetic import sentences, write_corpus

COUNTING = "counting contexts"


def write_records(path, seed):
    rows = (
        {"body": f"<b>{' '.join(words)}</b>", "year": 1800 + number % 200}
        for number, words in enumerate(sentences(seed, 400, 100))
    )
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.fixture
def everything(tmp_path, both):
    """Settings of every group. Their files lie in one folder, which the test may remove."""
    (folder := tmp_path / "lists").mkdir()
    (folder / "words.txt").write_text("\n".join([*both.words[:80], "wa_wb"]))
    (folder / "phrases.txt").write_text("wa wb\n")
    both.export(folder / "given.vec")
    return {
        **{"preset": "best", "window": 3, "dedupe": True, "fold_numbers": False},
        **{"text_field": "body", "fields": "year", "strip_html": True},
        **{"vocabulary": folder / "words.txt", "phrases": folder / "phrases.txt"},
        "start_from": folder / "given.vec",
    }


@pytest.mark.parametrize(
    "killed_at",
    [None, *(pytest.param(step, marks=pytest.mark.slow) for step in ("reading the text", COUNTING))],
)
def test_later_commands_change_only_what_they_name(everything, tmp_path, rsv, killed_at):
    old, new, run = (
        write_records(tmp_path / "0.jsonl", 0),
        write_records(tmp_path / "1.jsonl", 1),
        tmp_path / "r",
    )
    since = {"where": "year>=1900"}
    expected = [train(corpus, None, **everything, **since) for corpus in (old, [old, new])]
    if killed_at:
        with pytest.raises(KeyboardInterrupt):
            train(old, run, **everything, progress=at_step(killed_at, interrupt))
    else:
        train(old, run, **everything)
    shutil.rmtree(tmp_path / "lists")
    result = rsv(
        "train", *[old] * (killed_at != COUNTING), "-o", run, "--where", "year>=1900", "--workers", 1
    )
    assert_same(rsv_stream.load(run), expected[0])
    for flags in ("--preset best", "--window 3", "--dedupe", "--fields year", "--start-from given.vec"):
        assert flags in result.err
    assert_same(rsv_stream.update(run, new, **QUICK), expected[1])
    assert_same(rsv_stream.train(None, run, **QUICK), expected[1])


def test_an_update_finishes_a_first_train_that_was_killed(texts, both, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        train(texts[:2], tmp_path / "run", progress=at_step(COUNTING, interrupt))
    steps = []
    assert_same(rsv_stream.update(tmp_path / "run", progress=steps.append, **QUICK), both)
    assert "reading the text" not in {progress.step for progress in steps}


def test_a_preset_resets_the_method_and_none_undoes_a_setting(texts, both, tmp_path):
    run, counted = tmp_path / "run", {"min_count": 3, "dedupe": True}
    train(texts[0], run, preset="best", window=2, smoothing=0.5, start_from=both.location, **counted)
    assert rsv_stream.train(None, run, preset="best", **QUICK).dim == both.dim
    assert_same(train(None, run, preset="paper", start_from="none"), train(texts[0], None, **counted))


def test_a_merge_into_one_of_the_runs_keeps_its_settings(first, second):
    train(None, second, dim=5)
    assert rsv_stream.merge([first, second], second, **QUICK).dim == 5


def test_what_is_shared_names_no_folder(everything, tmp_path, rsv):
    records, run = write_records(tmp_path / "0.jsonl", 0), tmp_path / "run"
    records.write_text(records.read_text() + "{\n")
    model = train(records, run, **everything, on_error="skip")
    info = json.loads(rsv("info", run, "--json").out)
    assert info["problems"][0].startswith("0.jsonl") and str(tmp_path) not in str(info["settings"])
    assert pickle.dumps(model).count(bytes(tmp_path)) == 1  # a pickle is a reference to the run
    rsv_stream.slim(run)
    assert not [path for path in run.rglob("zarr.json") if str(tmp_path) in path.read_text()]


def test_a_slimmed_model_is_replaced_only_when_asked(first, second, texts, both):
    before = rsv_stream.load(first).vectors
    rsv_stream.slim(first)
    for command in (
        lambda: train(texts[0], first),
        lambda: rsv_stream.merge([second], first),
        lambda: rsv_stream.compare_contexts(texts[1], first),
    ):
        with pytest.raises(RsvError, match=r"slimmed.*--overwrite"):
            command()
    assert (rsv_stream.load(first).vectors == before).all()
    assert_same(train(texts[:2], first, overwrite=True), both)


@pytest.mark.parametrize(
    "command",
    [
        "train {0} {1} -o {run} --min-count 99999",
        "train {0} -o {run} --no-lowercase --dim 4000",
        "train {1} -o {run} --overwrite --min-count 99999",
        "train -o {run} --window 2 --min-count 99999",
        "update {run} {1} --min-count 99999",
        "merge {run} {other} -o {run} --min-count 99999",
    ],
)
def test_a_command_that_fails_leaves_the_run_as_it_was(command, first, second, texts, rsv):
    before, root = rsv_stream.load(first), (first / "zarr.json").read_text()
    assert rsv(*command.format(*texts, run=first, other=second).split(), "--workers", 1).status == 2
    assert (first / "zarr.json").read_text() == root
    assert_same(rsv_stream.train(None, first, verify=True, **QUICK), before)
    rsv_stream.slim(first)


def test_a_first_train_that_fails_keeps_its_text_and_binds_no_new_start(texts, both, tmp_path):
    for name in ("goes-on", "anew"):
        with pytest.raises(RsvError, match="--min-count"):
            train(texts[:2], tmp_path / name, min_count=99_999)
    assert_same(rsv_stream.train(None, tmp_path / "goes-on", min_count="auto", **QUICK), both)
    assert_same(train(texts[:2], tmp_path / "anew"), both)


@pytest.fixture
def served(tmp_path):
    """A file, and its URL on a server that sends neither ETag nor Last-Modified."""
    path = tmp_path / "log.txt"

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200)
            self.send_header("Content-Length", path.stat().st_size)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(path.read_bytes())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield path, f"http://127.0.0.1:{server.server_port}/log.txt"
        server.shutdown()


def again(command, source, run, **settings):
    if command == "train":
        return rsv_stream.train(source, run, **QUICK, **settings)
    return rsv_stream.update(run, source, **QUICK, **settings)


@pytest.mark.parametrize("command", ["train", "update"])
@pytest.mark.parametrize("is_url", [False, True])
@pytest.mark.slow
def test_a_grown_file_counts_once_and_a_rotated_one_drops_nothing(command, is_url, served, texts, tmp_path):
    (path, url), run, whole = served, tmp_path / "run", texts[0].read_text()
    source = url if is_url else path
    path.write_text(whole[: whole.index(" ", len(whole) // 2)])  # in the middle of a sentence
    train(source, run, shard_size=4000)
    path.write_text(whole)
    grown = again(command, source, run)
    assert_same(grown, train(texts[0], None))
    path.write_text(texts[1].read_text() + whole)
    with pytest.raises(RsvError, match=r"would drop: .*log\.txt.*does not continue.*--overwrite"):
        again(command, source, run)
    assert_same(rsv_stream.train(None, run, verify=True, **QUICK), grown)
    assert_same(again(command, source, run, overwrite=True), train(path, None))


@pytest.mark.parametrize("command", ["train", "update"])
def test_small_files_grow_and_are_rotated_under_another_name(command, tmp_path):
    files = [write_corpus(tmp_path / "logs" / f"{seed:02}.txt", seed, 8) for seed in range(70)]
    train(tmp_path / "logs", tmp_path / "run")
    files[3].write_text(files[3].read_text() + "wa wb wc\n")
    files[5].rename(files[5].with_name("old.txt"))
    write_corpus(files[5], 100, 8)
    assert_same(again(command, tmp_path / "logs", tmp_path / "run"), train(tmp_path / "logs", None))


def test_text_that_has_grown_counts_once_under_any_name(first, texts):
    grown = (texts[0].read_text() + texts[1].read_text()).splitlines()
    assert_same(rsv_stream.update(first, iter(grown), **QUICK), train(iter(grown), None))


def test_a_preset_keeps_halfway_and_given_vectors_are_not_replaced_unasked(texts, originals, tmp_path):
    run = tmp_path / "run"
    train(texts[1], run, start_from=originals / "0", halfway=7)
    assert train(None, run).settings["halfway"] == 7
    with pytest.raises(RsvError, match=r"--start-from reads .* --overwrite"):
        train(None, run, start_from=run)


def test_a_kept_where_is_told_even_when_quiet_and_is_shared_without_folders(texts, tmp_path, rsv):
    model = train(texts[0], tmp_path / "run", where=f"file={texts[0]}")
    assert str(texts[0].parent).encode() not in pickle.dumps(model)
    assert "give --where none" in rsv("update", tmp_path / "run", texts[1], "--quiet").err
    rsv_stream.slim(tmp_path / "run", output=tmp_path / "copy")
    assert not any(str(texts[0].parent) in each.read_text() for each in (tmp_path / "copy").rglob("*.json"))
    assert (rsv_stream.load(tmp_path / "copy").vectors == model.vectors).all()


def test_an_archive_does_not_take_the_place_of_a_file_in_it(first, texts, tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for text in texts[:2]:
            archive.write(text, text.name)
    with pytest.raises(RsvError, match="unpack it"):
        rsv_stream.update(first, tmp_path / "all.zip", **QUICK)
