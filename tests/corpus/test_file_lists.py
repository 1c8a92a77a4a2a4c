"""`--files-from`, as for Common Crawl's lists of paths."""

import gzip
from dataclasses import replace

import pytest

import rsv_stream
from rsv_stream import RsvError
from rsv_stream.corpus.inputs import gather, listed_files
from rsv_stream.settings import Settings
from rsv_stream.stages.read import bundles, plan
from tests.corpus.hosts import HASTY, refusing, serving
from tests.corpus.reading import written
from tests.faults.jobs import contents

PATHS = [f"crawl-data/segments/{number}.warc.wet.gz" for number in range(24)]
JOB = {
    "preset": "paper",
    "dim": 3,
    "theta": 0.5,
    "min_count": 1,
    "fold_numbers": False,
    "quiet": True,
    "limits": HASTY,
}


def wet(number):
    text = " ".join(f"w{(number + 1) * place % 23}" for place in range(40 + number)).encode()
    header = b"WARC/1.0\r\nWARC-Type: conversion\r\nContent-Length: %d\r\n\r\n" % len(text)
    return gzip.compress(header + text + b"\r\n\r\n", mtime=0)


@pytest.fixture
def crawl():
    files = {f"/{path}": wet(number) for number, path in enumerate(PATHS)}
    with serving(files | {"/wet.paths.gz": gzip.compress("\n".join(PATHS).encode())}) as site:
        site.job = JOB | {"files_from": f"{site.url}/wet.paths.gz", "base_url": site.url}
        yield site


@pytest.mark.parametrize(
    "content",
    [
        b"a/1.gz\nb c.txt\n",
        b'\xef\xbb\xbf# the list\r\n\r\n./a/1.gz \r\n"b c.txt"',
        "/a/1.gz\nb c.txt\n".encode("utf-16"),
        gzip.compress(b"%b  a/1.gz\n%b *b c.txt\n" % (b"0f" * 32, b"0f" * 32)),
    ],
)
@pytest.mark.parametrize(
    ("base", "form"), [("s3://b/p/", "s3://b/p/{}"), ("http://h/p?k=1", "http://h/p/{}?k=1")]
)
def test_a_list_as_people_save_it(tmp_path, content, base, form):
    settings = Settings(files_from=written(tmp_path, content), base_url=base)
    assert listed_files(settings) == [form.format("a/1.gz"), form.format("b c.txt")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n# nothing\n", "lists no files"),
        ("\ncrawl-data/1.gz", "line 2: .*--base-url"),
        ("<html>", "line 1: this is no path"),
        ("a\tb", "line 1: this is no path"),
    ],
)
def test_a_bad_list_is_named(tmp_path, content, message):
    with pytest.raises(RsvError, match=message):
        listed_files(Settings(files_from=written(tmp_path, content)))


def test_the_command_reads_named_and_listed_files(tmp_path, rsv):
    listing = written(tmp_path, "second", "list")
    first, _ = written(tmp_path, "one", "first"), written(tmp_path, "two", "second")
    assert rsv("tokenize", first, "--files-from", listing, "--base-url", tmp_path).out == "one\ntwo\n"
    assert "--files-from" in rsv("train", "-o", tmp_path / "run", "--base-url", tmp_path).err


@pytest.mark.parametrize("listed", [True, False])
def test_many_addresses_are_planned_with_one_request(tmp_path, crawl, listed):
    urls = [f"{crawl.url}/{PATHS[0]}", *(f"{crawl.url}/{number}.txt" for number in range(2000))]
    settings = Settings(files_from=written(tmp_path, "\n".join(urls)) if listed else None)
    wanted = bundles(gather(None if listed else urls, settings).sources, settings)
    assert len(plan(None, wanted, settings)) == len(urls) and len(crawl.requests) == 1


