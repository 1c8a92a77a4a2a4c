"""A vocabulary that outgrows the budget is known before it is counted, with a budget that does."""

import re

import pytest

import rsv_stream
from rsv_stream.stages.threads import ThreadTasks
from tests import synthetic


@pytest.mark.parametrize(
    "settings",
    [{"preset": name} for name in ("paper", "syntactic", "semantic", "hpca")]
    + [{"context": "positional", "window": 5}, {"dim": 150}],
    ids=str,
)
def test_each_later_step_needs_no_more_than_was_foreseen_for_its_kind(
    settings, tmp_path, small_tasks, monkeypatch
):
    foreseen, needs, check = {}, {}, ThreadTasks.check

    def expect(tasks, steps):
        foreseen.update({step.label: tasks.needed(step, count) for step, count in steps})

    def noting(tasks, step, count):
        if foreseen:
            kind = step.label.split(",")[0].replace("subwords", "vectors")
            needs[kind] = max(needs.get(kind, 0), tasks.needed(step, count))
        check(tasks, step, count)

    monkeypatch.setattr(ThreadTasks, "expect", expect)
    monkeypatch.setattr(ThreadTasks, "check", noting)
    text = synthetic.write_corpus(tmp_path / "text", count=1500, words=400)
    rsv_stream.train(text, tmp_path / "run", min_count=1, quiet=True, **{"dim": 3} | settings)
    assert {"count", "merge", "entropy", "svd", "vectors"} <= set(needs)
    assert {kind: needed for kind, needed in needs.items() if needed > foreseen[kind]} == {}


def test_a_large_vocabulary_is_refused_once_with_a_budget_that_does_for_all_steps(rsv, tmp_path):
    words = [synthetic.spelling(number) for number in range(150_000)]
    lines = (f"{words[number % 97]} {word} {words[number % 89]}\n" for number, word in enumerate(words))
    (tmp_path / "text").write_text("".join(lines))
    command = ["train", tmp_path / "text", "-o", tmp_path / "run", "--min-count", 1, "--dim", 3]
    command += ["--context", "positional", "--window", 5, "--memory"]
    at_start = re.search(r"at least (\d+MB)", rsv(*command, "100MB").err)[1]
    refused = rsv(*command, at_start)
    enough = re.search(r"150,000 words may need up to (\d+)MB", refused.err)[1]
    assert refused.status == 2 and f"{enough}MB is enough for every step" in refused.err
    assert int(enough) < 1.2 * int(at_start[:-2])
    finished = rsv(*command, f"{enough}MB")
    assert finished.status == 0 and "may need" not in finished.err
