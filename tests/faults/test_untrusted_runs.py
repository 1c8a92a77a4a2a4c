"""A run may come from a stranger. Nothing in it is executed, and it leads to no file outside it."""

import json
import pickle
import shutil
import sys
from pathlib import Path

import pytest

import rsv_stream
from rsv_stream import RsvError
from rsv_stream.api.train import update
from rsv_stream.store.run import Run
from tests.faults.jobs import contents, files, train
from tests.synthetic import write_corpus


def edit(run, kind, change):
    """Change a part's record, with a valid checksum."""
    opened = Run(run)
    part = opened.root()[kind]
    record = opened.need(part)
    change(record)
    opened.write(part, record)


@pytest.fixture
def planted(tmp_path, monkeypatch):
    """The name of a module that could be imported, and must not be."""
    (tmp_path / "planted.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    yield "planted"
    assert "planted" not in sys.modules


def test_a_run_is_json_and_numbers_and_opens_without_pickle(run, monkeypatch):
    for name in files(run):
        if name.endswith("zarr.json"):
            assert json.loads((run / name).read_text()).get("data_type", "int")[:3] in ("int", "uin", "flo")
        else:
            assert name == ".lock" or Path(name).name.startswith("c.")
    for name in ("load", "loads", "Unpickler"):
        monkeypatch.delattr(pickle, name)
    assert rsv_stream.load(run).most_similar("wa")


def test_an_array_cannot_name_another_codec(run):
    path = next(run.glob("model-*/vectors/zarr.json"))
    metadata = json.loads(path.read_text()) | {"attributes": {}}
    metadata["codecs"].append({"name": "numcodecs.zlib", "configuration": {}})
    path.write_text(json.dumps(metadata))
    with pytest.raises(RsvError, match=r"vectors/zarr\.json is damaged"):
        rsv_stream.load(run).most_similar("wa")


def test_recorded_settings_choose_no_code_no_file_and_no_scheduler(run, tmp_path, planted):
    foreign = {"scheduler": "processes", "memory": 1, "format": f"{planted}:Reader"}
    recorded = {**foreign, "vocabulary": str(tmp_path / "absent")}
    edit(run, "model", lambda record: record["settings"].update(recorded))
    edit(run, "corpus", lambda record: record["settings"].update(recorded))
    update(run, write_corpus(tmp_path / "more.txt", 1, 100), quiet=True)
    assert train(None, run, dim=4).dim == 4


def test_a_recorded_tokeniser_and_reader_are_not_imported_to_mend_text(run, planted):
    def plant(record):
        record["settings"]["tokenizer"] = f"{planted}:split"
        record["texts"][0]["settings"]["format"] = f"{planted}:Reader"

    edit(run, "corpus", plant)
    assert train(None, run, dim=4).dim == 4
    next(run.glob("text-*/*/*/tokens/c.0")).unlink()
    with pytest.raises(RsvError, match="give `rsv train` the run's corpus"):
        train(None, run, verify=True)


def test_recorded_files_are_read_again_only_when_the_command_names_them(finished, run):
    next(run.glob("text-*/*/*/tokens/c.0")).unlink()
    with pytest.raises(RsvError, match=f"It held text of {finished.corpus}"):
        train(None, run, verify=True)
    train(finished.corpus, run, verify=True)
    assert contents(run) == finished.model


@pytest.mark.parametrize("way_out", ["../outside", "{outside}", "model-0/../../outside"])
def test_names_of_parts_cannot_lead_out_of_the_run(run, tmp_path, way_out):
    outside = shutil.copytree(next(run.glob("model-*")), tmp_path / "outside")
    before, key = files(outside), way_out.format(outside=outside)
    edit(run, "corpus", lambda record: record["texts"][0]["segments"][0].update(key=key))
    Run(run).publish(model=key)
    for action in (rsv_stream.load, rsv_stream.slim, lambda run: train(None, run, verify=True)):
        with pytest.raises(RsvError, match="no place in a run"):
            action(run)
    assert files(outside) == before


def test_links_are_read_but_nothing_is_changed_through_them(finished, run, tmp_path):
    part = next(run.glob("model-*"))
    outside = part.rename(tmp_path / "outside")
    part.symlink_to(outside)
    (run / ".lock").unlink(missing_ok=True)
    (run / ".lock").symlink_to(outside / "zarr.json")
    before = {name: (outside / name).read_bytes() for name in files(outside)}
    assert contents(run) == finished.model
    with pytest.raises(RsvError, match="is a link"):
        train(None, run)
    assert {name: (outside / name).read_bytes() for name in files(outside)} == before
