import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rsv_stream.method.hashing import digest, joined
from rsv_stream.method.strings import Index, Strings
from rsv_stream.store.parts import pack, unpack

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


@given(st.lists(st.integers(0, 3), min_size=2, unique=True), st.integers(0, 4))
def test_a_digest_depends_on_order_but_not_on_the_cut(tokens, cut):
    tokens, hashes = np.array(tokens, np.uint32), Strings.of(pack("abcd")).hashes
    assert joined([digest(tokens[:cut], hashes), digest(tokens[cut:], hashes)]) == digest(tokens, hashes)
    assert digest(tokens[::-1].copy(), hashes) != digest(tokens, hashes)
