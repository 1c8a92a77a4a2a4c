import json
import math
from collections import Counter
from itertools import combinations_with_replacement, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rsv_stream
from rsv_stream import RsvError
from rsv_stream.corpus.batches import Documents, Segment
from rsv_stream.model.phrases import join_phrases
from rsv_stream.store.parts import pack, unpack
from rsv_stream.store.phrases import PhraseList
from tests.conftest import SMALL_TASKS
from tests.growth.runs import QUICK, assert_same, train
from tests.views.texts import TERMS, assert_same_model, counted_sentences, with_terms, write

CONNECTORS = {"of", "the", "all", "it", "is", "we"}  # the English ones that this text has


def expected_scores(text, threshold):
    grams = Counter(
        tuple(each[at : at + size])
        for each in text
        for size in range(1, 5)
        for at in range(len(each) - size + 1)
    )
    total, scores = sum(map(len, text)), {}
    units = {gram for gram in grams if len(gram) == 1 and gram[0].isalnum() and gram[0] not in CONNECTORS}
    for _ in range(2):
        for gram in (gram for gram, count in grams.items() if count >= 5):
            for cut, rest in combinations_with_replacement(range(1, len(gram)), 2):
                if {gram[:cut], gram[rest:]} <= units and set(gram[cut:rest]) <= CONNECTORS:
                    ratio = grams[gram] * total / grams[gram[:cut]] / grams[gram[rest:]]
                    if (score := math.log(ratio) / math.log(total / grams[gram])) > threshold:
                        scores[gram] = max(score, scores.get(gram, 0))
        units |= scores.keys()
    return scores


def joined(sentence, phrases):
    words, at = [], 0
    while at < len(sentence):
        size = max((len(each) for each in phrases if tuple(sentence[at : at + len(each)]) == each), default=1)
        words.append("_".join(sentence[at : at + size]))
        at += size
    return words


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write(tmp_path_factory.mktemp("phrases") / "text.txt", with_terms(0))


@pytest.mark.parametrize(
    ("threshold", "cut"), [(0.5, {}), (0.25, {"shard_size": 1999, "limits": SMALL_TASKS, "workers": 3})]
)
def test_found_phrases_have_the_scores_of_the_counts_and_are_joined(tmp_path, corpus, threshold, cut):
    text = with_terms(0)
    scores = expected_scores(text, threshold)
    model = train(corpus, tmp_path / "run", phrases="auto", phrase_threshold=threshold, **cut)
    found = {tuple(phrase.word.split("_")): phrase.score for phrase in model.phrases}
    assert found == pytest.approx(scores)
    assert [tuple(term.split()) in found for term in TERMS] == [True] * 8 + [False] * 3
    by_hand = write(tmp_path / "joined.txt", [joined(each, scores) for each in text])
    expected = train(by_hand, tmp_path / "joined", format="tokens", **cut)
    assert_same_model(model, tmp_path / "run", expected, tmp_path / "joined")


def test_a_text_on_one_line_has_the_same_phrases_however_it_is_cut(tmp_path):
    line = [word for each in with_terms(1, 250) for word in each] + ["bora"] * 1001
    scores, path = expected_scores([line], 0.5), write(tmp_path / "line.txt", [line])
    model = train(
        path, tmp_path / "run", phrases="auto", format="tokens", shard_size=1703, limits=SMALL_TASKS
    )
    assert {tuple(each.word.split("_")): each.score for each in model.phrases} == pytest.approx(scores)
    assert ("bora",) * 4 in scores
    assert counted_sentences(tmp_path / "run") == [joined(line, scores)]


def test_a_phrase_may_cover_several_segments(tmp_path):
    text = [["a", "b", "a", "b", "c", "a", "a", "a", "a"], ["b", "c"], ["c", "a", "b", "c"], ["a", "a"]]
    (tmp_path / "list.txt").write_text("a b c a\na a\nb c\n")
    options = {"phrases": tmp_path / "list.txt", "format": "tokens", "min_count": 1, "dim": 1}
    train(write(tmp_path / "text.txt", text), tmp_path / "run", shard_size=2, **options)
    assert counted_sentences(tmp_path / "run") == [
        ["a", "b", "a_b_c_a", "a_a", "a"],
        ["b_c"],
        ["c", "a", "b_c"],
        ["a_a"],
    ]


@given(
    st.lists(st.lists(st.sampled_from(["a", "b", "a_b"]), min_size=1, max_size=12), min_size=1, max_size=4),
    st.sets(st.lists(st.sampled_from("ab"), min_size=2, max_size=5).map(tuple), min_size=1, max_size=4),
    st.sets(st.integers(1, 40)),
)
def test_joining_does_not_depend_on_the_segments(text, phrases, cuts):
    types = ["", "a", "b", "a_b"]
    ids = np.array([types.index(word) for each in text for word in [*each, ""]], np.uint32)
    documents = Documents(np.r_[0, np.flatnonzero(ids == 0)[:-1] + 1])
    segments = [
        Segment(ids[start:stop], pack(types), np.zeros(4, np.int64), None, documents.between(start, stop))
        for start, stop in pairwise([0, *sorted(cut for cut in cuts if cut < len(ids)), len(ids)])
    ]
    listed = PhraseList(pack(map("_".join, phrases)), pack(map(" ".join, phrases)), np.zeros(len(phrases)))
    words, starts = [], []
    for segment in join_phrases(segments, listed):
        starts += [len(words) + start for start in segment.documents.starts]
        words += [unpack(segment.types)[token] for token in segment.tokens]
    assert [words[start : stop - 1] for start, stop in pairwise([*starts, len(words)])] == [
        joined(each, phrases) for each in text
    ]


