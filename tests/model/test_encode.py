import io
import json
import pickle
import shutil
import subprocess
import sys

import fsspec
import numpy as np
import pandas as pd
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st
from model2vec import StaticModel

import rsv_stream
from rsv_stream import RsvError
from rsv_stream.limits import Limits
from rsv_stream.method import ngrams, text_vectors
from rsv_stream.store.parts import pack
from rsv_stream.transformer import RsvVectorizer
from tests.model.english import documents
from tests.model.runs import write_run

TEXTS = ["The king didn't walk to Paris.", "", "Parisians restarted in 1984, or 25 ...", " ", "zzz 東京"]


def signature(word, dim):
    row = np.zeros((1, dim), np.float32)
    text_vectors.add_signatures(text_vectors.letters_of(pack([word])), np.ones(1), row)
    return row[0]


def oracle(model, tokens):
    shares = model.frequencies / model.frequencies.sum()
    weights = text_vectors.HALF_WEIGHT_SHARE / (text_vectors.HALF_WEIGHT_SHARE + shares)
    weights /= weights.max()
    units = model.vectors / np.linalg.norm(model.vectors, axis=1, keepdims=True)
    moments = np.average(units[:, :, None] * units[:, None, :], 0, (shares * weights) ** 1.5)
    variances, axes = np.linalg.eigh(moments + 0.01 * np.eye(model.dim) / model.dim)
    total = np.zeros(model.dim)
    for token in tokens:
        if token.isdigit():
            total += text_vectors.NUMBER_SIGNATURE * signature(token, model.dim)
            continue
        term = text_vectors.SIGNATURE * signature(token, model.dim)
        if token != "zzz":  # which shares no n-gram with any word
            direction = model[token] / np.linalg.norm(model[token])
            term = term + direction @ axes / np.sqrt(model.dim * variances) @ axes.T
        total += term * (weights[model.index(token)] if token in model else 1)
    return total / np.linalg.norm(total)


def table(path):
    columns = pyarrow.parquet.read_table(path).to_pydict()
    return np.array(columns.pop("vector"), np.float32), columns


def test_encode_equals_the_dense_formula(english):
    tokens = ["the", "king", "king", "parisian", "zzz", "1984"]
    found = english.encode(["The KING king Parisian: «zzz» 1984.", tokens])
    np.testing.assert_allclose(found, [oracle(english, tokens)] * 2, atol=2e-5)


def test_signatures_are_unit_vectors_that_hardly_correlate():
    rows = np.array([signature(f"{number}", 200) for number in range(300)])
    cosines = rows @ rows.T
    np.testing.assert_allclose(cosines.diagonal(), 1, rtol=1e-5)
    assert cosines[np.triu_indices(300, 1)].std() == pytest.approx(200**-0.5, rel=0.05)


@given(st.lists(st.text("abé東𐍈", max_size=6) | st.text("ab", min_size=45, max_size=52), max_size=8))
def test_the_compiled_ngrams_are_those_of_training(words):
    known = ngrams.commonest(words, 40)
    letters, index = text_vectors.letters_of(pack(words)), text_vectors.ngram_index(known)
    places, edges = text_vectors.known_ngrams(letters, known, index)
    bags = ngrams.bags(words, known)
    assert (places.tolist(), edges.tolist()) == (bags.indices.tolist(), bags.indptr.tolist())


def test_a_text_is_nearest_to_its_topic(english):
    vectors = english.encode(documents(60, seed=1))
    topics = np.array([english.encode(" ".join(documents(40, seed=2)[first::2])) for first in range(2)])
    assert ((vectors @ topics.T).argmax(axis=1) == np.arange(60) % 2).mean() > 0.9


