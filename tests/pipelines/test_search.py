import json
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

SCRIPT = Path(__file__).parents[2] / "pipelines" / "search.py"


@pytest.fixture
def search(tmp_path, monkeypatch, capsys):
    """The ids that the script ranks for each query, by its line number."""

    def run(texts, queries, last_line="", encoding="utf-8"):
        documents = (json.dumps({"id": f"d{row}", "text": text}) for row, text in enumerate(texts))
        (tmp_path / "documents.jsonl").write_text("\n".join([*documents, last_line]))
        (tmp_path / "queries.txt").write_text("\n".join(queries) + "\n", encoding)
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["search.py", "documents.jsonl", "queries.txt"])
        runpy.run_path(str(SCRIPT), run_name="__main__")
        found = {}
        for query, q0, name, rank, score, _ in map(str.split, capsys.readouterr().out.splitlines()):
            found.setdefault(int(query), []).append(name)
            assert (q0, int(rank)) == ("Q0", len(found[int(query)])) and np.isfinite(float(score))
        return found

    return run


def test_the_vectors_find_a_topics_documents_that_lack_the_word(search):
    random = np.random.default_rng(0)
    topics = [["".join(random.choice(list("bcdfghklmnprt"), 6)) for _ in range(30)] for _ in range(5)]
    texts = [" ".join(random.choice(topics[row % 5], 12)) for row in range(300)]
    found = search(texts, [word := topics[3][0], "", "?!"])
    rows = [int(name[1:]) for name in found.pop(1)]
    assert word in texts[rows[0]] and sum(word in text for text in texts) < 40
    assert np.mean([row % 5 == 3 for row in rows[:50] if word not in texts[row]]) > 0.7  # chance is under 0.2
    assert not found


@pytest.mark.parametrize("others", [[], ["", "Rain fell.", "Prices rose again."]])
def test_a_collection_too_small_for_vectors(search, others):
    found = search([*others, "The kings walked."], ["", "walking king", "xyzzy"])
    assert list(found) == [2] and found[2][0] == f"d{len(others)}"


def test_a_query_finds_decomposed_letters(search):
    assert search(["tea house", "cafe\u0301 menu"], ["café"])[1][0] == "d1"


@pytest.mark.parametrize(
    ("query", "more", "cause"),
    [
        ("cat", {"last_line": '{"docno": "X7", "text": "cat"}'}, "line 2"),
        ("cat", {"last_line": '{"id": "X7", "body": "cat"}'}, "line 2"),
        ("cat", {"last_line": '[{"id": "X7", "text": "cat"}]'}, "line 2"),
        ("cat", {"last_line": '{"id": null, "text": "cat"}'}, "an id of its own"),
        ("cat", {"encoding": "utf-16"}, "UTF-8"),
        ("101\tcat", {}, "ids or JSON"),
        ('{"_id": "1", "text": "cat"}', {}, "ids or JSON"),
    ],
)
def test_files_that_would_be_misread_are_refused(search, capsys, query, more, cause):
    with pytest.raises(SystemExit):
        search(["a cat"], [query], **more)
    assert cause in capsys.readouterr().err
