import json

import pytest

import rsv_stream
from rsv_stream import RsvError
from rsv_stream.store.run import Run
from tests.conftest import SMALL_TASKS
from tests.growth.runs import QUICK, assert_same, train
from tests.stored import model_record
from tests.synthetic import sentences, write_corpus
from tests.views.texts import assert_same_model, counted_documents

PARTIES = ("Whig", "Democratic", "Republican")


def speeches(years):
    """Some are empty."""
    texts = {year: sentences(year, 40)[: year % 7 * 6] for year in years}
    return [
        {"year": year, "party": PARTIES[year % 3], "text": "\n".join(map(" ".join, text))}
        for year, text in texts.items()
    ]


def write_speeches(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def test_fields_give_the_model_of_a_file_with_only_those_documents(tmp_path, rsv):
    every = speeches(range(1900, 2000))
    wanted = [each for each in every if each["year"] >= 1945 and each["party"] != "Republican"]
    corpus, run = write_speeches(tmp_path / "all.jsonl", every), tmp_path / "run"
    train(corpus, run, fields="year,party", shard_size=4000, limits=SMALL_TASKS)
    corpus.unlink()
    result = rsv("train", "-o", run, "--dim", 8, "--where", "year>=1945", "--where", "party=Whig,Democratic")
    assert f"{len(wanted)} of 100 documents have year>=1945 and party=Whig,Democratic" in result.err
    expected = train(write_speeches(tmp_path / "some.jsonl", wanted), tmp_path / "some")
    assert_same_model(rsv_stream.load(run), run, expected, tmp_path / "some")
    assert [(fields["year"], "\n".join(map(" ".join, text))) for fields, text in counted_documents(run)] == [
        (each["year"], each["text"]) for each in wanted
    ]


@pytest.mark.parametrize("files", [4, 70], ids=["cut", "bundled"])
def test_a_document_counts_across_segments(tmp_path, files):
    paths = [write_corpus(tmp_path / "text" / f"{n:02}.txt", n, 800 // files) for n in range(files)]
    options = {"context": "window", "window": 2, "limits": SMALL_TASKS}
    shards = {"shard_size": 3001} if files == 4 else {}
    model = train(tmp_path / "text", tmp_path / "run", where="file!=00.txt,02.txt", **options, **shards)
    expected = train([paths[1], *paths[3:]], tmp_path / "some", **options)
    assert_same_model(model, tmp_path / "run", expected, tmp_path / "some")
    assert model_record(tmp_path / "run")["sources"] == files - 2


def test_an_update_keeps_the_conditions_until_they_are_taken_off(tmp_path):
    old, new = speeches(range(1900, 1950)), speeches(range(1950, 2000))
    paths = [write_speeches(tmp_path / f"{n}.jsonl", part) for n, part in enumerate((old, new))]
    train(paths[0], tmp_path / "run", fields="party", where="party=Whig")
    updated = rsv_stream.update(tmp_path / "run", paths[1], fields="party", **QUICK)
    assert_same(updated, train(paths, tmp_path / "whole", fields="party", where=["party=Whig"]))
    more = write_speeches(tmp_path / "more.jsonl", speeches(range(2000, 2010)))
    updated = rsv_stream.update(tmp_path / "run", more, where="none", **QUICK)
    assert_same(updated, train([*paths, more], tmp_path / "plain"))
    assert not [part for part in Run(tmp_path / "run").parts() if part.startswith("subset")]


def test_an_update_keeps_the_fields(tmp_path):
    old, new = speeches(range(1900, 1950)), speeches(range(1950, 2000))
    paths = [write_speeches(tmp_path / f"{n}.jsonl", part) for n, part in enumerate((old, new))]
    train(paths[0], tmp_path / "run", fields="year,party", where="party=Whig")
    updated = rsv_stream.update(tmp_path / "run", paths[1], **QUICK)
    assert_same(updated, train(paths, tmp_path / "whole", fields="party", where="party=Whig"))


def test_a_file_without_the_field_is_not_left_out_in_silence(tmp_path, capfd):
    corpus = write_speeches(tmp_path / "all.jsonl", speeches(range(1900, 1930)))
    train(corpus, tmp_path / "run", fields="party", where="party=Whig")
    assert not capfd.readouterr().err
    rsv_stream.update(tmp_path / "run", write_corpus(tmp_path / "more.txt", 0, 20), **QUICK)
    assert f"'party', which no document of {tmp_path / 'more.txt'} has" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("yaer!=1950", "no document has the field 'yaer'. The fields are: file, party, year"),
        ("year>2020", "none of the 30 documents has year>2020. Among them, year is 1900 to 1929"),
        ("party=whig", "party is Democratic, Republican, Whig"),
        ("year=1904", "there is no text in the documents with year=1904"),
        ("year", "is not a condition"),
        (1945, "--where must be a condition"),
    ],
)
def test_a_bad_choice_says_what_there_is_and_keeps_the_model(tmp_path, where, message):
    corpus = write_speeches(tmp_path / "all.jsonl", speeches(range(1900, 1930)))
    before = train(corpus, tmp_path / "run", fields="year,party").vectors
    with pytest.raises(RsvError, match=message):
        train(None, tmp_path / "run", where=where)
    assert (rsv_stream.load(tmp_path / "run").vectors == before).all()
