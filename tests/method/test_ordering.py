import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rsv_stream.method.strings import Strings, falling, leading
from rsv_stream.store.parts import pack, unpack

# Shared starts of each length around the eight bytes that a sorting key can hold.
STARTS = st.sampled_from(["", "a" * 6, "a" * 7, "a" * 8, "https://a.b/"])
WORDS = st.builds(str.__add__, STARTS, st.text("ab\x00\x01é\uffff𝔘", max_size=4))
COUNTED = st.dictionaries(WORDS, st.sampled_from([0, 1, 2, 2**32, 2**62]), max_size=60)


def arrays(counted):
    return Strings.of(pack(list(counted))), np.array(list(counted.values()), np.int64)


def ranked(counted):
    return sorted(counted, key=lambda word: (-counted[word], word))


@given(COUNTED)
def test_order_is_by_falling_count_then_code_point(counted):
    strings, counts = arrays(counted)
    assert unpack(strings.take(falling(strings, counts))) == ranked(counted)


@given(st.lists(WORDS, max_size=40))
def test_that_holds_for_repeated_strings(words):
    strings, counts = Strings.of(pack(words)), np.array([len(word) % 2 for word in words], np.int64)
    expected = sorted(words, key=lambda word: (-(len(word) % 2), word))
    assert unpack(strings.take(falling(strings, counts))) == expected


def test_that_holds_for_many_counts_and_long_ties():
    random = np.random.default_rng(0)
    counted = {f"https://a.b/{number}": int(random.zipf(1.2)) for number in random.permutation(5000)}
    strings, counts = arrays(counted)
    assert unpack(strings.take(falling(strings, counts))) == ranked(counted)


@given(COUNTED.filter(len), st.data())
def test_the_leading_strings_are_the_start_of_that_order(counted, data):
    (strings, counts), most = arrays(counted), data.draw(st.integers(1, len(counted)))
    assert sorted(unpack(strings.take(leading(strings, counts, most)))) == sorted(ranked(counted)[:most])
