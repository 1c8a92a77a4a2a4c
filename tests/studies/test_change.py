import json
import lzma
import re
from dataclasses import replace

import numpy as np
import pytest

import rsv_stream
from rsv_stream import RsvError, Study
from rsv_stream.limits import Limits
from tests.conftest import SMALL_TASKS
from tests.releases.archives import VERSIONS, Release
from tests.studies.corpora import MONEY, RIVER, records


def test_the_word_that_moved_comes_first_and_stands_alone(run):
    first, *others = rsv_stream.change(run, "year", cuts=1950, top=None)
    assert first.word == "bank" and first.q < 0.01 and first.low < first.distance < first.high
    assert first.score > 5 * others[0].score
    sides = records()[:50], records()[50:]
    counts = [sum(each["text"].split().count("bank") for each in side) for side in sides]
    assert first.counts == dict(zip(["1900 to 1949", "1950 to 1999"], counts, strict=True))
    assert min(each.q for each in rsv_stream.change(run, "party", top=None)) > 0.01


def test_a_word_has_a_path_and_neighbours_and_sentences_in_each_period(study):
    usage = study.usage("Bank", neighbors=4)
    assert [each.group for each in usage] == list(study.groups)
    assert [each.low > 0 for each in usage] == [False, False, True, True]
    for each, topic, start in zip(usage, [RIVER, RIVER, MONEY, MONEY], range(0, 100, 25), strict=True):
        assert len({near.word for near in each.neighbors} & set(topic)) == 4
        assert [1900 + start <= one.fields["year"] < 1925 + start for one in each.examples] == [True] * 3
        tokens = [token for record in records()[start : start + 25] for token in record["text"].split()]
        assert each.per_million == pytest.approx(1e6 * tokens.count("bank") / len(tokens))


@pytest.mark.parametrize("units", [1024, 16])
@pytest.mark.slow
def test_results_depend_on_neither_segments_nor_blocks_nor_workers(run, trained, units):
    cut = trained(records(), limits=SMALL_TASKS, shard_size=9000)
    options = {"by": "year", "cuts": [1950], "quiet": True}
    limits = Limits(study_units=units)
    whole = Study(run, **options, workers=1, limits=limits).change(top=None)
    parts = Study(cut, **options, workers=2, limits=replace(limits, study_bytes=20_000)).change(top=None)
    whole, parts = sorted(whole), sorted(parts)
    assert [each.counts for each in parts] == [each.counts for each in whole]
    assert [each.distance for each in parts] == pytest.approx([each.distance for each in whole], abs=1e-4)
    assert [each.p for each in parts] == pytest.approx([each.p for each in whole], abs=0.011)


def test_empty_documents_change_nothing(run, trained):
    empty = records()[0] | {"text": ""}
    padded = trained([empty, *records()[:60], empty, *records()[60:], empty])
    with_them, without = (rsv_stream.change(each, "year", cuts=1950)[0] for each in (padded, run))
    assert (with_them.counts, with_them.distance) == (
        without.counts,
        pytest.approx(without.distance, rel=1e-4),
    )


def test_where_equals_training_s_own_choice_of_documents(run, trained):
    chosen = rsv_stream.change(run, "year", cuts=1950, where="party=A", words="bank")
    viewed = rsv_stream.change(trained(records(), where="party=A"), "year", cuts=1950, words="bank")
    assert chosen[0].counts == viewed[0].counts and list(chosen[0].counts) == ["1900 to 1948", "1950 to 1998"]


def test_dates_are_cut_and_documents_without_one_are_counted(trained, capfd):
    dated = [each | {"year": f"{each['year']}-03-01" if each["year"] % 10 else None} for each in records()]
    study = Study(trained(dated), by="year", cuts=["1975-04", 1951, 2050])
    assert list(study.groups.items()) == [
        ("1901-03-01 to 1949-03-01", 45),
        ("1951-03-01 to 1975-03-01", 23),
        ("1976-03-01 to 1999-03-01", 22),
    ]
    said = capfd.readouterr().err
    assert "10 of 100 documents have no usable year" in said and "1 of the 4 periods" in said


def test_too_few_documents_get_scores_and_no_test(run, rsv):
    result = rsv("change", run, "--by", "year", "--where", "year=1901,1999", "--min-count", 10, "--json")
    assert result.status == 2 and "too few documents" in result.err
    result = rsv("change", run, "--by", "year", "--where", "year=1901,1902,1998,1999", "--json")
    assert "a group needs 4 documents, and 1901 has 1" in result.err
    result = rsv("change", run, "--by", "year", "--cuts", 1950, "--where", "author=389,390")
    assert result.status == 0 and "split in only 126 ways" in result.err


