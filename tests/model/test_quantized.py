import json
import pickle
import shutil
import tracemalloc

import numpy as np
import pyarrow.parquet
import pytest

import rsv_stream
from rsv_stream import RsvError
from tests.model.english import documents
from tests.model.runs import random_vectors, write_run


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != ".lock"}


@pytest.fixture(scope="module")
def small(english_run, tmp_path_factory):
    rsv_stream.slim(english_run, quantize=True, output=(run := tmp_path_factory.mktemp("small") / "run"))
    return run


def test_it_answers_as_the_whole_model(english, small):
    model = pickle.loads(pickle.dumps(rsv_stream.load(small)))
    words, texts = ["Paris", "1984", "kingdoms", "xq"], [*documents(20), "Unwalked kingdoms, 15.68", "xq", ""]
    assert model.words == english.words and (model.frequencies == english.frequencies).all()
    np.testing.assert_allclose(model.lookup(words), english.lookup(words), atol=3e-3)
    np.testing.assert_allclose(model.encode(texts), english.encode(texts), atol=0.02)
    for among in (None, 7):
        found, expected = (
            each.most_similar("king", topn=None, restrict_vocab=among) for each in (model, english)
        )
        np.testing.assert_allclose(found, expected, atol=0.01)
    np.testing.assert_array_equal(model[model.words], model.vectors)


@pytest.mark.slow
def test_it_is_never_expanded_whole(small, tmp_path):
    vectors = random_vectors(20_000, 400)
    write_run(tmp_path, [f"w{row}" for row in range(len(vectors))], vectors)
    rsv_stream.slim(tmp_path, quantize=True)
    assert sum(map(len, files(tmp_path).values())) < 0.27 * vectors.nbytes
    rsv_stream.load(small).encode("loads the kernels")
    tracemalloc.start()
    model = rsv_stream.load(tmp_path)
    model.most_similar("w1"), model[model.words[::100]], model.encode("w1 w19999 unseen")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.7 * vectors.nbytes


def test_in_place_with_phrases(rsv, tmp_path):
    (phrases := tmp_path / "phrases.txt").write_text("the king\n")
    run, text = tmp_path / "run", "The king walked"
    whole = rsv_stream.train(iter(documents(200)), run, dim=8, phrases=phrases, quiet=True)
    expected = whole.encode(text)
    for _ in range(2):
        assert rsv("slim", run, "--quantize").status == 0
    assert rsv_stream.load(run).encode(text) @ expected > 0.999
    assert rsv("phrases", run).out.startswith("the_king\t")
    assert not any(str(tmp_path).encode() in content for content in files(run).values())
    with pytest.raises(RsvError, match="quantized after this model was opened"):
        whole.explain("walked")


def test_commands_that_still_work(rsv, small, tmp_path):
    (text := tmp_path / "text.txt").write_text("\n".join(documents(200)), "utf-8")
    model = rsv_stream.load(small)
    assert rsv("encode", small, text, "-o", tmp_path / "v.parquet").status == 0
    vectors = np.stack(pyarrow.parquet.read_table(tmp_path / "v.parquet")["vector"].to_numpy())
    np.testing.assert_allclose(vectors, model.encode(documents(200)), atol=1e-5)
    for to in ("word2vec", "fasttext", "model2vec"):
        assert rsv("export", small, tmp_path / to, "--to", to).status == 0
    assert json.loads(rsv("info", small, "--json").out)["dim"] == model.dim
    assert rsv_stream.train(text, tmp_path / "next", start_from=small, quiet=True).dim == model.dim


@pytest.mark.parametrize(
    "line",
    [
        "explain RUN king",
        "embed RUN king text.txt",
        "examples RUN king",
        "neighbors RUN king --intervals",
        "export RUN counts --to counts",
        "report RUN -o page.html",
        "update RUN text.txt",
        "train text.txt -o RUN",
        "train -o RUN --verify",
        "merge RUN -o merged",
    ],
)
def test_what_is_no_longer_possible_says_why(rsv, small, tmp_path, monkeypatch, line):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.txt").write_text("The king walked.")
    before = files(small)
    result = rsv(*(small if word == "RUN" else word for word in line.split()))
    assert result.status == 2 and ("quantized" in result.err or "rsv slim" in result.err), result.err
    assert files(small) == before


@pytest.mark.parametrize("flags", [[], ["--quantize"]])
def test_a_copy_leaves_the_run_and_replaces_no_other(rsv, english_run, run, flags):
    before, other = files(english_run), files(run)
    assert "--overwrite" in rsv("slim", english_run, "-o", run, *flags).err
    assert files(run) == other
    assert rsv("slim", english_run, "-o", run, "--overwrite", *flags).status == 0
    assert files(english_run) == before
    copy = rsv_stream.load(run)
    np.testing.assert_allclose(copy.vectors, rsv_stream.load(english_run).vectors, atol=3e-3 * len(flags))
    assert flags or copy.embed("tsar", "The tsar walked to Paris.").any()


def test_a_damaged_run_is_not_quantized(english_run, tmp_path):
    run = shutil.copytree(english_run, tmp_path / "run")
    next(run.glob("model-*/ngram_vectors/c.*")).unlink()
    before = files(run)
    with pytest.raises(RsvError, match="nothing is removed"):
        rsv_stream.slim(run, quantize=True)
    assert files(run) == before
