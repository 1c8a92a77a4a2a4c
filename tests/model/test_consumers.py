"""The exports that behave like the model, each in the program that it is for."""

import shutil
import subprocess

import numpy as np
import pyarrow.parquet
import pytest
import spacy
from gensim.models.fasttext import load_facebook_model
from model2vec import StaticModel

import rsv_stream
from rsv_stream import RsvError
from rsv_stream.model.vectors import WordVectors
from tests.conftest import skip_outside_ci
from tests.model.english import documents
from tests.model.runs import WORDS, random_vectors

KNOWN = [
    "paris",
    "Paris",
    "The",
    "NASA",
    "1984",
    "007",
    "3.14",
    "25,000",
    "café",
    "Café",
    "東京",
    "𐍈𐍈",
    "n't",
    "<num>",
]
UNSEEN = [
    "parisian",
    "Parisian",
    "cafés",
    "restarted",
    "kingdoms",
    "Unwalked",
    "東京都",
    "Ward",
    "Store",
    "Oar",
]


def cosines(first, second):
    first, second = np.asarray(first, float), np.asarray(second, float)
    return (first * second).sum(1) / np.linalg.norm(first, axis=1) / np.linalg.norm(second, axis=1)


def from_fasttext(path, words):
    if not shutil.which("fasttext"):
        skip_outside_ci("fastText is not installed")
    command = ["fasttext", "print-word-vectors", path]
    lines = subprocess.run(command, input="\n".join(words).encode(), capture_output=True, check=True).stdout
    return np.array([line.split()[1:] for line in lines.splitlines()], float)


def from_gensim(path, words):
    return load_facebook_model(str(path)).wv[words]


@pytest.mark.parametrize("read", [from_fasttext, from_gensim])
def test_fasttext_answers_as_the_model_does(english, tmp_path, read):
    english.export(tmp_path / "v.bin", "fasttext")
    known = KNOWN + english.words
    np.testing.assert_allclose(read(tmp_path / "v.bin", known), english[known], atol=1e-4)
    assert not any(word in english for word in UNSEEN)
    guessed = read(tmp_path / "v.bin", UNSEEN)
    assert cosines(guessed, english[UNSEEN]).min() > 0.9
    assert 0.3 < np.linalg.norm(guessed) / np.linalg.norm(english[UNSEEN]) < 3


@pytest.mark.parametrize("read", [from_fasttext, from_gensim])
def test_fasttext_without_ngrams(tmp_path, read):
    vectors = WordVectors(WORDS, random_vectors())
    vectors.export(tmp_path / "v.bin", "fasttext")
    words = ["king", "KING", "1984", "हिन्दी"]
    np.testing.assert_allclose(read(tmp_path / "v.bin", words), vectors[words], atol=1e-4)


def test_a_model_that_keeps_case_and_numbers_gets_no_other_spellings(tmp_path):
    vectors = WordVectors(WORDS, random_vectors(), lowercase=False, fold_numbers=False)
    vectors.export(tmp_path / "v.bin", "fasttext")
    assert load_facebook_model(str(tmp_path / "v.bin")).wv.index_to_key == WORDS
    vectors.export(tmp_path / "spacy", "spacy")
    assert [token.has_vector for token in spacy.load(tmp_path / "spacy")("king King 7")] == [1, 0, 0]


def test_spacy_has_vectors_for_capitals_and_numbers(english, tmp_path):
    for _ in range(2):  # the second replaces the first
        english.export(tmp_path / "nlp", "spacy")
    nlp = spacy.load(tmp_path / "nlp")
    doc = nlp("The KiNG didn't walk to Paris in 1984, 3.14 or 25,000.")
    assert [token.text for token in doc if not token.has_vector] == []
    np.testing.assert_array_equal([token.vector for token in doc], english[[token.text for token in doc]])
    assert not nlp("parisian")[0].has_vector
    nlp.to_disk(tmp_path / "saved again")
    assert all(token.has_vector for token in spacy.load(tmp_path / "saved again")("The KING in Paris"))
    keys, _, _ = nlp.vocab.vectors.most_similar(english[["paris", "<num>"]])
    assert [nlp.vocab.strings[key] for key in keys[:, 0]] == ["paris", "<num>"]


@pytest.mark.parametrize("half", [False, True])
def test_model2vec_encodes_as_the_model_does(english, tmp_path, half):
    english.export(tmp_path / "static", "model2vec", half=half)
    static = StaticModel.from_pretrained(tmp_path / "static")
    assert static.embedding_dtype == ("float16" if half else "float32")
    long = " ".join(documents(60))  # more tokens than model2vec reads by default
    texts = [*documents(20), long, "The KING didn’t walk to Paris in 1984, 3.14 or 25,000.", "Cafe\u0301", ""]
    np.testing.assert_allclose(static.encode(texts), english.encode(texts), atol=2e-3 if half else 1e-5)
    unseen, related, other = static.encode(["Kingdoms", "kingdom", "visiting"])
    assert unseen @ related > max(0.3, unseen @ other)


