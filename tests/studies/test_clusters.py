"""Documents that share a speaker are resampled together without being asked."""

import json

import numpy as np
import pytest

import rsv_stream
from rsv_stream import Study
from tests.studies.corpora import records


@pytest.fixture(scope="module")
def run(trained):
    """Twenty speakers give one speech six times each. From the eleventh on, `bank` has its other meaning."""
    return trained(
        [
            {
                "text": speech["text"],
                "year": 1900 + 6 * speaker + copy,
                "speaker": f"s{speaker}" if (speaker, copy) != (3, 0) else None,
                "term": f"{speaker}-{copy // 3}",
                "party": "AB"[speaker % 2],
                "wing": speaker % 4,
                "leaning": "AB"[(speaker + (speaker < 3 and copy == 0)) % 2],
                "venue": "xy"[copy % 2],
            }
            for speaker, speech in enumerate(records()[40:60])
            for copy in range(6)
        ]
    )


def test_copies_are_no_evidence_unless_clusters_are_turned_off(run):
    loose, clustered = (rsv_stream.change(run, "party", cluster=each, top=None) for each in ("none", None))
    assert np.mean([each.q < 0.05 for each in loose]) > 0.5
    assert min(each.q for each in clustered) > 0.05


def test_a_true_change_is_still_found(run):
    changes = rsv_stream.change(run, "year", cuts=1960, top=None)
    assert changes[0].word == "bank" and changes[0].q < 0.05


@pytest.mark.parametrize(
    ("options", "field"),
    [
        ({"by": "party"}, "speaker"),  # `term` is finer, and `wing` has too few values
        ({"by": "leaning"}, "speaker"),  # three speakers once changed sides
        ({"by": "year", "cuts": 1957}, "speaker"),  # one speaker spans the cut
        ({"by": "venue"}, None),  # every speaker was at both
        ({"by": "speaker", "where": "speaker=s0,s1", "cluster": "none"}, None),
        ({"by": "party", "cluster": "term"}, "term"),
        ({}, "speaker"),
    ],
)
def test_the_coarsest_nested_field_with_enough_values_is_chosen(run, options, field):
    assert Study(run, **options).cluster == field


def test_a_few_speakers_get_no_test(run, rsv):
    result = rsv("change", run, "--by", "party", "--where", "year<1918", "--json")
    assert {each["p"] for each in json.loads(result.out)["words"]} == {None}
    assert "too few values of" in result.err and "--cluster none" in result.err


def test_files_do_not_stand_in_for_a_few_speakers(tmp_path):
    for number, speech in enumerate(records()[:24]):
        about = {"speaker": number % 6, "party": number % 2}
        lines = (json.dumps({"text": line, **about}) + "\n" for line in speech["text"].splitlines())
        (tmp_path / f"{number}.jsonl").write_text("".join(lines))
    options = {"preset": "paper", "dim": 4, "fields": "speaker,party", "quiet": True}
    model = rsv_stream.train(sorted(tmp_path.glob("*.jsonl")), tmp_path / "run", **options)
    assert Study(model, by="party").cluster == "speaker"
    assert Study(model, by="speaker").cluster == "file"


@pytest.mark.parametrize(
    "line",
    [
        "change --word bank",
        "similarity bank loan",
        "neighbors bank",
        "axis bank --from water fish --to loan cash",
        "weat -x water fish -y loan cash -a boat mud -b debt coin",
    ],
)
def test_every_command_clusters_and_says_so(run, rsv, line):
    name, *rest = line.split()
    command = [name, run, *rest, "--by", "party", "--json"]
    chosen = rsv(*command)
    assert "the same speaker" in chosen.err
    assert chosen.out == rsv(*command, "--cluster", "speaker").out != rsv(*command, "--cluster", "none").out


def test_a_small_period_does_not_turn_clusters_off(run):
    study = Study(run, by="year", cuts=[1906, 1960], quiet=True)
    assert study.cluster == "speaker"
    assert [each.cosine is None for each in study.similarity("bank", "loan")] == [True, False, False]
    assert {each.p for each in rsv_stream.change(run, "year", cuts=1906)} == {None}


def test_without_groups_a_field_that_is_crossed_with_speakers_does_not_win(trained):
    speeches = enumerate(records()[40:52])
    run = trained(
        [{"text": s["text"], "speaker": who, "month": month} for who, s in speeches for month in range(9)]
    )
    assert Study(run).cluster == "speaker"