@pytest.mark.slow
def test_a_crawl_is_fetched_once_through_throttling_and_a_stop(tmp_path, crawl):
    throttle = refusing(None, None, (403, {}), None, (503, {}))
    crawl.intercept = lambda request: (400, {}) if "/17." in request.path else throttle(request)
    with pytest.raises(RsvError, match=r"17\.warc\.wet\.gz: HTTP status 400"):
        rsv_stream.train(None, tmp_path / "run", **crawl.job, workers=1)
    before, crawl.intercept = len(crawl.gets("segments")), lambda request: None
    rsv_stream.train(None, tmp_path / "run", **crawl.job)
    assert before > 4 and len(crawl.gets("segments")) == len(PATHS) + 3  # two refusals and the stop
    assert not any("Range" in request.headers for request in crawl.requests)

    copies = [written(tmp_path, wet(number), f"{number}.gz") for number in range(len(PATHS))]
    rsv_stream.train(copies, tmp_path / "local", **JOB)
    assert contents(tmp_path / "run") == contents(tmp_path / "local")


@pytest.mark.slow
def test_an_update_fetches_only_what_is_new_in_the_list(tmp_path, crawl):
    rsv_stream.train(
        None, tmp_path / "run", **crawl.job | {"files_from": written(tmp_path, "\n".join(PATHS[:9]))}
    )
    rsv_stream.update(tmp_path / "run", **crawl.job)
    assert sorted(request.path[1:] for request in crawl.gets("segments")) == sorted(PATHS)


@pytest.mark.slow
def test_listed_text_is_added_to_a_run_of_tokens_as_tokens(tmp_path):
    files = {f"/{number}": f"a,b c{number} d e f g h".encode() for number in range(5)}
    rsv_stream.train(written(tmp_path, "a b c d e f g h"), tmp_path / "run", **JOB, format="tokens")
    with serving(files) as site:
        listing = written(tmp_path, "\n".join(files), "list")
        assert "a,b" in rsv_stream.update(tmp_path / "run", **JOB, files_from=listing, base_url=site.url)


@pytest.mark.slow
def test_a_missing_file_may_be_skipped_but_not_a_wrong_base(tmp_path, crawl):
    del crawl.files[f"/{PATHS[5]}"]
    with pytest.raises(RsvError, match=r"/5\.warc\.wet\.gz does not exist.*--on-error skip"):
        rsv_stream.train(None, tmp_path / "run", **crawl.job)
    assert len(rsv_stream.train(None, tmp_path / "run", **crawl.job, on_error="skip")) >= 23
    with pytest.raises(RsvError, match=r"wrong/.*/0\.warc\.wet\.gz does not exist"):
        rsv_stream.train(
            None, tmp_path / "b", **crawl.job | {"base_url": f"{crawl.url}/wrong"}, on_error="skip"
        )


@pytest.mark.slow
def test_a_short_list_notices_a_changed_file(tmp_path, crawl):
    job = crawl.job | {"limits": replace(HASTY, probed_in_list=len(PATHS))}
    rsv_stream.train(None, tmp_path / "run", **job)
    crawl.files[f"/{PATHS[5]}"] = wet(99)
    rsv_stream.train(None, tmp_path / "run", **job, overwrite=True)
    assert [request.path[1:] for request in crawl.gets("segments")[len(PATHS) :]] == [PATHS[5]]


def test_a_dry_run_samples_the_list(tmp_path, crawl, rsv):
    flags = "--files-from", crawl.job["files_from"], "--base-url", crawl.url, "--dry-run"
    result = rsv("train", "-o", tmp_path / "run", *flags)
    assert result.out.split()[:4] == ["files", "24", "shards", "24"]
    assert len({request.path for request in crawl.gets("segments")}) == 3


def test_a_local_file_that_changes_between_its_shards_stops_the_job(tmp_path):
    corpus = written(tmp_path, "a b c d e f\n" * 1000)

    def rewrite(progress):
        if progress.step.startswith("read") and progress.finished:
            corpus.write_text("f e d c b a\n" * 1000)

    with pytest.raises(RsvError, match="changed while it was read"):
        rsv_stream.train(corpus, tmp_path / "run", **JOB, shard_size=5000, progress=rewrite)
