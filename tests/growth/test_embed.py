import json
import lzma

import numpy as np
import pytest

import rsv_stream
from rsv_stream import RsvError
from rsv_stream.limits import Limits
from rsv_stream.model.model import stored_model
from rsv_stream.settings import PRESETS
from rsv_stream.transformer import RsvVectorizer
from tests.growth.runs import train
from tests.synthetic import sentences

TEXT = sentences(0, 500, 600)


def renamed(word):
    return [["new" if token == word else token for token in line] for line in TEXT if word in line]


@pytest.mark.parametrize(
    "settings",
    [
        *({"preset": preset} for preset in PRESETS),
        {
            "context": "positional",
            "window": 3,
            "weighting": "tf-idf",
            "contexts": 200,
            "transform": "box-cox",
        },
        {"context": "window", "window": 4, "subsample": 0.003, "weighting": "soft-pmi", "unit_length": True},
    ],
    ids=lambda settings: next(iter(settings.values())),
)
def test_all_of_a_words_sentences_give_its_vector_even_after_slimming(first, settings):
    model = train(None, first, **settings)
    rsv_stream.slim(first)
    for word in (model.words[0], model.words[40], model.words[-1]):
        own = [line for line in TEXT if word in line]
        np.testing.assert_allclose(model.embed(word, own), model[word], atol=1e-4)


def test_a_sentence_may_run_across_segments(first):
    line = [token for sentence in TEXT for token in sentence]
    line *= 3_000_000 // len(" ".join(line))  # long enough for several batches
    model = rsv_stream.load(first)
    whole = model.embed(model.words[3], [line])
    cut = model.embed(model.words[3], [line], limits=Limits(segment_tokens=200))
    np.testing.assert_array_equal(cut, whole)


def test_syntactic_contexts_come_from_a_treebank(data, tmp_path, rsv):
    treebank = data / "eval/ud/fr_sequoia-ud-dev.conllu.xz"
    model = train(treebank, tmp_path / "run", context="tree", window=2)
    answer = json.loads(rsv("embed", tmp_path / "run", "Est", treebank, "--json").out)
    np.testing.assert_allclose(answer["vector"], model["est"], atol=1e-4)
    assert answer["occurrences"] == model.frequencies[model.index("est")]
    with pytest.raises(RsvError, match="CoNLL-U"):
        model.embed("est", ["Il est là."])


def test_a_new_word_in_a_known_words_place_gets_its_vector(first):
    model = rsv_stream.load(first)
    word = model.words[15]
    assert model.similarity(model.embed("NEW", map(" ".join, renamed(word))), word) > 0.99


def test_five_sentences_of_real_text_point_the_right_way(data, tmp_path):
    with lzma.open(data / "corpus/enwiki-00.txt.xz", "rt", encoding="utf-8") as file:
        model, unseen = train(iter([file.read(3_000_000)]), tmp_path / "run", dim=30), file.read(2_000_000)
    words = ["city", "government", "language", "important", "became", "found", "music", "large"]
    shown = {word: [line for line in unseen.split(". ") if f" {word} " in line][:5] for word in words}
    vectors = {
        word: model.embed("zzq", [line.replace(f" {word} ", " zzq ") for line in shown[word]])
        for word in words
    }
    assert np.mean([model.similarity(vector, word) for word, vector in vectors.items()]) > 0.3


def test_a_new_word_counts_as_seen_thirty_times_and_a_known_one_as_often_as_it_was(first):
    model = rsv_stream.load(first)
    row = int(np.flatnonzero(model.frequencies < 20)[0])
    word, offset = model.words[row], stored_model(model).read("offset")
    known, new = (model.embed(each, [[*model.words[:2], each, model.words[2]]]) for each in (word, "new"))
    assert np.abs(known + offset).max() > 0.01
    np.testing.assert_allclose(new + offset, 30 / model.frequencies[row] * (known + offset), atol=1e-5)


def test_the_command_takes_sentences_and_files(first, texts, rsv):
    model = rsv_stream.load(first)
    word = model.words[15]
    assert rsv("embed", first, word, texts[0]).out.splitlines()[1].split() == [word, "1.000"]
    lines = [" ".join(line) for line in renamed(word) if len(line) > 1][:3]
    name, *values = rsv("embed", first, "new", *lines, "--vector").out.split()
    assert name == "new" and np.array_equal(np.float32(values), model.embed("new", lines))
    assert "does not exist" in rsv("embed", first, "new", "typo.txt").err


def test_a_recorded_tokeniser_is_never_imported_unasked(texts, tmp_path):
    model = train(texts[0], tmp_path / "run", tokenizer="shlex:split")
    with pytest.raises(RsvError, match="give --tokenizer shlex:split"):
        model.embed("new", "wa new")
    named = model.embed("new", "wa 'new'", tokenizer="shlex:split")
    np.testing.assert_array_equal(named, model.embed("new", [["wa", "new"]]))


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        (["wa wb"], {}, "does not occur"),
        ([], {}, "does not occur"),
        (["unheard new"], {}, "no context that the model uses"),
        (None, {}, "sentences are"),
        (["wa new"], {"lowercase": False}, "--lowercase"),
    ],
)
def test_refusals(both, text, settings, message):
    with pytest.raises(RsvError, match=message):
        both.embed("new", text, **settings)


def test_text_is_split_as_a_tokenised_corpus_was(texts, tmp_path):
    (text := tmp_path / "tokens.txt").write_text(texts[0].read_text() + "wa end. wb\n" * 5)
    model = train(text, tmp_path / "run", format="tokens")
    for shown in (text, ["wa end. wb"] * 5):
        np.testing.assert_allclose(model.embed("end.", shown), model["end."], atol=1e-4)
    with pytest.raises(RsvError, match="does not occur"):
        model.embed("end.", text, format="text")
    features = RsvVectorizer(tmp_path / "run", pooling="mean").fit_transform(["end."])
    np.testing.assert_allclose(features[0], model["end."], atol=1e-6)