def test_two_plain_files_are_ranked_without_p(tmp_path, rsv):
    for name, side in (("old.txt", records()[:50]), ("new.txt", records()[50:])):
        (tmp_path / name).write_text("\n".join(each["text"] for each in side))
    rsv_stream.train(sorted(tmp_path.glob("*.txt")), tmp_path / "run", dim=12, context="window", quiet=True)
    result = rsv("change", tmp_path / "run", "--by", "file", "--json", "--html", tmp_path / "page.html")
    first = json.loads(result.out)["words"][0]
    assert (first["word"], first["p"], first["q"], first["low"]) == ("bank", None, None, None)
    assert list(first["counts"]) == ["new.txt", "old.txt"] and "too few documents for a test" in result.err
    assert "too few documents for a test" in (tmp_path / "page.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "yaer"}, "The fields are: author, file, party, year"),
        ({"by": "year", "cluster": "speaker"}, "no document has the field 'speaker'"),
        ({"by": "party", "where": "year>2020"}, "year is 1900 to 1999"),
        ({"by": "year", "cuts": [2020]}, "leaves one group"),
        ({"by": "party", "cuts": [1950]}, "neither a number nor a date"),
        ({"cuts": [1950]}, "name it with --by"),
        ({}, "name a field with --by"),
        ({"by": "party", "level": 95}, "between 0 and 1"),
    ],
)
def test_mistakes_are_named(run, options, message):
    with pytest.raises(RsvError, match=message):
        Study(run, **options).change()


def test_the_command_prints_what_python_gives(run, study, rsv):
    groups = ["--by", "year", "--cuts", "1925,1950", 1975]
    answer = json.loads(rsv("change", run, *groups, "--top", 3, "--json").out)
    assert answer["words"] == study.change(top=3).records() and answer["tested"] > 3
    assert answer["groups"][0] == {"name": "1900 to 1924", "documents": 25}
    answer = json.loads(rsv("change", run, *groups, "--word", "bank", "--json").out)
    assert answer["usage"] == study.usage("bank").records()
    shown = rsv("change", run, *groups, "--word", "bank").out
    assert "distance from the first" in shown and answer["usage"][3]["examples"][0]["sentence"] in shown
    assert "did you mean 'bank'" in rsv("change", run, *groups, "--word", "banks").err


@pytest.mark.parametrize("version", VERSIONS)
def test_released_runs_are_studied_by_file(version, tmp_path):
    release = Release(version, tmp_path)
    for preset in release.presets:
        word = rsv_stream.load(tmp_path / f"{preset}.zarr").words[0]
        assert word in rsv_stream.examples(tmp_path / f"{preset}.zarr", word)[0].sentence.split()
    study = Study(tmp_path / "small.zarr", by="file")
    usage = study.usage(study.model.words[0], neighbors=0, examples=0)
    assert len(usage) > 64 and sum(each.uses for each in usage) > 0.8 * study.model.frequencies[0]
    with pytest.raises(RsvError, match="rsv slim"):
        Study(tmp_path / "slimmed.zarr")


@pytest.mark.slow
def test_real_speeches_differ_only_where_words_were_swapped(data, trained):
    with lzma.open(data / "tasks/corpora/sotu.jsonl.xz", "rt", encoding="utf-8") as file:
        texts = [json.loads(line)["text"] for line in file][130:]
    pairs = {"war": "tax", "law": "world", "energy": "children", "trade": "health"}
    pairs |= {second: first for first, second in pairs.items()}
    sides = np.random.default_rng(0).integers(0, 2, (len(texts), 2)).tolist()
    documents = [
        {"text": re.sub(r"\w+", lambda w: pairs.get(w[0].lower(), w[0]), text) if swap else text}
        | {"swap": swap, "coin": coin}
        for text, (swap, coin) in zip(texts, sides, strict=True)
    ]
    run = trained(documents, dim=50)
    found = {each.word for each in rsv_stream.change(run, "swap", top=None) if each.q < 0.05}
    assert found >= set(pairs) and len(found) <= 2 * len(pairs)
    unchanged = rsv_stream.change(run, "coin", top=None)
    assert min(each.q for each in unchanged) > 0.05
    assert np.mean([each.p for each in unchanged]) == pytest.approx(0.5, abs=0.1)


def test_words_may_have_commas_between_them(run, rsv):
    command = ["change", run, "--by", "party", "--json", "--word"]
    answer = rsv(*command, "bank,loan")
    assert answer.status == 0 and answer.out == rsv(*command, "bank", "loan").out


def test_a_comma_in_a_known_word_parts_nothing(trained, rsv):
    run = trained([each | {"text": each["text"].replace("bank", "bank ,")} for each in records()])
    answer = json.loads(rsv("change", run, "--by", "party", "--json", "--word", ",").out)
    assert [each["word"] for each in answer["words"]] == [","]
