"""Every command that reads a corpus takes the same inputs, and gets the same text from them."""

import gzip
import json
import shutil
import zipfile
from functools import partial

import dask.bag
import numpy as np
import pandas as pd
import pytest

import rsv_stream

TEXTS = [f"The {animal} saw the old mill by the river." for animal in ("fox", "hen", "owl", "red fox")]
QUICK = {"preset": "paper", "dim": 2, "min_count": 1, "theta": 0.5, "workers": 1}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    run = tmp_path_factory.mktemp("run") / "run"
    rsv_stream.train(iter(["The hen saw a mill, and the owl saw an old river by it."]), run, **QUICK)
    return run


def corpus_of(kind, folder):
    """The corpus, and the settings that go with it."""
    frame = pd.DataFrame({"year": 1900, "body": TEXTS})
    (texts := folder / "texts").mkdir()
    for number, text in enumerate(TEXTS):
        (texts / f"{number}.txt").write_text(text)
    if kind == "folder with a table":
        (texts / "t.csv").write_text("file,party\n" + "".join(f"{number},Whig\n" for number in range(4)))
        return texts, {"metadata": texts / "t.csv"}
    if kind == "list of files":
        (folder / "list.txt").write_text("".join(f"{number}.txt\n" for number in range(4)))
        return None, {"files_from": folder / "list.txt", "base_url": texts, "contact": "ann@example.org"}
    if kind == "zip":
        with zipfile.ZipFile(folder / "texts.zip", "w") as archive:
            for path in sorted(texts.iterdir()):
                archive.write(path, path.name)
        return folder / "texts.zip", {}
    if kind == "csv.gz":
        (folder / "t.csv.gz").write_bytes(gzip.compress(frame.to_csv(index=False).encode()))
        return folder / "t.csv.gz", {"text_field": "body", "fields": "year"}
    if kind == "bad jsonl":
        (folder / "t.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in TEXTS) + "{\n")
        return folder / "t.jsonl", {"on_error": "skip"}
    if kind == "DataFrame":
        return frame, {"text_field": "body"}
    return dask.bag.from_sequence(TEXTS, npartitions=2) if kind == "bag" else iter(TEXTS), {}


def counts(model):
    return dict(zip(model.words, model.frequencies.tolist(), strict=True))


def train(run, folder, corpus, **settings):
    return counts(rsv_stream.train(corpus, folder / "run", **QUICK, **settings))


def update(run, folder, corpus, **settings):
    return counts(rsv_stream.update(shutil.copytree(run, folder / "run"), corpus, **settings))["mill"]


def tokenize(run, folder, corpus, **settings):
    return list(rsv_stream.tokenize(corpus, **settings))


def encode(run, folder, corpus, **settings):
    rsv_stream.encode(run, corpus, folder / "v.parquet", **settings)
    return np.stack(pd.read_parquet(folder / "v.parquet")["vector"]).tolist()


def embed(run, folder, corpus, **settings):
    return rsv_stream.load(run).embed("fox", corpus, **settings).tolist()


KINDS = ["folder with a table", "list of files", "zip", "csv.gz", "bad jsonl", "DataFrame", "bag", "iterator"]


@pytest.mark.parametrize(
    "command",
    [tokenize, encode, embed, *(pytest.param(each, marks=pytest.mark.slow) for each in (train, update))],
)
def test_every_kind_of_corpus_gives_what_its_strings_give(run, tmp_path_factory, command):
    folder = partial(tmp_path_factory.mktemp, "corpus")
    expected = command(run, folder(), TEXTS)
    for kind in KINDS:
        corpus, settings = corpus_of(kind, own := folder())
        assert command(run, own, corpus, **settings) == expected, kind


@pytest.mark.parametrize("command", ["train", "update", "tokenize", "encode", "embed", "tailor"])
def test_every_command_has_the_flags_that_name_a_corpus(rsv, command):
    for flag in ("--files-from", "--base-url", "--contact", "--metadata", "--encoding", "--on-error"):
        assert f"{flag}: expected one argument" in rsv(command, flag).err
