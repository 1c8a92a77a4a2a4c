import json
from pathlib import Path

import pytest

import rsv_stream
from rsv_stream.evaluation.evaluate import random_like
from tests.evaluation.samples import class_vectors, clauses, conllu, write_vectors

PAIRS = ("--similarity", "pairs.txt")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_vectors(Path("good.txt"), class_vectors())
    write_vectors(Path("bad.txt"), random_like(class_vectors(), seed=5))
    lines = (f"Noun{i} noun{i + 1} 9\nnoun{i} verb{i} 1\n" for i in range(30))
    Path("pairs.txt").write_text("".join(lines))
    Path("questions.txt").write_text(": \x1b[31m[red]\nnoun1 verb1 noun2 verb2\nx y z w\n")
    train, test = clauses(80, range(30)), clauses(20, range(30, 40), seed=1)
    Path("x-train.conllu").write_text(conllu(train))
    Path("x-test.conllu").write_text(conllu(test))
    entities = ("".join(f"{w} {'I-X' if 'noun' in w else 'O'}\n" for w in s.words) for s in train)
    Path("entities.txt").write_text("\n".join(entities))


@pytest.mark.slow
def test_json_is_keyed_by_argument_and_task(rsv):
    tasks = *PAIRS, "--analogy", "questions.txt", "--pos", ".", "--ner", "entities.txt", "--parse", "."
    options = "--tags", "predicted", "--hidden", 16, "--epochs", 3, "--json"
    result = rsv("evaluate", "./good.txt", "bad.txt", *tasks, *options)
    assert result.status == 0 and "training on x-train.conllu, scoring on x-test.conllu" in result.err
    figures = json.loads(result.out)
    assert list(figures) == ["./good.txt", "bad.txt", "random"]
    good, bad = figures["./good.txt"], figures["bad.txt"]
    assert good["similarity"]["mean"] == good["similarity"]["sets"]["pairs"]["spearman"] > 0.8
    assert good["analogy"]["coverage"] == 0.5 and "predicted tags" in good["parse"]["data"]
    assert min(good["pos"]["accuracy"], good["ner"]["f1"], good["parse"]["las"]) > 0.8
    gap = bad["pos"]["difference"]
    assert gap["from"] == "./good.txt" and gap["accuracy"]["high"] < 0
    assert gap["accuracy"]["value"] == pytest.approx(bad["pos"]["accuracy"] - good["pos"]["accuracy"])


def test_the_table_shows_the_same_figures_and_names_stay_text(rsv):
    command = "evaluate", "good.txt", *PAIRS, "--analogy", "questions.txt", "--quiet"
    table, figures = rsv(*command), json.loads(rsv(*command, "--json").out)
    gap = figures["random"]["similarity"]["difference"]["mean"]
    assert f"good.txt {figures['good.txt']['similarity']['mean']:.3f}" in " ".join(table.out.split())
    assert f"{gap['value']:+.3f} [{gap['low']:+.3f}, {gap['high']:+.3f}] *" in table.out
    assert r"\x1b[31m[red]" in table.out and table.err == ""


def test_python_gives_what_the_command_prints(rsv):
    printed = json.loads(rsv("evaluate", "good.txt", "bad.txt", *PAIRS, "--json").out)
    assert rsv_stream.evaluate(["good.txt", Path("bad.txt")], similarity="pairs.txt") == printed
    named = rsv_stream.evaluate({"mine": class_vectors()}, similarity=[Path("pairs.txt")], random=False)
    assert list(named) == ["mine"]
    assert named["mine"]["similarity"]["mean"] == pytest.approx(printed["good.txt"]["similarity"]["mean"])
    with pytest.raises(rsv_stream.RsvError, match="test or dev"):
        rsv_stream.evaluate("good.txt", pos=".", split="train")


def test_a_model_may_be_called_random(rsv):
    Path("good.txt").rename("random")
    assert list(json.loads(rsv("evaluate", "random", *PAIRS, "--json").out)) == ["random", "(random)"]
    assert list(json.loads(rsv("evaluate", "random", *PAIRS, "--json", "--no-random").out)) == ["random"]


def test_vectors_of_another_language_score_nothing(rsv):
    Path("other.txt").write_text("chat 1 2\nchien 3 4\n")
    result = rsv("evaluate", "other.txt", *PAIRS, "--json")
    similarity = json.loads(result.out)["other.txt"]["similarity"]
    assert similarity["mean"] is None and similarity["coverage"] == 0
    assert rsv("evaluate", "other.txt", *PAIRS).status == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "name at least one task"),
        (("--pos", "absent"), "absent does not exist"),
        (("absent.vec", *PAIRS), "absent.vec"),
        (("--parse", ".", "--hidden", "0"), "--hidden must be a whole number"),
        (("--parse", "pairs.txt"), "pairs.txt, line 1"),
    ],
)
def test_a_mistake_is_one_message(rsv, arguments, message):
    result = rsv("evaluate", "good.txt", *arguments)
    assert (result.status, result.out) == (2, "")
    assert message in result.err and result.err.count("\n") == 1
