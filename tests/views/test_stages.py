"""What holds of every stage holds of those of a view."""

import json
import shutil
import subprocess

import pytest

import rsv_stream
from rsv_stream import RsvError
from rsv_stream.store.run import Run
from tests.conftest import SMALL_TASKS
from tests.faults.jobs import RSV
from tests.growth.runs import assert_same, train
from tests.releases.archives import Release
from tests.stages.test_memory import assert_projected, linux, measured_steps
from tests.synthetic import write_corpus
from tests.views.texts import counted_documents, with_terms, write

VIEW = {"where": "file!=1.txt", "dedupe": True, "phrases": "auto"}
FLAGS = ["--where", "file!=1.txt", "--dedupe", "--phrases", "auto", "--dim", "8"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stages")
    (folder / "text").mkdir()
    for seed in range(3):
        write(folder / "text" / f"{seed}.txt", with_terms(seed, 250) + with_terms(9, 50))
    train(folder / "text", folder / "run", **VIEW)
    return folder


@pytest.fixture
def run(folder, tmp_path):
    return shutil.copytree(folder / "run", tmp_path / "run")


def assert_whole(model, run, folder):
    expected = rsv_stream.load(folder / "run")
    assert_same(model, expected)
    assert model.phrases == expected.phrases
    assert counted_documents(run) == counted_documents(folder / "run")
    assert not [part for part in Run(run).parts() if part.startswith("partial")]


def test_verify_mends_every_part_of_a_view(folder, run, capfd):
    arrays = ["subset-*/*0/tokens", "unique-*/*1/types", "phrases-*/parts", "joined-*/*0/documents"]
    for array in arrays:
        next(run.glob(f"{array}/c.0")).write_bytes(b"damaged")
    assert_whole(train(None, run, verify=True), run, folder)
    assert capfd.readouterr().err.count("computing it again") == len(arrays)


def test_a_damaged_list_is_asked_for_again(folder, tmp_path):
    (listed := tmp_path / "list.txt").write_text("new york\n")
    before = train(folder / "text", tmp_path / "run", phrases=listed).vectors
    next(tmp_path.glob("run/phrases-*/typed/c.0")).unlink()
    with pytest.raises(RsvError, match="It held the list of --phrases: give --phrases FILE again"):
        train(None, tmp_path / "run", verify=True)
    assert (train(None, tmp_path / "run", verify=True, phrases=listed).vectors == before).all()


@pytest.mark.slow
def test_a_job_that_is_stopped_after_each_step_goes_on(folder, tmp_path):
    stops = []

    def stop_once(progress):
        if progress.finished and progress.step not in stops:
            stops.append(progress.step)
            raise KeyboardInterrupt

    options = {**VIEW, "shard_size": 3000, "limits": SMALL_TASKS}
    while "joining phrases" not in stops:
        with pytest.raises(KeyboardInterrupt):
            train(folder / "text", tmp_path / "run", progress=stop_once, **options)
    assert {"picking documents", "finding duplicates", "counting phrases"} < set(stops)
    model = train(folder / "text", tmp_path / "run", **options)
    assert_same(model, train(folder / "text", tmp_path / "whole", **options))
    assert counted_documents(tmp_path / "run") == counted_documents(folder / "run")


def test_a_change_redoes_only_what_depends_on_it(run, rsv):
    def reused(*flags):
        said = rsv("train", "-o", run, *FLAGS, *flags).err
        return [
            stage for stage in ("where", "dedupe", "phrases", "join", "count") if f"{stage}: reused" in said
        ]

    assert reused("--window", 2) == ["where", "dedupe", "phrases", "join"]
    assert reused("--phrase-threshold", 0.4) == ["where", "dedupe"]
    assert reused("--no-dedupe") == ["where"]


def test_a_dry_run_counts_the_copies_of_the_text_and_checks_the_conditions(folder, tmp_path, rsv):
    plain, viewed = (
        rsv("train", "-o", folder / "run", "--dry-run", *flags).out
        for flags in (["--where", "none", "--no-dedupe", "--phrases", "none"], FLAGS)
    )
    disks = [float(out.split("at the peak, ")[1].split()[0]) for out in (plain, viewed)]
    assert disks[1] > disks[0]
    assert "is not a condition" in rsv("train", "-o", folder / "run", "--dry-run", "--where", "1945").err


def test_a_recipe_and_the_comparison_of_contexts_take_a_view(folder, run, tmp_path, rsv):
    (tmp_path / "view.toml").write_text('where = ["file!=1.txt"]\ndedupe = true\nphrases = "auto"\n')
    result = rsv("contexts", "-o", run, "--config", tmp_path / "view.toml", "--window", 1, "--json")
    assert json.loads(result.out)[0]["contexts"] == len(rsv_stream.load(run)) + 1  # and <s>


@pytest.mark.slow
def test_worker_processes_give_the_same_bits(folder, tmp_path):
    options = ["--scheduler", "processes", "--workers", "2", "--shard-size", "5000", "--quiet"]
    options += ["--preset", "paper"]
    subprocess.run([*RSV, "train", folder / "text", "-o", tmp_path / "run", *FLAGS, *options], check=True)
    assert_whole(rsv_stream.load(tmp_path / "run"), tmp_path / "run", folder)


def test_text_that_a_release_stored_has_a_document_for_each_file(tmp_path):
    run = Release("0.2.0", tmp_path).folder / "small.zarr"
    options = {"dedupe": True, "phrases": "auto", "phrase_threshold": 0.2}
    model = train(None, run, where="file!=03.txt,69.txt", **options)
    files = [write_corpus(tmp_path / f"{n:02}.txt", 10 + n, 6, 60) for n in range(69) if n != 3]
    assert model.vectors.tobytes() == train(files, tmp_path / "new", **options).vectors.tobytes()
    assert counted_documents(run) == counted_documents(tmp_path / "new")


@linux
@pytest.mark.slow
def test_projections_hold(tmp_path):
    corpus = write_corpus(tmp_path / "text.txt", 0, 400_000, 50_000)
    assert_projected(measured_steps(corpus, tmp_path, **VIEW))
