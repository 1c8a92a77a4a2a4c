import json
import lzma
import re

import numpy as np
import pytest
from scipy.stats import ortho_group

import rsv_stream
from rsv_stream import RsvError
from rsv_stream.method.change import aligned_cosines
from tests.growth.runs import train

SWAPPED = {"large": "government", "government": "large"}


def test_a_change_planted_in_real_text_is_found(data, tmp_path, rsv):
    with lzma.open(data / "corpus/enwiki-00.txt.xz", "rt", encoding="utf-8") as file:
        lines = file.readlines(8_000_000)
    changed = (
        re.sub(r"\b(large|government)\b", lambda match: SWAPPED[match[0]], line) for line in lines[1::2]
    )
    before, after = train(iter(lines[::2]), tmp_path / "a", dim=50), train(changed, tmp_path / "b", dim=50)
    changes = rsv_stream.compare(before, after)
    assert {change.word for change in changes[:5]} > set(SWAPPED)
    old, new = next(change.neighbors for change in changes if change.word == "large")
    assert "small" in old and not set(old) & set(new)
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
