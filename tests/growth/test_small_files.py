"""Small files are encoded as one stream, and updates join them. Neither may change what a run holds."""

import dataclasses
import random

import numpy as np
import pytest

import rsv_stream
from rsv_stream.run import state
from rsv_stream.stages.segments import is_joined
from rsv_stream.store.corpus import read_documents
from rsv_stream.store.parts import unpack
from rsv_stream.store.run import Run
from tests.conftest import SMALL_TASKS

pytestmark = pytest.mark.slow

WORDS = [a + b for a in "bcdfgh" for b in ("at", "en", "il", "ow", "us")]
SETTINGS = {"preset": "paper", "dim": 4, "min_count": 1, "quiet": True}
TREE = "# newdoc id = {0}\n1\t{0}\t_\t_\t_\t_\t2\tdep\t_\t_\n2\t{1}\t_\t_\t_\t_\t0\troot\t_\t_\n"


def files(folder, count, seed):
    """Of several formats, with blank lines at either end or no last line end, and some without text."""
    chance = random.Random(seed)
    folder.mkdir()
    for number in range(count):
        first, second = (" ".join(chance.choices(WORDS, k=chance.randint(9, 30))) for _ in range(2))
        kinds = [
            f"{first}. And {second}",
            f"\n\n{first}\n\n{second}\n\n",
            f'{{"text": ""}}\n{{"text": "{first}"}}',
        ]
        kinds += [
            f"id,text\n1,{first}\n2,\n3,{second}\n",
            TREE.format(f"w{'x' * number}{'y' * seed}", "at"),
            " \n",
        ]
        (folder / f"{number:03}").write_text(chance.choices(kinds, [5, 5, 3, 3, 1, 1])[0])
    return folder


def held(run):
    """Each source's summary, and its documents as lists of words with their fields."""
    opened, documents = Run.open(run), []
    corpus = state.stored_text(opened)
    for text in corpus.texts:
        for segment in text.segments:
            found, types = read_documents(opened, text, segment), unpack(opened.read(f"{segment.key}/types"))
            before, *parts = np.split(opened.read(f"{segment.key}/tokens"), found.starts)
            if before.any():
                documents[-1][1].extend(types[token] for token in before if token)
            words = ([types[token] for token in part if token] for part in parts)
            documents += zip(found.sources, words, found.fields, strict=True)
    summaries = {source.name: dataclasses.replace(source, stamp=None) for source in corpus.sources}
    return summaries, sorted(documents, key=lambda document: document[0])


@pytest.mark.parametrize("segment_tokens", [300, 10**6])
def test_files_that_share_a_task_are_stored_as_they_are_alone(tmp_path, segment_tokens):
    folder = files(tmp_path / "text", 70, 0)
    limits = dataclasses.replace(SMALL_TASKS, segment_tokens=segment_tokens)
    rsv_stream.train(folder, tmp_path / "shared", limits=limits, **SETTINGS)
    rsv_stream.train(folder, tmp_path / "alone", shard_size=400, **SETTINGS)
    assert len(state.stored_text(Run.open(tmp_path / "shared")).texts) < 5
    assert len(state.stored_text(Run.open(tmp_path / "alone")).texts) == 70
    assert held(tmp_path / "shared") == held(tmp_path / "alone")


@pytest.fixture
def grown(tmp_path):
    folders = [files(tmp_path / f"day-{day}", 10, day) for day in range(1, 4)]
    rsv_stream.train(folders[0], tmp_path / "run", **SETTINGS)
    for folder in folders[1:]:
        rsv_stream.update(tmp_path / "run", folder, quiet=True)
    return tmp_path / "run", folders


def assert_as_trained_at_once(run, folders):
    model = rsv_stream.train(folders, run.with_name("once"), **SETTINGS)
    assert np.array_equal(rsv_stream.load(run).vectors, model.vectors)
    assert held(run)[1] == held(run.with_name("once"))[1]


def test_updates_leave_few_texts(grown):
    run, _ = grown
    assert len([part for part in Run.open(run).parts() if part.startswith("text-")]) <= 3
    assert_as_trained_at_once(*grown)


def test_one_file_of_a_joined_text_is_replaced_by_itself(grown):
    run, folders = grown
    changed = max(folders[1].iterdir(), key=lambda path: path.stat().st_size)
    changed.write_text("quite other words now\n")
    rsv_stream.update(run, changed, overwrite=True, quiet=True)
    assert_as_trained_at_once(run, folders)


def test_a_damaged_joined_text_is_read_again(grown, capfd):
    run, folders = grown
    joined = next(filter(is_joined, state.stored_text(Run.open(run)).texts))
    chunk = next(
        path for path in (run / joined.segments[0].key / "tokens").rglob("*") if path.name.endswith("0")
    )
    chunk.write_bytes(b"damage")
    rsv_stream.update(run, [*folders, files(run.with_name("more"), 1, 9)], quiet=True)
    assert "read again" in capfd.readouterr().err
    assert_as_trained_at_once(run, [*folders, run.with_name("more")])
