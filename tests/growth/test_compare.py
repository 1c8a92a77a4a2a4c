import json
import lzma
import re

import numpy as np
import pytest
from scipy.stats import ortho_group

import rsv_stream
from rsv_stream import RsvError
from rsv_stream.limits import Limits
from rsv_stream.model.comparison import aligned_cosines
from tests.growth.runs import train


@pytest.mark.slow
def test_most_changes_planted_in_real_text_are_found(data, tmp_path, rsv):
    """The words are picked by rank alone, so some swaps are between words that behave alike."""
    with lzma.open(data / "corpus/enwiki-00.txt.xz", "rt", encoding="utf-8") as file:
        lines = file.readlines(8_000_000)
    before = train(iter(lines[::2]), tmp_path / "a", dim=50)
    planted = [word for word in before.words if word.isalpha()][100:600:25]
    swapped = dict(zip(planted, reversed(planted), strict=True))
    changed = (
        re.sub(r"\w+", lambda word: swapped.get(word[0].lower(), word[0]), line) for line in lines[1::2]
    )
    changes = rsv_stream.compare(before, train(changed, tmp_path / "b", dim=50), topn=len(planted))
    found = [change for change in changes if change.word in planted]
    assert len(found) >= len(planted) / 2  # 12 of these 20; chance would find fewer than one
    old, new = found[0].neighbors
    assert not set(old) & set(new)
    answer = json.loads(rsv("compare", tmp_path / "a", tmp_path / "b", "--json", "-n", 1).out)
    assert [each["word"] for each in answer] == [changes[0].word]
    shown = rsv("compare", tmp_path / "a", tmp_path / "b")
    assert shown.out.startswith(changes[0].word) and " ".join(new) in shown.out and not shown.err


def test_a_rotation_is_no_change_and_padding_neither():
    vectors = np.random.default_rng(0).normal(size=(200, 6))
    turned = np.pad(vectors, [(0, 0), (0, 2)]) @ ortho_group.rvs(8, random_state=0)
    np.testing.assert_allclose(aligned_cosines(vectors, 3 * turned), 1)
    np.testing.assert_allclose(aligned_cosines(turned, vectors), 1)


def test_warnings_and_refusals(first, second, tmp_path, rsv):
    train(None, second, context="window", dim=6)
    result = rsv("compare", first, second)
    assert result.status == 0 and "differ in --context, --dim" in result.err
    with pytest.raises(RsvError, match="lower --min-count"):
        rsv_stream.compare(first, second, min_count=10**6)
    train(iter([list("abcdefghijklm"), list("mlkjihgfedcba")] * 5), tmp_path / "other", dim=2)
    with pytest.raises(RsvError, match="share 0 words"):
        rsv_stream.compare(first, tmp_path / "other")


def test_blocks_and_files_of_vectors_give_the_same_answer(first, second, tmp_path, rsv):
    whole = rsv_stream.compare(first, second, min_count=1)
    blocks = rsv_stream.compare(first, second, min_count=1, limits=Limits(compared_values=100))
    rsv_stream.load(second).export(tmp_path / "second.bin")
    rsv_stream.load(first).export(tmp_path / "first.bin")
    files = rsv_stream.compare(tmp_path / "first.bin", tmp_path / "second.bin", topn=10_000)
    by_word, model = {change.word: change for change in files}, rsv_stream.load(first)
    for change, other in zip(whole, blocks, strict=True):
        assert (other.word, other.neighbors) == (change.word, change.neighbors)
        assert change.neighbors[0] == [word for word, _ in model.most_similar(change.word, topn=5)]
        assert [other.cosine, by_word[change.word].cosine] == pytest.approx([change.cosine] * 2, abs=1e-5)
        assert by_word[change.word].counts == (None, None)
    shown = rsv("compare", first, tmp_path / "second.bin").out
    assert "no test" in shown and "rsv change" in shown