@pytest.mark.parametrize("texts", [TEXTS, [], [""], ["", [], "", ["king"], "", []], [[], "king"]])
def test_each_text_has_the_row_it_has_alone(english, texts):
    found = english.encode(iter(texts))
    assert found.shape == (len(texts), english.dim) and found.dtype == np.float32
    for row, text in zip(found, texts, strict=True):
        np.testing.assert_allclose(row, english.encode([text])[0], atol=1e-6)
        assert np.linalg.norm(row) == pytest.approx(1 if "".join(text).strip() else 0, abs=1e-6)


def test_one_string_gives_one_vector(english):
    np.testing.assert_array_equal(english.encode("the king"), english.encode(pd.Series(["the king"]))[0])


def test_what_is_not_text_is_refused(english):
    for texts, message in [
        ([None], "text 1 "),
        ([{"text": "king"}], "text 1 "),
        (pd.DataFrame(), "one column"),
    ]:
        with pytest.raises(RsvError, match=message):
            english.encode(texts)


def test_a_tokeniser_is_imported_only_when_named(tmp_path):
    write_run(tmp_path, list("abc"), np.eye(3, dtype=np.float32), tokenizer="builtins:list")
    model = rsv_stream.load(tmp_path)
    with pytest.raises(RsvError, match="builtins:list"):
        model.encode(["abb"])
    np.testing.assert_array_equal(
        model.encode(["abb"], tokenizer="builtins:list"), model.encode([list("abb")])
    )


@pytest.mark.slow
def test_phrases_are_joined_everywhere(tmp_path):
    (listed := tmp_path / "phrases.txt").write_text("the king\n")
    model = rsv_stream.train(
        iter(documents()), tmp_path / "run", phrases=listed, dim=8, min_count=2, theta=0.5
    )
    texts = ["Crown The King", "crown king the"]
    expected = model.encode([["crown", "the_king"], ["crown", "king", "the"]])
    assert expected[0] @ expected[1] < 0.99
    np.testing.assert_allclose(model.encode(texts), expected, atol=1e-6)
    weighted = RsvVectorizer(tmp_path / "run", pooling="weighted").fit_transform(texts)
    np.testing.assert_allclose(weighted, expected, atol=1e-6)
    means = RsvVectorizer(tmp_path / "run", pooling="mean").fit_transform(texts)
    np.testing.assert_allclose(means[0], model[["crown", "the_king"]].mean(axis=0), atol=1e-6)
    (tmp_path / "in.txt").write_text("\n".join(texts))
    rsv_stream.encode(tmp_path / "run", tmp_path / "in.txt", tmp_path / "v.parquet")
    np.testing.assert_allclose(table(tmp_path / "v.parquet")[0], expected, atol=1e-6)
    model.export(tmp_path / "static", "model2vec")
    np.testing.assert_allclose(
        StaticModel.from_pretrained(tmp_path / "static").encode(texts), expected, atol=1e-6
    )


def test_the_vectoriser_gives_the_same_without_its_run(english, english_run, tmp_path):
    shutil.copytree(english_run, tmp_path / "run")
    pickled = pickle.dumps(RsvVectorizer(tmp_path / "run", pooling="weighted").fit())
    shutil.rmtree(tmp_path / "run")
    np.testing.assert_array_equal(pickle.loads(pickled).transform(TEXTS), english.encode(TEXTS))


@pytest.mark.parametrize("name", ["in.jsonl", "in.csv", "in.parquet"])
def test_the_command_keeps_ids_and_fields(rsv, english, english_run, tmp_path, name):
    ids = [f"00{number}" for number in range(len(TEXTS))]
    frame = pd.DataFrame({"year": ["1901"] * len(TEXTS), "text": TEXTS, "id": ids, "other": 1})
    frame.to_json(tmp_path / "in.jsonl", orient="records", lines=True)
    frame.to_csv(tmp_path / "in.csv", index=False)
    frame.to_parquet(tmp_path / "in.parquet")
    result = rsv(
        "encode", english_run, tmp_path / name, "-o", tmp_path / "out" / "v.parquet", "--fields", "year"
    )
    assert result.status == 0 and "5 documents" in result.err and "warning" not in result.err
    vectors, columns = table(tmp_path / "out" / "v.parquet")
    assert columns == {"id": ids, "file": [name] * 5, "year": ["1901"] * 5}
    np.testing.assert_allclose(vectors, english.encode(TEXTS), atol=1e-6)
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["v.parquet"]


