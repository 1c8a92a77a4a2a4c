import random
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "pipelines" / "paper.py"
TAGS = ("DET", "ADJ", "NOUN", "VERB")


@pytest.fixture
def paper(tmp_path):
    """Runs the script on a toy language, in which each word's head is the next word."""
    rng = random.Random(0)
    words = {tag: [tag.lower() + letter for letter in "abcdef"] for tag in TAGS}

    def sentences(count):
        return [[(rng.choice(words[tag]), tag) for tag in TAGS[rng.randrange(3) :]] for _ in range(count)]

    (tmp_path / "corpus.txt").write_text("".join(" ".join(dict(s)) + "\n" for s in sentences(600)))
    for role in ("train", "dev", "test"):
        lines = [
            f"{n}\t{word}\t_\t{tag}\t{tag}\t_\t{(n + 1) % (len(s) + 1)}\tdep\t_\t_\n" + "\n" * (n == len(s))
            for s in sentences(60)
            for n, (word, tag) in enumerate(s, 1)
        ]
        (tmp_path / f"toy-{role}.conllu").write_text("".join(lines))
    everything = [word for group in words.values() for word in group]
    pairs = (" ".join([*rng.sample(everything, 2), str(rating)]) + "\n" for rating in range(20))
    (tmp_path / "pairs.txt").write_text("".join(pairs))
    (tmp_path / "given.txt").write_text("".join(f"{w} {rng.random()} {rng.random()}\n" for w in everything))

    def run(*options):
        usual = "corpus.txt --format tokens -o out --treebank toy-train.conllu --similarity pairs.txt"
        command = [sys.executable, SCRIPT, *usual.split(), "--grid=smoke", "--workers=1", *options]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    return run


@pytest.mark.slow
def test_every_study_runs_and_resumes(paper, tmp_path):
    given = ("--vectors", "skip-gram=given.txt:12.5")
    first = paper(*given)
    assert first.returncode == 0, first.stderr
    for row in ("ancestors", "tf-icf", "HPCA", "random indexing", "CBOW", "skip-gram | 12.5"):
        assert f"\n| {row} |" in first.stdout
    assert "time of CBOW" in first.stderr
    assert "time of skip-gram" not in first.stderr
    assert len(list(tmp_path.glob("out/*.md"))) == 10
    assert len(list(tmp_path.glob("out/*.png"))) == 8

    next(file for file in tmp_path.glob("out/results/*") if '"uas"' in file.read_text()).unlink()
    second = paper(*given, "--skip", "entropy", "--skip", "contexts")  # these only draw, and read counts
    assert second.stdout.startswith("### Figures 5")
    assert first.stdout.endswith(second.stdout)
    assert [line.split()[0] for line in second.stderr.splitlines() if line.startswith("  ")] == ["parse"]


@pytest.mark.slow
def test_a_mistake_is_refused_before_any_work(paper, tmp_path):
    result = paper("--glove", "nowhere")
    assert result.returncode == 2
    assert "there is no vocab_count in nowhere" in result.stderr
    assert not (tmp_path / "out").exists()
