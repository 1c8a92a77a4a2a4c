"""A refusal names the flag that helps, and that flag does help."""

import random
import re

from tests.synthetic import spelling, write_corpus


def test_numeric_ids_are_told_of_no_fold_numbers(rsv, tmp_path):
    pick = random.Random(0)
    baskets = (" ".join(str(pick.randrange(1000, 1200)) for _ in range(8)) for _ in range(500))
    (tmp_path / "ids").write_text("\n".join(baskets))
    command = ["train", tmp_path / "ids", "-o", tmp_path / "run", "--format", "tokens", "--preset", "paper"]
    result = rsv(*command)
    assert result.status == 2 and "--no-fold-numbers" in result.err
    assert rsv(*command, "--no-fold-numbers").status == 0


def test_a_tiny_corpus_that_subsampling_empties_is_told_of_subsample(rsv, tmp_path):
    command = ["train", write_corpus(tmp_path / "text", count=40, words=30), "-o", tmp_path / "run"]
    command += ["--preset", "semantic", "--thinning", "draw", "--dim", 10, "--subsample"]
    result = rsv(*command, 1e-9)
    assert result.status == 2 and "--subsample none" in result.err
    assert rsv(*command, "none").status == 0


def test_a_huge_vocabulary_is_told_of_max_words(rsv, tmp_path):
    words = [spelling(number) for number in range(200_000)]
    (tmp_path / "text").write_text("".join(f"{words[at % 97]} {word} wa\n" for at, word in enumerate(words)))
    command = ["train", tmp_path / "text", "-o", tmp_path / "run", "--min-count", 1, "--dim", 3]
    command += ["--preset", "paper", "--contexts", 500_000, "--theta", 0.5, "--quiet", "--memory"]
    command.append(re.search(r"at least (\d+MB)", rsv(*command, "100MB").err)[1])
    result = rsv(*command)
    assert result.status == 2 and "--max-words" in result.err.splitlines()[-1]
    assert rsv(*command, "--max-words", 1000).status == 0