def test_a_column_holds_what_any_document_has(english_run, tmp_path):
    rows = [{"a": 1, "b": 1, "c": [1], "d": True}, {"a": 2.5, "b": "x", "e": 2**63}, {"a": None}]
    (tmp_path / "in.jsonl").write_text("".join(json.dumps({"text": "king", **row}) + "\n" for row in rows))
    rsv_stream.encode(
        english_run, tmp_path / "in.jsonl", tmp_path / "v.parquet", fields="a,b,c,d,e", half=True
    )
    _, columns = table(tmp_path / "v.parquet")
    del columns["file"]
    assert columns == {
        "id": [0, 1, 2],
        "a": [1, 2.5, None],
        "b": ["1", "x", None],
        "c": ["[1]", None, None],
        "d": [True, None, None],
        "e": [None, str(2**63), None],
    }
    assert pyarrow.parquet.read_schema(tmp_path / "v.parquet").field("vector").type.value_type == "float16"


@pytest.mark.parametrize("document", ["line", "paragraph", "file"])
def test_vectors_do_not_depend_on_how_the_corpus_is_cut(english, english_run, tmp_path, document):
    lines = documents(240)
    paragraphs = ["\n".join(lines[start : start + 20]) for start in range(0, 240, 20)]
    files = [
        "\n\n".join(part) for part in (paragraphs[:1], paragraphs[1:2], paragraphs[2:11], paragraphs[11:])
    ]
    (tmp_path / "in").mkdir()
    for number, text in enumerate(files):
        (tmp_path / "in" / f"{number}.txt").write_text(text, "utf-8")
    expected = english.encode({"line": lines, "paragraph": paragraphs, "file": files}[document])
    for cut in ({}, {"shard_size": 1500, "workers": 2, "limits": Limits(segment_tokens=100)}):
        count = rsv_stream.encode(
            english_run, tmp_path / "in", tmp_path / "v.parquet", document=document, **cut
        )
        vectors, columns = table(tmp_path / "v.parquet")
        assert columns["id"] == list(range(count)) and columns["file"] == sorted(columns["file"])
        np.testing.assert_allclose(vectors, expected, atol=1e-5)


@pytest.mark.slow
def test_processes_give_the_same_file(english_run, tmp_path):
    (tmp_path / "in.txt").write_text("\n".join(documents(200)), "utf-8")
    for scheduler in ("threads", "processes"):
        target = tmp_path / f"{scheduler}.parquet"
        rsv_stream.encode(english_run, tmp_path / "in.txt", target, scheduler=scheduler, shard_size=9000)
    assert (tmp_path / "threads.parquet").read_bytes() == (tmp_path / "processes.parquet").read_bytes()
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.slow
def test_a_pipe_and_a_url(english, english_run, tmp_path):
    command = [sys.executable, "-m", "rsv_stream", "encode", english_run, "-", "-o", "-"]
    piped = subprocess.run(command, input=b"the king\n\nParis\n", capture_output=True, check=True).stdout
    (tmp_path / "in.txt").write_text("the king\nParis")
    rsv_stream.encode(english_run, tmp_path / "in.txt", "memory://encoded/v.parquet")
    memory = fsspec.filesystem("memory")
    stored = memory.cat("/encoded", recursive=True, on_error="omit")
    memory.rm("/encoded", recursive=True)
    assert list(stored) == ["/encoded/v.parquet"]
    for content in (piped, *stored.values()):
        np.testing.assert_allclose(
            table(io.BytesIO(content))[0], english.encode(["the king", "Paris"]), atol=1e-6
        )