PROSE = [
    "Dr. Roe's anti-war e-mail of Oct. 1984 reached O'Brien at AT&T in the mid-1990s.",
    "No. 7 said no. J. Roe has a Ph.D. from the U.S., etc., and plan b. It cannot be.Then it was.",
    "They're gonna walk 10km at 5pm; didn't l'eau cost $2,500 (or 3.14) in 1990-1995?!",
    "Call 212-555-0123, write to jo@example.org or @jo, see http://example.org/a?b=1 or notes.txt ...",
    "``Non-anti-gay'' and well-known ‘words’ -- like snake_case, #tag and <unk> -- don’t split.",
]


@pytest.mark.parametrize("lowercase", [True, False])
def test_model2vec_splits_prose_as_the_corpus_was(tmp_path, lowercase):
    model = rsv_stream.train(
        iter(PROSE * 3), tmp_path / "run", dim=8, min_count=1, theta=0.5, lowercase=lowercase
    )
    model.export(tmp_path / "static", "model2vec")
    static = StaticModel.from_pretrained(tmp_path / "static")
    (tmp_path / "in.txt").write_text("\n".join(PROSE), "utf-8")
    sentences = rsv_stream.tokenize(tmp_path / "in.txt", lowercase=lowercase, fold_numbers=False)
    assert static.tokenizer.encode("\n".join(PROSE)).tokens == [word for each in sentences for word in each]
    np.testing.assert_allclose(static.encode(PROSE), model.encode(PROSE), atol=1e-5)


def test_model2vec_does_not_take_an_unusual_number_for_others(english, tmp_path):
    english.export(tmp_path / "static", "model2vec")
    static = StaticModel.from_pretrained(tmp_path / "static")
    without, *others = static.encode(["the king", "the king 19845", "the king 1,984.25", "the king 9/11"])
    np.testing.assert_allclose(others, [without] * 3, atol=1e-6)


def test_model2vec_splits_as_a_tokenised_corpus_was(tmp_path):
    sentences = [text.replace(" ,", ",").split() for text in documents(100)]
    model = rsv_stream.train(
        iter(sentences), tmp_path / "run", format="tokens", dim=8, min_count=1, theta=0.5, lowercase=False
    )
    model.export(tmp_path / "static", "model2vec")
    texts = [" ".join(sentence) for sentence in sentences[:9]]
    found = StaticModel.from_pretrained(tmp_path / "static").encode(texts)
    np.testing.assert_allclose(found, model.encode(texts), atol=1e-5)


def test_a_folder_with_a_users_file_inside_is_kept(english, tmp_path):
    english.export(tmp_path / "nlp", "spacy")
    (mine := tmp_path / "nlp" / "vocab" / "mine.txt").write_text("mine")
    with pytest.raises(RsvError, match="holds something else"):
        english.export(tmp_path / "nlp", "spacy")
    assert mine.read_text() == "mine"


def test_half_precision(rsv, run, tmp_path):
    expected = rsv_stream.load(run).vectors.astype(np.float16)
    for name in ("v.npz", "v.parquet"):
        assert rsv("export", run, tmp_path / name, "--half").status == 0
    with np.load(tmp_path / "v.npz") as archive:
        np.testing.assert_array_equal(archive["vectors"], expected, strict=True)
    column = pyarrow.parquet.read_table(tmp_path / "v.parquet")["vector"]
    np.testing.assert_array_equal(np.stack(column.to_numpy()), expected, strict=True)
    assert "word2vec has no half precision" in rsv("export", run, tmp_path / "v.txt", "--half").err


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_half_precision_refuses_what_it_cannot_hold(tmp_path, scale):
    with pytest.raises(RsvError, match="too large or too small"):
        WordVectors(WORDS, random_vectors() * scale).export(tmp_path / "v.npz", half=True)
    assert list(tmp_path.iterdir()) == []


def test_model2vec_joins_a_phrase_where_the_model_does(tmp_path):
    (tmp_path / "phrases").write_text("the king\n")
    model = rsv_stream.train(iter(documents(200)), tmp_path / "run", dim=8, phrases=tmp_path / "phrases")
    model.export(tmp_path / "static", "model2vec")
    texts = [f"The{space}king walked" for space in (" ", "  ", "\t", " \u00a0", "\n", "\r\n", "\n\n")]
    found = StaticModel.from_pretrained(tmp_path / "static").encode(texts)
    np.testing.assert_allclose(found, model.encode(texts), atol=1e-5)


@pytest.mark.parametrize(
    ("language", "text"),
    [("tr", "İstanbul İSTANBUL Işık IŞIK ışık SINIR SİNİR Sınır"), (None, "İstanbul Istanbul SINIR")],
)
def test_spacy_lowers_the_letter_i_as_the_model_does(tmp_path, language, text):
    vectors = WordVectors(["istanbul", "ışık", "sınır", "sinir"], random_vectors(4), language=language)
    vectors.export(tmp_path / "nlp", "spacy")
    found = [token.vector for token in spacy.load(tmp_path / "nlp")(text)]
    np.testing.assert_array_equal(found, vectors[text.split()])
