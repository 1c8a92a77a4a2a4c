"""Text from Python."""

import tracemalloc

import numpy as np
import pytest

import rsv_stream
from rsv_stream import RsvError
from tests.corpus.reading import sentences


def test_strings_are_documents_and_lists_are_sentences():
    items = ["One.", "Two\nlines", ["6 000", "a\nb", "", "x\u00a0y."], np.array(["z"]), [], "\ud83d"]
    assert sentences(iter(items)) == ["One .", "Two", "lines", "6_000 a_b x_y.", "z", "\ufffd"]


def test_settings_apply_to_strings():
    assert sentences(["a, b"], format="tokens") == ["a, b"]
    assert sentences(iter(["a\r\nb\r\n\r\nc", "d"]), unwrap=True) == ["a b", "c", "d"]
    with pytest.raises(RsvError, match="is for files"):
        sentences(["a b"], format="jsonl")


@pytest.mark.parametrize(
    "items", [["a short one"] * 120_000, ["word " * 500_000 + "end"], ["a b\n" * 550_000]]
)
def test_text_of_several_batches_stays_whole(items):
    assert sentences(iter(items)) == "\n".join(items).splitlines()


@pytest.mark.parametrize("item", [None, float("nan"), b"bytes", {"body": "a"}, ["a", 1]])
def test_an_item_that_is_no_text(item, capfd):
    with pytest.raises(RsvError, match="item 2 of the corpus"):
        sentences(["a b", item])
    assert sentences([item, "a b"], on_error="skip") == ["a b"]
    assert "skipped 1 bad" in capfd.readouterr().err


def test_fields_take_little_memory():
    def peak(documents):
        records = ({"text": "a short one", "year": number} for number in range(documents))
        tracemalloc.start()
        try:
            assert sum(1 for _ in rsv_stream.tokenize(records, fields="year")) == documents
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    sentences(["loads the kernels"])
    assert peak(20_000) - peak(10) < 20_000 * 500
