"""Texts as pandas, R, PowerShell and Python itself save them: the right text, or the cause in a message."""

import json
import pickle
import sqlite3
from contextlib import closing

import pandas as pd
import pytest

from rsv_stream import RsvError
from rsv_stream.limits import Limits
from tests.corpus.reading import hints_of, lines_of, written

TEXTS = ["The mill, they say, grinds wheat.", 'They call it, "the old mill".', "Ducks swim on the pond."]
FRAME = pd.DataFrame({"label": ["good", "bad", "good"], "text": TEXTS})
QUOTED = ['"' + text.replace('"', '""') + '"' for text in TEXTS]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("series.csv", pd.Series(TEXTS).to_csv()),
        ("bare series.csv", pd.Series(TEXTS).to_csv(index=False)),
        ("unnamed columns.csv", pd.DataFrame(FRAME.to_numpy()).to_csv()),
        ("powershell.csv", "#TYPE System.Object\r\n" + FRAME[["text"]].to_csv(index=False, quoting=1)),
        ("title.csv", "Answers of 2024\n\n" + FRAME[["text"]].to_csv(index=False)),
        ("typed.csv", '"id", "text"\n' + "".join(f"{n}, {text}\n" for n, text in enumerate(QUOTED))),
        ("r.txt", "text\tyear\n" + "".join(f"{n}\t{text}\t1990\n" for n, text in enumerate(TEXTS))),
        ("nan.jsonl", "".join(json.dumps({"text": text}) + "\n" for text in [*TEXTS, float("nan")])),
    ],
    ids=lambda value: value[:20],
)
def test_only_the_texts_are_read(tmp_path, name, content):
    assert lines_of(written(tmp_path, content, name)) == TEXTS


def test_a_padded_cell_may_span_lines_and_blocks(tmp_path):
    rows = '1, "They call it,\n""old"", ""slow"" and, ""dear""."\n' * 3000
    path = written(tmp_path, "id, text\n" + rows, "table.csv")
    lines = lines_of(path, limits=Limits(read_bytes=1001, cut_reach=260))
    assert lines == ["They call it,", '"old", "slow" and, "dear".'] * 3000


def test_a_list_of_words_loses_none(tmp_path):
    words = ["mill", "pond", "text", "duck"]
    assert lines_of(written(tmp_path, "\n".join(words), "words.csv")) == words


def test_a_placeholder_on_a_line_of_its_own_is_a_token(tmp_path):
    path = written(tmp_path, "<s>\nthe\n<unk>\nmill\n.\n</s>\n<s>\na\npond\n.\n</s>\n", "corpus.vrt")
    assert lines_of(path) == ["the <unk> mill .", "a pond ."]


@pytest.mark.parametrize(
    ("name", "content", "hint"),
    [
        ("lists.csv", FRAME.assign(text=FRAME.text.str.split()).to_csv(), "Python or JSON values"),
        ("bytes.csv", FRAME.assign(text=FRAME.text.map(str.encode)).to_csv(), "Python or JSON values"),
        ("printed.jsonl", "\n".join(map(str, FRAME.to_dict("records"))), "Python or JSON values"),
        ("twice.json", json.dumps(FRAME.to_json(orient="records")), "Python or JSON values"),
        ("rows.json", FRAME.to_json(orient="values"), "if they are rows"),
        ("r.txt", '"text"\n' + "".join(f'"{n}" {text}\n' for n, text in enumerate(QUOTED)), "write.table"),
    ],
    ids=lambda value: value[:20],
)
def test_structure_that_is_counted_gets_a_warning(tmp_path, name, content, hint):
    assert hint in hints_of(written(tmp_path, content, name))


def test_prose_and_lists_of_it_get_none(tmp_path):
    assert not hints_of(written(tmp_path, "\n".join(["{'a': 1} is a dict.", "['a', 'b'] is not.", *TEXTS])))
    assert not hints_of(written(tmp_path, json.dumps([TEXTS, ["Yes.", *TEXTS], ["in", "New York"]])))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        *((FRAME.to_json(orient=orient), 'orient="records"') for orient in ("columns", "index", "split")),
        ('{"text": "One."}{"text": "Two."}', "--format json"),
        (pickle.dumps(TEXTS * 99), "a Python pickle"),
        (b"SQLite format 3\0", "an SQLite database"),
        ("From: <Saved by Blink>\r\nMIME-Version: 1.0\r\n", "MHTML"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_a_refusal_says_how_to_save_the_file(tmp_path, content, cause):
    with pytest.raises(RsvError, match=cause):
        lines_of(written(tmp_path, content))


def test_flags_that_change_nothing_are_named(tmp_path):
    assert "--templates does not apply" in hints_of(written(tmp_path, TEXTS[0]), templates={"a": "{1}"})
    path = written(tmp_path, '<doc id="1" url="u" title="Mill">\nThe mill grinds.\n</doc>\n')
    assert "--text-field does not apply" in hints_of(path, text_field="body")


def test_the_rows_of_a_database_are_not_taken_for_tokens_in_silence():
    with closing(sqlite3.connect(":memory:")) as database:
        FRAME.to_sql("reviews", database)
        assert "if they are rows" in hints_of(database.execute("select text from reviews"))


@pytest.mark.parametrize("corpus", [dict(zip("abc", TEXTS, strict=True)), FRAME.to_dict()])
def test_the_keys_of_a_dict_are_no_corpus(corpus):
    with pytest.raises(RsvError, match="only the keys"):
        lines_of(corpus)


@pytest.mark.parametrize("value", [None, 3])
def test_a_dict_with_no_text_in_its_values_is_read_as_its_keys(value):
    assert lines_of(dict.fromkeys(TEXTS, value)) == TEXTS


@pytest.mark.parametrize("way", ["csv", "json", "jsonl", "parquet", "feather", "frame", "strings"])
def test_excels_escapes_are_spaces_however_the_table_is_saved(tmp_path, way):
    frame = pd.DataFrame({"text": ["The mill_x000D_\nturns_x000B_slowly", "a_x0041_b"]})
    corpus = {"frame": frame, "strings": frame.text.tolist()}.get(way, tmp_path / f"table.{way}")
    if way.startswith("json"):
        frame.to_json(corpus, orient="records", lines=way == "jsonl")
    elif way not in ("frame", "strings"):
        getattr(frame, f"to_{way}")(corpus)
    assert lines_of(corpus) == ["The mill", "turns slowly", "a_x0041_b"]
