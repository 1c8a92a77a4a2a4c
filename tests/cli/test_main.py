import re
from collections import Counter

import pytest

from tests.synthetic import write_corpus


@pytest.mark.parametrize(("typed", "meant"), [("trian", "train"), ("neighbours", "neighbors")])
def test_a_mistyped_command_gets_the_one_that_was_meant(rsv, typed, meant):
    result = rsv(typed, "anything")
    assert result.status == 2 and f"did you mean `rsv {meant}`" in result.err


@pytest.mark.parametrize("flag", ["--help", "-h", "--version"])
def test_flags_are_not_taken_for_mistyped_commands(rsv, flag):
    with pytest.raises(SystemExit, match="0"):
        rsv(flag)


def listed_options(rsv, capfd, *args):
    with pytest.raises(SystemExit, match="0"):
        rsv(*args)
    return set(re.findall(r"^  (?:-\w(?: \S+)?, )?(--[a-z-]+)", capfd.readouterr().out, re.MULTILINE))


@pytest.mark.parametrize("command", ["train", "update", "merge"])
def test_help_is_short_and_help_all_has_the_rest(rsv, capfd, command):
    common, every = (listed_options(rsv, capfd, command, flag) for flag in ("--help", "--help-all"))
    assert len(common) < 20 and {"--dim", "--help-all"} <= common
    assert "--smoothing" in every - common and common - every == {"--help-all"}


def test_a_log_has_a_few_lines_for_each_stage(rsv, tmp_path):
    corpus = write_corpus(tmp_path / "text.txt", 0, 300)
    log = rsv("train", corpus, "-o", tmp_path / "run", "--dim", 4, "--svd-passes", 8).err
    stages = Counter(re.match("[^,:]*", line)[0] for line in log.splitlines())
    assert stages["reading the text"] == 1 and max(stages.values()) <= 4
