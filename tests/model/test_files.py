import bz2
import gzip
import lzma
import pickle

import numpy as np
import pytest

from rsv_stream import RsvError
from rsv_stream.model.model import open_vectors
from rsv_stream.model.vectors import WordVectors
from tests.model.runs import WORDS, random_vectors

ONE_TWO = np.array([1, 2], "<f4").tobytes()


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "vectors").write_bytes(content)
        return open_vectors(tmp_path / "vectors")

    return read


@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize("options", [{}, {"binary": True}, {"write_header": False}])
def test_files_written_by_gensim(tmp_path, read, compress, options):
    given = random_vectors(dim=100)  # so large that rows straddle the chunks that are read
    WordVectors(WORDS, given).to_gensim().save_word2vec_format(str(tmp_path / "theirs"), **options)
    vectors = read(compress((tmp_path / "theirs").read_bytes()))
    assert vectors.words == WORDS
    np.testing.assert_array_equal(vectors.vectors, given)


@pytest.mark.parametrize(
    "content",
    [
        b"2 2\na 1 2 \nb 1 2 \n",
        b"\xef\xbb\xbf2 2\r\na 1.0 2e0\r\n\r\nb +1 2",
        b"\xef\xbb\xbfa\t1\t2\nb  1  2\n\n",
        "\n2 2\na 1 2\nb 1 2\n".encode("utf-16"),
        b"3 2\na 1 2\nb 1 2\na 5 6\n",
        b"2 2\na " + ONE_TWO + b"\nb " + ONE_TWO + b"\n",
    ],
    ids=["trailing spaces", "Windows", "tabs", "UTF-16", "a word twice", "the original's binary"],
)
def test_other_ways_to_write_the_same(read, content):
    vectors = read(content)
    assert (vectors.words, vectors.vectors.tolist()) == (["a", "b"], [[1, 2], [1, 2]])


def test_words_with_spaces(read):
    assert read(b"the 1 2\n. . . 3 4\nat name@domain.com 5 6\n").words == [
        "the",
        ". . .",
        "at name@domain.com",
    ]


def test_case_and_numbers_follow_the_vocabulary(read):
    folded, cased = read(b"<UNK> 1 1\nking 1 2\n<num> 3 4\n"), read(b"King 1 2\nqueen 1 2\n1984 3 4\n")
    assert [folded.find(word) for word in ("King", "7", "<UNK>")] == [1, 2, 0]
    assert [cased.find(word) for word in ("King", "Queen", "1984", "7")] == [0, None, 2, None]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "holds no vectors"),
        (b"3 2\na 1 2\n", "holds 1 vectors where its first line promises 3"),
        (b"2 2\na 1 2\n\nb 1\n", "line 4: expected a word and 2 numbers"),
        (b"a 1 2\nb 1 2 3\n", "line 2: expected"),
        (b"1 2\na 1,5 2,5\n", "line 2: expected"),
        (b"This is a corpus .\n", "line 1: expected"),
        (b"a 1 2\nb nan 2\n", "'b' holds infinity or NaN"),
        (b"a 1 2\nb 1e99 2\n", "'b' holds infinity or NaN"),
        (b"caf\xe9 1 2\n", "not UTF-8"),
        (b"2 2\na " + ONE_TWO + b"b " + ONE_TWO[:5], "ends in the middle"),
        (gzip.compress(b"a 1 2\n", mtime=0)[:-9], "truncated"),
        (pickle.dumps({}), "save_word2vec_format"),
        (b"\xba\x16\x4f\x2f\x0c\0\0\0", r"\.vec"),
    ],
)
def test_faults_are_named(read, content, message):
    with pytest.raises(RsvError, match=message):
        read(content)


def test_runs_and_missing_paths(run, tmp_path):
    assert open_vectors(run).words == WORDS
    with pytest.raises(RsvError, match="there is no run at"):
        open_vectors(tmp_path / "absent.zarr")
    with pytest.raises(RsvError, match="does not exist"):
        open_vectors(tmp_path / "absent.txt")
