import json
import subprocess
import sys

import pytest

import rsv_stream
from rsv_stream import RsvError
from tests.conftest import SMALL_TASKS
from tests.studies.corpora import MONEY, RIVER, records


def test_each_sentence_stands_in_its_document_wherever_segments_end(trained):
    documents = records()
    documents[3]["text"] = ""
    run = trained(documents, limits=SMALL_TASKS, shard_size=9000)
    found = rsv_stream.examples(run, "BANK", top=10_000)
    lines = {line for each in documents for line in each["text"].split("\n") if "bank" in line.split()}
    assert len(found) == len(lines) and len({each.sentence for each in found} & lines) > 0.98 * len(lines)
    for each in found:
        assert each.sentence in documents[each.document]["text"] and each.source == "in.jsonl"
        assert each.fields == {name: documents[each.document][name] for name in ("year", "party", "author")}
    assert [each.score for each in found] == sorted((each.score for each in found), reverse=True)


def test_the_most_typical_have_the_sense_that_prevails_in_the_chosen_documents(run):
    for where, topic in (("year<1960", RIVER), (["year>=1940", "party=A"], MONEY)):
        assert all(
            set(each.sentence.split()) & set(topic) for each in rsv_stream.examples(run, "bank", where=where)
        )


def test_rare_words_long_sentences_and_phrases(trained, tmp_path):
    (tmp_path / "phrases.txt").write_text("water shore\n")
    long = {"text": " ".join(["mud"] * 100 + ["heron"] + ["reed"] * 3), "year": 1, "party": "C", "author": 0}
    run = trained([*records(), long], phrases=str(tmp_path / "phrases.txt"))
    assert [each.sentence for each in rsv_stream.examples(run, "heron")] == [
        "... " + "mud " * 40 + "heron reed reed reed"
    ]
    assert "water_shore" in rsv_stream.examples(run, "water shore")[0].sentence
    with pytest.raises(RsvError, match=r"'bank' is in none of the 1 documents .* where party=C"):
        rsv_stream.examples(run, "bank", where="party=C")
    with pytest.raises(RsvError, match="did you mean 'bank'"):
        rsv_stream.examples(run, "banc")


def test_the_command(run, rsv):
    found = rsv_stream.examples(run, "bank", where="party=B", top=2)
    assert (
        json.loads(rsv("examples", run, "bank", "--where", "party=B", "-n", 2, "--json").out)
        == found.records()
    )
    sentence, about, *_ = rsv("examples", run, "bank", "--where", "party=B").out.splitlines()
    assert sentence == found[0].sentence and f"year {found[0].fields['year']}, party B" in about


def test_info_lists_the_fields(run, rsv):
    facts = json.loads(rsv("info", run, "--json").out)
    assert facts["documents"] == 100 and facts["fields"]["party"]["values"] == {"A": 50, "B": 50}
    assert (facts["fields"]["year"]["lowest"], facts["fields"]["year"]["highest"]) == (1900, 1999)
    assert ["field", "year", "1900", "to", "1999"] in map(str.split, rsv("info", run).out.splitlines())


def test_examples_load_neither_dask_nor_numba(run):
    code = "import sys, rsv_stream; rsv_stream.examples(sys.argv[1], 'bank'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code, run], capture_output=True, text=True, check=True)
    assert not {"dask", "numba"} & set(loaded.stdout.split())
