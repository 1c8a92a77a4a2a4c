"""The words that the rules for prose know. Each has at most eight ASCII characters, in lower case."""

import numpy as np

from rsv_stream.corpus.tokens.interning import Words, first_bytes, lower_ascii, packed
from rsv_stream.native.intrinsics import Bytes, word_at
from rsv_stream.native.jit import subroutine

ABBREVIATION, IF_CAPITAL, STARTER, PREFIX, UNIT, CLITIC, ELISION, FUSED_3, FUSED_2, SCHEME, PLACEHOLDER = (
    1 << i for i in range(11)
)

_WORDS = {
    # These keep their full stop.
    ABBREVIATION: """
        mr mrs messrs dr drs prof st jr sr mt ft lt sgt capt cpl pvt maj cmdr adm brig gov govt pres supt
        mme mlle inc ltd corp co bros dept attn univ assn ave blvd rd hwy apt ste esq etc vs v cf viz approx
        ca c pp vol vols eds ibid esp incl ext tel feb apr jul aug sep sept oct nov dec tue tues thur thurs
        fri calif fla ariz colo conn okla tenn bzw usw vgl nr sra
    """,
    # So do these when written with a capital; without one they are words.
    IF_CAPITAL: "ms no nos fig figs gen col sen rep rev hon fr jan mar jun mon wed thu sat ch sec op ph",
    # With a capital, these show that the abbreviation before them ended a sentence.
    STARTER: """
        a after also although an and are as at because before but by during for from he her his how however
        i if in is it its many most my no now on one our please she since so some such thanks that the their
        then there these they this those thus to today we what when where which while who why with you your
    """,
    # These keep their hyphen.
    PREFIX: """
        anti bi co counter de e ex extra hyper inter intra macro micro mid mini mis multi neo non pan post
        pre pro proto pseudo psycho quasi re semi socio sub super trans tri ultra un vice
    """,
    # These are split from a number.
    UNIT: "am pm k m mm cm km ft mi mph kg mg lb lbs oz ml kb mb gb hz mhz ghz mw hr hrs min mins yr yrs bn",
    CLITIC: "'s 'm 'd 'll 're 've n't",
    ELISION: "c' d' j' l' m' n' s' t' qu' jusqu' lorsqu' puisqu' un' all' dall' dell' nell' sull'",
    # Two words written as one, by the length of the second. None is a common word of another language.
    FUSED_3: "cannot",
    FUSED_2: "gonna wanna gotta didnt doesnt isnt wasnt arent havent hasnt couldnt wouldnt shouldnt youre",
    SCHEME: "www. mailto:",
    PLACEHOLDER: "<unk> <num>",
}
_PRIME = 4093


def words_with(roles: int) -> list[str]:
    """The words that have any of these roles."""
    return [word for role, words in _WORDS.items() if role & roles for word in words.split()]


def _table() -> Words:
    """Open addressing: a word, then its roles."""
    table = np.zeros(4 * _PRIME, np.int64)
    for role, words in _WORDS.items():
        for key in map(packed, words.split()):
            slot = 2 * (key % _PRIME)
            while table[slot] not in (0, key):
                slot += 2
            table[slot] = key
            table[slot + 1] |= role
    return table


_TABLE = _table()


@subroutine
def listed(shapes: Bytes, start: int, stop: int, roles: int) -> bool:
    """Whether `shapes[start:stop]`, in any case, has one of these roles."""
    if not 0 < stop - start <= 8:
        return False
    key = lower_ascii(first_bytes(word_at(shapes, start), stop - start))
    slot = 2 * (key % _PRIME)
    while word_at(_TABLE, slot) != key and word_at(_TABLE, slot) != 0:
        slot += 2
    return bool(word_at(_TABLE, slot + 1) & roles)
