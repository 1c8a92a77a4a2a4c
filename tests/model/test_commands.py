import json

import numpy as np
import pytest

from rsv_stream import load
from rsv_stream.bilexical.tailored import KIND, write_tailored
from rsv_stream.cli.terminal import print_table, shown
from rsv_stream.store.parts import pack
from rsv_stream.store.run import Run


def test_neighbors(rsv, run):
    result = rsv("neighbors", run, "King", "-n", 3, "queen")
    expected = [
        [
            word,
            *(
                cell
                for near, cosine in load(run).most_similar(word, topn=3)
                for cell in (shown(near), f"{cosine:.3f}")
            ),
        ]
        for word in ("King", "queen")
    ]
    assert ([block.split() for block in result.out.split("\n\n")], result.err, result.status) == (
        expected,
        "",
        0,
    )


def test_a_typo_does_not_cost_the_other_answers(rsv, run):
    result = rsv("neighbors", run, "kinng", "queen", "--json", "--among", 4)
    assert {word for word, _ in json.loads(result.out)["queen"]} == {"the", "king", "man"}
    assert (result.status, result.err) == (2, "rsv: 'kinng' is not in the vocabulary: did you mean 'king'?\n")


def test_analogy_on_a_file(rsv, tmp_path):
    (tmp_path / "v").write_text("man 1 0 0\nking 1 0 1\nwoman 0 1 0\nprince 1 0 0.9\nqueen 0 1 1\n")
    assert rsv("analogy", tmp_path / "v", "man", "king", "woman", "-n", 1).out == "queen  0.959\n"


def test_export_to_a_file_and_to_standard_output(rsv, run, tmp_path):
    assert rsv("export", run, tmp_path / "v.txt").status == 0
    assert rsv("export", run, "-").out == (tmp_path / "v.txt").read_text("utf-8")
    assert rsv("export", run, "-", "--to", "counts").out == "king\tthe\t3\n"


def test_both_sides_of_a_tailored_model(rsv, tmp_path):
    run, rows = Run(tmp_path / "amod"), np.eye(2, dtype=np.float32)
    record = {"lowercase": True, "fold_numbers": True, "report": {"rank": 2, "queries": {"train": 2}}}
    arrays = {
        "query_words": pack(["cat", "dog"]),
        "queries": rows,
        "candidate_words": pack(["big", "red"]),
        "candidates": 2 * rows,
    }
    run.publish(KIND, model=write_tailored(run, record, arrays))
    assert rsv("neighbors", run.name, "Cat").out == "Cat\n  dog  0.000\n"
    assert rsv("export", run.name, "-", "--side", "candidate").out == "2 2\nbig 2.0 0.0\nred 0.0 2.0\n"


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["neighbors", "king", "-n", "0"], "from 1 up"),
        (["neighbors", "king", "--side", "query"], "tailored model"),
        (["analogy", "man", "king", "wman"], "did you mean 'woman'"),
        (["export", "-", "--to", "projector"], "name a local folder"),
    ],
)
def test_mistakes(rsv, run, args, message):
    result = rsv(args[0], run, *args[1:])
    assert (result.status, result.out) == (2, "")
    assert message in result.err


def test_words_cannot_command_the_terminal(rsv, run):
    out = rsv("neighbors", run, "\x1b[31m", "king", "-n", 300).out
    assert ("\x1b" in out, out.count("\\x1b[31m"), out.count("[b]")) == (False, 2, 2)
    assert shown("a\u202eb\udcff\u200d\n") == "a\\u202eb\\udcff\u200d\\n"


def test_columns_line_up_in_any_script(capsys):
    print_table([["東京", "1"], ["e\u0301", "10"], ["abc", "100"]], "<>")
    assert capsys.readouterr().out == "東京    1\ne\u0301      10\nabc   100\n"
