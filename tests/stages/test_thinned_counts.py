"""Counts that are thinned by weights, mixed contexts and whole lines, beside plain counts."""

import random
from collections import Counter
from dataclasses import replace

import pytest

import rsv_stream
from tests import oracles, synthetic
from tests.stored import pair_counts

QUICK = {
    "preset": "paper",
    "dim": 2,
    "theta": 0.5,
    "svd_passes": 1,
    "min_count": 3,
    "quiet": True,
    "format": "tokens",
}


def write(path, sentences):
    path.write_text("\n".join(map(" ".join, sentences)))
    return path


def bag_counts(sentences, kept, bag, window, steps):
    """Widths are whole 64ths, and weights whole 60ths."""
    counts = Counter()
    for sentence in sentences:
        padded = ["<s>", *sentence, "</s>"]
        for place, word in enumerate(padded):
            for step in steps if word in kept else ():
                distance, at = 1, place + step
                while 0 <= at < len(padded) and distance < window + 0.5:
                    if padded[at] in bag:
                        counts[word, padded[at]] += round(60 / distance) / 60
                    distance += max(round(64 * kept.get(padded[at], 1)), 4) / 64
                    at += step
    return counts


@pytest.mark.parametrize("one_line", [False, True])
@pytest.mark.parametrize("kind", ["left", "window", "positional", "mixed"])
def test_thinned_counts_equal_a_plain_count_however_the_text_is_cut(kind, one_line, tmp_path, small_tasks):
    pick, sentences = random.Random(f"{kind}{one_line}"), synthetic.sentences(5, 150, 200)
    sentences = [[word for sentence in sentences for word in sentence]] if one_line else sentences
    rate, window = pick.choice([1e-5, 2e-3]), pick.choice([1, 5, 15])
    settings = {"context": kind, "window": window, "subsample": rate, "bag_words": 40, "positional_words": 9}
    cut = {"limits": replace(small_tasks, segment_tokens=300), "shard_size": 700, "positional_weight": 3}
    model = rsv_stream.train(write(tmp_path / "text", sentences), tmp_path / "run", **QUICK | settings | cut)
    shares = model.frequencies / model.frequencies.sum()
    kept = {word: min(1, (rate / share) ** 0.5) for word, share in zip(model.words, shares, strict=True)}
    if kind == "positional":
        plain = oracles.window_counts(sentences, set(kept), kind, window)
    else:
        bag = set(model.words[:40]) if kind == "mixed" else {*kept, "<s>", "</s>"}
        plain = bag_counts(sentences, kept, bag, window, [-1] if kind == "left" else [-1, 1])
    if kind == "mixed":
        near = {*model.words[:9], "<s>", "</s>"}
        positional = oracles.window_counts(sentences, set(kept), "positional", 2)
        plain.update({key: 3 * count for key, count in positional.items() if key[1][:-3] in near})
    expected = {key: count * kept[key[0]] * kept.get(key[1].split("@")[0], 1) for key, count in plain.items()}
    found = {key: float(count) for key, count in pair_counts(tmp_path / "run").items()}
    unit = 32 * (60 if kind != "positional" or window > 1 else 1)
    assert found == pytest.approx(expected, abs=1 / unit)


def test_a_line_is_one_context_up_to_its_reach(tmp_path, small_tasks):
    sentences = [
        *synthetic.sentences(6, 80, 60),
        [word for some in synthetic.sentences(7, 70, 60) for word in some],
    ]
    cut = {"limits": replace(small_tasks, segment_tokens=200), "shard_size": 500}
    model = rsv_stream.train(
        write(tmp_path / "text", sentences), tmp_path / "run", **QUICK | cut, context="line"
    )
    expected = Counter(
        (word, other)
        for sentence in sentences
        for place, word in enumerate(sentence)
        for at, other in enumerate(sentence)
        if 0 < abs(at - place) <= 255 and word in model and other in model
    )
    assert pair_counts(tmp_path / "run") == expected


@pytest.mark.parametrize("preset", ["semantic", "best", "ids"])
def test_no_word_of_a_repeated_footer_is_left_without_counts(preset, tmp_path):
    footer = ["all", "rights", "are", "reserved", "by", "the", "publisher"]
    text = write(tmp_path / "text", synthetic.sentences(8, 300) + [footer] * 20_000)
    rsv_stream.train(text, tmp_path / "run", preset=preset, dim=4, quiet=True)
    assert set(footer) <= {word for word, _ in pair_counts(tmp_path / "run")}