def test_a_failure_leaves_the_earlier_file_and_no_scratch(rsv, english_run, tmp_path):
    (corpus := tmp_path / "in.jsonl").write_text('{"text": "king", "vector": 1}\n{"text": "queen"\n')
    (target := tmp_path / "v.parquet").write_text("earlier")
    for flags, message in [
        (["-o", target], "line 2"),
        (["-o", target, "--on-error", "skip", "--fields", "vector"], "`vector` is for the result"),
        (["-o", target, "--memory", "10MB"], "--memory"),
        (["-o", tmp_path / "v.csv"], "writes Parquet"),
    ]:
        result = rsv("encode", english_run, corpus, *flags, "--overwrite")
        assert result.status == 2 and message in result.err
        assert sorted(tmp_path.iterdir()) == [corpus, target] and target.read_text() == "earlier"
    result = rsv("encode", english_run, corpus, "-o", target, "--on-error", "skip", "--overwrite")
    assert "skipped 1 bad" in result.err


def test_neither_the_corpus_nor_another_file_is_replaced(english_run, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("corpus", "other"):
        pd.DataFrame({"text": ["the king"]}).to_parquet(tmp_path / f"{name}.parquet")
    for name in ("corpus", "other"):
        with pytest.raises(RsvError, match="--overwrite"):
            rsv_stream.encode(english_run, "~/corpus.parquet", f"~/{name}.parquet")
        assert pd.read_parquet(tmp_path / f"{name}.parquet")["text"].tolist() == ["the king"]
    rsv_stream.encode(english_run, "~/corpus.parquet", "~/other.parquet", overwrite=True)
    assert "vector" in pd.read_parquet(tmp_path / "other.parquet")


def test_files_are_named_without_local_folders(english_run, tmp_path):
    for name in ("pos/1.txt", "neg/1.txt"):
        (tmp_path / "in" / name).parent.mkdir(parents=True)
        (tmp_path / "in" / name).write_text("the king")
    shutil.make_archive(tmp_path / "in" / "more", "zip", tmp_path / "in" / "pos")
    rsv_stream.encode(english_run, tmp_path / "in", tmp_path / "v.parquet")
    assert table(tmp_path / "v.parquet")[1]["file"] == ["more.zip/1.txt", "neg/1.txt", "pos/1.txt"]


@pytest.mark.parametrize(
    ("name", "ids", "expected"),
    [
        ("in.jsonl", [2**64 + 1, 2**64 + 2, -(2**70)], [str(2**64 + 1), str(2**64 + 2), str(-(2**70))]),
        ("in.json", [2**64 + 1, 2**64 + 2, None], [str(2**64 + 1), str(2**64 + 2), None]),
        ("in.jsonl", [2**60 + 1, 2**60 + 2, 2.0], [2**60 + 1, 2**60 + 2, 2]),
        ("in.jsonl", [2**60 + 1, 2.5], [str(2**60 + 1), "2.5"]),
        ("in.parquet", [b"\x01", b"\xff\x00", b"doc-1"], ["0x01", "0xff00", "doc-1"]),
        (None, [2**64 + 1, 2**64 + 2, None], [str(2**64 + 1), str(2**64 + 2), None]),
    ],
)
def test_ids_stay_exact(english_run, tmp_path, name, ids, expected):
    corpus = rows = [{"id": each, "text": "the king"} for each in ids]
    if name == "in.parquet":
        pd.DataFrame(rows).to_parquet(corpus := tmp_path / name)
    elif name:
        content = json.dumps(rows) if name == "in.json" else "\n".join(map(json.dumps, rows))
        (corpus := tmp_path / name).write_text(content)
    rsv_stream.encode(english_run, corpus, tmp_path / "v.parquet")
    assert table(tmp_path / "v.parquet")[1]["id"] == expected
