import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rsv_stream.method.digest import digest, joined
from rsv_stream.method.strings import Index, Strings
from rsv_stream.store.words import pack, unpack

WORDS = st.lists(st.text("ab\x01é\uffff𝔘", max_size=4), max_size=40)


@given(WORDS)
def test_distinct_strings_are_numbered_by_first_appearance(words):
    strings = Strings.of(pack(words))
    firsts, numbers = strings.distinct()
    distinct = unpack(strings.take(firsts))
    assert distinct == list(dict.fromkeys(words))
    assert [distinct[number] for number in numbers] == words


@given(WORDS, WORDS)
def test_strings_are_found_even_when_all_hashes_collide(table, wanted):
    def colliding(words):
        return Strings.of(pack(words))._replace(hashes=np.zeros(len(words), np.uint64))

    expected = [table.index(word) if word in table else -1 for word in wanted]
    assert Index(colliding(table)).find(colliding(wanted)).tolist() == expected


@given(WORDS)
def test_order_is_by_falling_count_then_code_point(words):
    strings, counts = Strings.of(pack(words)), np.array([len(word) % 2 for word in words], np.int64)
    assert unpack(strings.take(strings.falling(counts))) == sorted(
        words, key=lambda word: (-(len(word) % 2), word)
    )


@given(WORDS.map(set).map(sorted).filter(len), st.randoms(use_true_random=False))
def test_the_leading_strings_are_the_start_of_that_order(words, pick):
    pick.shuffle(words)
    strings, most = Strings.of(pack(words)), pick.randint(1, len(words))
    counts = np.array([pick.randrange(3) for _ in words], np.int64)
    assert sorted(strings.leading(counts, most)) == sorted(strings.falling(counts)[:most])


@given(st.lists(st.integers(0, 3), min_size=2, unique=True), st.integers(0, 4))
def test_a_digest_depends_on_order_but_not_on_the_cut(tokens, cut):
    tokens, hashes = np.array(tokens, np.uint32), Strings.of(pack("abcd")).hashes
    assert joined([digest(tokens[:cut], hashes), digest(tokens[cut:], hashes)]) == digest(tokens, hashes)
    assert digest(tokens[::-1].copy(), hashes) != digest(tokens, hashes)
