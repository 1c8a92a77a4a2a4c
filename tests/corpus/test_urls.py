"""Which URLs are one source, and which answers are the file."""

import gzip
import hashlib

import fsspec
import pytest

import rsv_stream
from rsv_stream import RsvError
from tests.corpus.hosts import HASTY, refusing, serving
from tests.corpus.reading import lines_of, shards_of, skipping

LINES = [f"line {number} of the corpus" for number in range(6000)]
BODY = "\n".join(LINES).encode()
TEXT = b"the river runs past the old mill and the mill turns by the river "
JOB = {"dim": 2, "min_count": 1, "workers": 1, "quiet": True, "preset": "paper", "theta": 0.5}


@pytest.mark.parametrize("body", [BODY, gzip.compress(BODY, mtime=0)])
@pytest.mark.parametrize(("ranges", "lengths"), [(True, True), (False, True), (False, False)])
def test_a_file_is_split_only_where_the_server_allows(body, ranges, lengths):
    with serving({"/a": body}, ranges=ranges, lengths=lengths) as site:
        shards = shards_of(f"{site.url}/a", shard_size=50_000)
        assert len(shards) == (3 if ranges and body == BODY else 1)
        assert hashlib.md5(body).hexdigest() in shards[0].source.stamp
        assert lines_of(f"{site.url}/a", shard_size=50_000) == LINES


def test_a_passing_error_is_tried_again():
    with serving({"/a": BODY}, intercept=refusing((503, {}), (502, {}))) as site:
        assert lines_of(f"{site.url}/a", limits=HASTY) == LINES


def test_a_broken_download_is_no_bad_file_to_skip():
    with (
        serving({"/a": BODY}, ranges=False, cut=100_000) as site,
        pytest.raises(RsvError, match="cannot read"),
    ):
        skipping(f"{site.url}/a", limits=HASTY)


@pytest.mark.parametrize("status", [201, 202, 203, 204, 300, 304])
@pytest.mark.parametrize("method", ["HEAD", "GET"])
def test_only_the_file_is_the_corpus(rsv, status, method):
    with serving({"/a": BODY}, intercept=refusing((status, {}, b"being prepared"), method=method)) as site:
        result = rsv("tokenize", f"{site.url}/a", "--on-error", "skip")
    assert (result.status, result.out) == (2, "") and f"HTTP status {status}" in result.err


def test_only_the_file_is_the_corpus_in_a_chain(rsv):
    with serving({}, intercept=lambda _: (202, {}, b"being prepared")) as site:
        result = rsv("tokenize", f"simplecache::{site.url}/a")
    assert (result.status, result.out) == (2, "") and "HTTP status 202" in result.err


def test_a_gated_file_is_told_at_once(rsv):
    with serving({"/a": BODY}, intercept=refusing((403, {"X-Error-Code": "GatedRepo"}))) as site:
        assert "HTTP status 403" in rsv("tokenize", f"{site.url}/a").err


def test_s3_keys_in_the_url_are_refused_unseen(rsv):
    message = rsv("tokenize", "s3://key:hunter/2@bucket/a").err
    assert "s3://bucket/a: give S3 keys as AWS_ACCESS_KEY_ID" in message and "hunter" not in message


@pytest.mark.parametrize("tail", ["", "/*", "/std::vector.txt"])
def test_a_key_may_hold_two_colons(rsv, tail):
    fsspec.filesystem("memory").pipe("/colons::test/std::vector.txt", b"text")
    assert rsv("tokenize", f"memory://colons::test{tail}").out == "text\n"


def test_a_suffix_counts_before_a_query(rsv):
    with serving({"/a.html": b"Some <b>bold</b> text"}) as site:
        assert rsv("tokenize", f"{site.url}/a.html?page=2").out == "some bold text\n"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("/get?f=a.txt", "/get?f=b.txt"),
        ("/v1/@me/a.txt", "/v2/@me/a.txt"),
        ("/a.txt", "/a.txt?page=2"),
        ("/get.php?token=a", "/get.php?token=b"),
    ],
)
@pytest.mark.slow
def test_urls_that_pick_other_files_are_other_sources(tmp_path, first, second):
    texts = {first: TEXT + b"apple", second: TEXT + b"melon"}
    dated = {"Last-Modified": "Mon, 01 Jan 2024 00:00:00 GMT"}  # and their sizes are equal too
    with serving({}, intercept=lambda request: (200, dated, texts[request.path])) as site:
        rsv_stream.train(site.url + first, tmp_path / "run", **JOB)
        with pytest.raises(RsvError, match="would drop"):
            rsv_stream.train(site.url + second, tmp_path / "run", **JOB)
        model = rsv_stream.update(tmp_path / "run", site.url + second, quiet=True)
    assert "apple" in model and "melon" in model


@pytest.mark.parametrize(
    "form", ["/get?f=a&X-Amz-Date={0}&X-Amz-Signature={0}", "/get?se={0}&sp=r&sig={0}", "/a.txt?secret{0}"]
)
def test_a_url_that_is_signed_anew_is_the_same_source(tmp_path, form):
    with serving({"/get": TEXT, "/a.txt": TEXT}) as site:
        urls = [site.url + form.format(number) for number in range(4)]
        rsv_stream.train(urls[:2], tmp_path / "run", **JOB)
        with pytest.raises(RsvError, match="already in the run"):
            rsv_stream.update(tmp_path / "run", urls[2], quiet=True)
        assert len(site.gets()) == 1
        site.files = dict.fromkeys(site.files, b"another " + TEXT[4:])
        with pytest.raises(RsvError, match="would drop"):
            rsv_stream.update(tmp_path / "run", urls[3], quiet=True)