def test_an_update_finds_the_phrases_of_all_the_text(tmp_path, corpus):
    more = write(tmp_path / "more.txt", [[*each, "hong", "kong"] for each in with_terms(2, 100)])
    assert "hong kong" not in train(corpus, tmp_path / "run", phrases="auto", dedupe=True)
    updated = rsv_stream.update(tmp_path / "run", more, **QUICK)
    whole = train([more, corpus], tmp_path / "whole", phrases="auto", dedupe=True)
    assert_same(updated, whole)
    assert "hong kong" in updated
    assert updated.phrases == whole.phrases


def test_queries_know_the_phrases_even_of_a_slim_run(tmp_path, corpus, rsv):
    run = tmp_path / "run"
    model = train(corpus, run, phrases="auto")
    rsv_stream.slim(run)
    assert json.loads(rsv("neighbors", run, "New York", "--json").out)["New York"] == [
        list(each) for each in model.most_similar("new_york")
    ]
    slim = rsv_stream.load(run)
    for word in ("new york", "wa"):  # from all its sentences a word gets its own vector
        np.testing.assert_allclose(slim.embed(word, corpus), model[word], atol=1e-5)
    assert slim.embed("San Jose", "new york san jose").tolist() == slim.embed("zz", "new york zz").tolist()
    first = json.loads(rsv("phrases", run, "--json", "--by", "score", "-n", 1).out)
    assert first == [max(model.phrases, key=lambda phrase: phrase.score)._asdict()]


def test_the_printed_list_gives_the_same_model_and_outlives_its_file(tmp_path, corpus, rsv):
    found, listed = train(corpus, tmp_path / "found", phrases="auto"), tmp_path / "phrases.tsv"
    listed.write_text(rsv("phrases", tmp_path / "found").out)
    assert train(corpus, tmp_path / "run", phrases=listed).vectors.tobytes() == found.vectors.tobytes()
    more = write(tmp_path / "more.txt", with_terms(3, 100))
    whole = train([corpus, more], tmp_path / "whole", phrases=listed)
    listed.unlink()
    assert_same(rsv_stream.update(tmp_path / "run", more, **QUICK), whole)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("list.txt", "New  York\r\n\r\nParis, Texas \r\nApollo 11\r\nwa\r\nno such".encode("utf-16")),
        ("list.tsv", b'"new york"\t1\nParis, Texas\t2\n"Apollo 11\nwa\t4\nno_such\t5\n'),
        ("list.csv", '\ufeffterm;n\nnew_york;1\n"Paris, Texas";2\nApollo 11;3\nwa;4\nno such;5\n'.encode()),
    ],
)
def test_listed_phrases_are_tokenised_as_the_corpus_was(tmp_path, capfd, name, content):
    (tmp_path / name).write_bytes(content)
    text = [*with_terms(0), *[["Apollo", "13", "from", "Paris,", "Texas"]] * 5]
    model = train(write(tmp_path / "text.txt", text), tmp_path / "run", phrases=tmp_path / name)
    assert counted_sentences(tmp_path / "run")[-1] == ["apollo_<num>", "from", "paris,_texas"]
    assert all(query in model for query in ("new york", "Paris, Texas", "Apollo 11"))
    assert model.phrases[-1] == ("no_such", None, None)
    said = capfd.readouterr().err
    assert all(part in said for part in ("nothing to join", "any number matches in apollo", "never: no_such"))


def test_a_text_without_phrases_keeps_its_model(tmp_path, corpus):
    plain = train(corpus, tmp_path / "plain").vectors
    for options in ({"phrase_threshold": 1}, {"min_count": 5, "phrase_threshold": 1, "connectors": "none"}):
        model = train(corpus, tmp_path / "run", phrases="auto", **options)
        assert (model.phrases, model.vectors.tobytes()) == ([], plain.tobytes())


def test_a_text_may_be_too_short_for_any_phrase_or_duplicate(tmp_path):
    corpus = write(tmp_path / "text.txt", [["one", "two", "three"], ["two", "one"]])
    model = train(corpus, tmp_path / "run", phrases="auto", dedupe=True, min_count=1, dim=1)
    assert (model.words, model.phrases) == (["one", "two", "three"], [])


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (None, {}, "cannot read the phrases"),
        (b"caf\xe9 au lait\n", {}, "line 1: not UTF-8"),
        (b"\n \n", {}, "is empty"),
        (b"wa\nwb\n", {}, "no phrase of the list has two words"),
        (b"new york, " * 20, {}, "too long for a phrase"),
        (b"new york\n", {"context": "tree"}, "would break the trees"),
        (b"new york\n", {"phrases": True}, "--phrases must be auto, none, or a file"),
    ],
)
def test_a_bad_list_is_refused(tmp_path, corpus, content, options, message):
    if content is not None:
        (tmp_path / "list.txt").write_bytes(content)
    with pytest.raises(RsvError, match=message):
        train(corpus, tmp_path / "run", **{"phrases": tmp_path / "list.txt", **options})
