"""Downloads from servers that behave as Wikimedia, Common Crawl and the Hugging Face Hub say they do."""

import email.utils
import gzip
import hashlib
import io
import json
import random
import re
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise

import pyarrow
import pyarrow.parquet
import pytest

from rsv_stream import RsvError
from rsv_stream.io import remote
from rsv_stream.io.download import Download
from rsv_stream.io.sources import find_sources
from rsv_stream.settings import Settings
from tests.corpus.hosts import HASTY, refusing, serving
from tests.corpus.reading import lines_of, shards_of

LINES = [f"line {random.Random(number).random()} of the corpus" for number in range(20_000)]
BODY = "\n".join(LINES).encode()


def read(site, **options):
    return lines_of(f"{site.url}/a", **{"limits": HASTY} | options)


def parquet(rows_a_group):
    table, file = pyarrow.table({"id": range(len(LINES)), "text": LINES}), io.BytesIO()
    pyarrow.parquet.write_table(table, file, row_group_size=rows_a_group)
    return file.getvalue()


def test_the_agent_names_us_and_the_contact():
    with serving({"/a": BODY}) as site:
        assert read(site, contact="team@example.org") == LINES
    assert all(
        re.fullmatch(r"rsv-stream/\S+ \(team@example.org\)", each.headers["User-Agent"])
        for each in site.requests
    )


@pytest.mark.parametrize("body", [BODY, gzip.compress(BODY), parquet(400)], ids=["text", "gzip", "parquet"])
def test_a_small_file_takes_one_request_for_all_of_it(body):
    with serving({"/a": body}) as site:
        assert read(site) == LINES
    assert [(each.method, each.headers.get("Range")) for each in site.requests] == [
        ("HEAD", None),
        ("GET", None),
    ]


@pytest.mark.parametrize("body", [BODY, parquet(400)], ids=["text", "parquet"])
def test_a_shard_takes_few_requests(body):
    with serving({"/a": body}) as site:
        shards = len(shards_of(f"{site.url}/a", shard_size=200_000))
        assert read(site, shard_size=200_000) == LINES
    assert shards > 2 and len(site.gets()) <= 4 + 3 * shards


@pytest.mark.parametrize("whole", [False, True])
def test_any_order_of_reads_gives_the_files_bytes(whole):
    draw = random.Random(0)
    body = draw.randbytes(6_000_000)
    with serving({"/a": body}) as site:
        (source,), _ = find_sources([f"{site.url}/a"], Settings())
        download, at = Download(source, whole), 0
        for _ in range(60):
            at = max(0, draw.choice([at, at - 5000, at + 300_000, draw.randrange(len(body) + 10)]))
            count = draw.choice([1, 70_000, 1_500_000])
            assert download.read(at, count) == body[at : at + count]
            at += count
        download.close()


@pytest.mark.parametrize(("given", "most"), [(None, 3), (1, 1), (6, 6)])
def test_connections_are_bounded(given, most):
    with serving({"/a": b"some text"}, delay=0.05) as site, ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda _: read(site, connections=given), range(8))) == [["some text"]] * 8
    assert min(most, 4) <= site.most_open <= most


@pytest.mark.slow
def test_processes_share_the_bound(pytestconfig):
    with serving({"/a": b"some text"}, delay=0.05) as site:
        script = (
            "from rsv_stream.io.urls import Access, list_files; input('ready\\n'); "
            f"[list_files('{site.url}/a', Access(1)) for _ in range(4)]"
        )
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": pytestconfig.rootpath}
        jobs = [subprocess.Popen([sys.executable, "-c", script], bufsize=0, **pipes) for _ in range(2)]
        assert all(job.stdout.readline() for job in jobs) and all(job.stdin.write(b"\n") for job in jobs)
        assert [job.communicate() and job.returncode for job in jobs] == [0, 0]
    assert (len(site.requests), site.most_open) == (8, 1)


@pytest.mark.parametrize(
    ("status", "headers"),
    [
        (429, lambda: {"Retry-After": "1"}),
        (503, lambda: {"Retry-After": email.utils.formatdate(time.time() + 2, usegmt=True)}),
        (429, lambda: {"RateLimit": '"resolvers";r=0;t=0'}),
    ],
)
def test_we_wait_as_asked_even_past_our_patience_and_say_so(status, headers, caplog):
    with serving({"/a": BODY}, intercept=refusing((status, headers()))) as site:
        assert read(site) == LINES
    first, second = site.gets()
    assert second.time - first.time >= 1
    assert re.search(rf"asks for a pause \(HTTP status {status}\): waiting [12] s", caplog.text)


def test_one_refusal_holds_back_the_other_tasks():
    refusal = refusing((429, {"Retry-After": "0.6"}))
    with serving({"/a": BODY}, intercept=refusal) as site, ThreadPoolExecutor() as pool:
        refused = pool.submit(read, site)
        while not site.gets():
            time.sleep(0.01)
        time.sleep(0.3)
        assert read(site) == refused.result() == LINES
    assert site.requests[2].time - site.requests[1].time >= 0.55


def test_a_wait_of_days_is_left_to_the_user():
    with serving({"/a": BODY}, intercept=refusing((429, {"Retry-After": "172800"}))) as site:
        with pytest.raises(RsvError, match="again in 2,880 minutes"):
            read(site)
        assert len(site.gets()) == 1


def test_403_from_a_host_that_has_served_is_throttling_and_pauses_grow():
    with serving({"/a": BODY}, intercept=refusing(*[(403, {})] * 6)) as site:
        assert read(site, limits=replace(HASTY, host_patience_seconds=60)) == LINES
    pauses = [after.time - before.time for before, after in pairwise(site.gets())]
    assert all(pause >= HASTY.host_pause_seconds * 2**number for number, pause in enumerate(pauses))


def test_403_from_the_start_is_a_refusal():
    with serving({}, intercept=lambda _: (403, {})) as site, pytest.raises(RsvError, match=r"403.*--contact"):
        read(site, limits=replace(HASTY, host_patience_seconds=60))
    assert len(site.requests) == 4


@pytest.mark.parametrize("stall", [0, 1])
def test_a_broken_or_stalled_download_goes_on_where_it_was(stall):
    """A stall outlasts the patience, which therefore must count from the failure."""
    with serving({"/a": BODY}, cut=6 << 16, stall=stall) as site:
        assert read(site, limits=replace(HASTY, host_silence_seconds=0.4)) == LINES
    assert [each.headers.get("Range") for each in site.gets()] == [None, f"bytes={6 << 16}-{len(BODY) - 1}"]


def test_a_host_without_ranges_is_read_again_up_to_the_break():
    with serving({"/a": BODY}, ranges=False) as site:
        site.intercept = lambda _: setattr(site, "cut", 200_000 if len(site.gets()) == 1 else None)
        assert read(site) == LINES and len(site.gets()) == 2


def test_a_store_is_tried_again_after_a_slow_failure():
    outcomes = [TimeoutError(), "done"]

    def action():
        time.sleep(0.03)
        if isinstance(outcome := outcomes.pop(0), Exception):
            raise outcome
        return outcome

    assert remote.retry(action, patience=0.01) == "done"


@pytest.mark.parametrize("heeds", [True, False])
@pytest.mark.parametrize("new", [BODY.replace(b"line", b"LINE"), BODY[:1000]], ids=["same size", "shorter"])
@pytest.mark.parametrize("between", ["shards", "tries"])
def test_versions_are_never_mixed(between, new, heeds):
    with serving({"/a": BODY}, heeds_if_range=heeds, cut=600_000 if between == "tries" else None) as site:
        site.intercept = lambda _: site.files.update({"/a": new}) if len(site.gets()) == 2 else None
        with pytest.raises(RsvError, match="was replaced while it was read"):
            read(site, on_error="skip", shard_size=200_000 if between == "shards" else 10**8)
    assert site.gets()[-1].headers["If-Range"] == f'"{hashlib.md5(BODY).hexdigest()}"'


def test_a_server_that_names_a_new_version_each_time_is_read_in_one_request():
    with serving({}, intercept=lambda request: (200, {"ETag": f'"{request.time}"'}, BODY)) as site:
        assert read(site, shard_size=200_000) == LINES


SIGNED = "/a?Policy=x%7Ey%2fz~&disposition=inline%3B+filename*%3DUTF-8%27%27a&Signature=a%2Bb%3D"


def test_signed_addresses_are_sent_as_they_came_and_credentials_stay_with_their_host():
    def signed(request):
        return None if (request.method, request.path) == ("GET", SIGNED) else (403, {})

    with serving({"/a": BODY}, intercept=signed) as cdn:
        with serving({}, intercept=lambda _: (302, {"Location": cdn.url + SIGNED})) as site:
            assert lines_of(site.url.replace("//", "//me:p%40ss@") + "/a") == LINES
        assert lines_of(cdn.url + SIGNED) == LINES
    assert {each.headers["Authorization"] for each in site.requests} == {"Basic bWU6cEBzcw=="}
    assert not any("Authorization" in each.headers for each in cdn.requests)


def test_a_typed_address_may_hold_blanks_and_any_letter(rsv):
    with serving({"/caf%C3%A9%20one%2Fb": b"text"}) as site:
        assert rsv("tokenize", f"{site.url}/café one%2Fb").out == "text\n"


def test_a_redirect_cannot_lead_to_a_local_file(tmp_path):
    (tmp_path / "own").write_text("text")
    with serving({}, intercept=lambda _: (302, {"Location": (tmp_path / "own").as_uri()})) as site:
        with pytest.raises(RsvError, match="HTTP status 302"):
            read(site)
        assert len(site.requests) == 1


@pytest.mark.parametrize("member", ["a.txt", "*.txt"])
def test_a_chain_reads_the_members_of_a_zip_archive(tmp_path, member):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.txt", BODY)
    with serving({"/a.zip": (tmp_path / "a.zip").read_bytes()}) as site:
        for place in (tmp_path / "a.zip", f"{site.url}/a.zip"):
            assert lines_of(f"zip://{member}::{place}", shard_size=300_000) == LINES
    assert all(each.headers["User-Agent"].startswith("rsv-stream/") for each in site.requests)


def test_only_secrets_are_taken_out_of_a_message():
    error = OSError("Unable to authenticate user test in the latest data: bad port 'at'")
    assert remote.explained(error, "sftp://test:at/x1@host/a") == str(error).replace("'at'", "'…'")


class Hub:
    """The Hub's API and resolver for one private dataset, whose files lie on another server."""

    def __init__(self, cdn):
        self.cdn, self.commits, self.gated = cdn, {}, False

    def push(self, files):
        self.head = f"{len(self.commits) + 1:040x}"
        self.commits[self.head] = files
        self.cdn.files |= {f"/{hashlib.sha1(body).hexdigest()}": body for body in files.values()}

    def __call__(self, request):
        path = request.path.partition("?")[0].replace("%2F", "/")
        if {name.lower(): value for name, value in request.headers.items()}.get(
            "authorization"
        ) != "Bearer hf_x":
            return 401, {"X-Error-Code": "RepoNotFound"}
        if found := re.fullmatch(r"/datasets/lab/texts/resolve/(\w+)/(.*)", path):
            if self.gated:
                return 403, {}
            body = self.commits[self.head if found[1] == "main" else found[1]][found[2]]
            return 302, {"Location": f"{self.cdn.url}/{hashlib.sha1(body).hexdigest()}?Signature=a%7Eb"}
        answer = {"id": "lab/texts", "sha": self.head}
        if found := re.fullmatch(r"/api/datasets/lab/texts/tree/main/?(.*)", path):
            answer = [{"type": "directory", "path": "data", "oid": "0"}] * (not found[1]) + [
                {"type": "file", "path": name, "size": len(body), "oid": hashlib.sha1(body).hexdigest()}
                for name, body in self.commits[self.head].items()
                if name.startswith(found[1])
                and (found[1] or "/" not in name or "recursive=true" in request.path.lower())
            ]
        return 200, {"Content-Type": "application/json"}, json.dumps(answer).encode()


HUB_SCRIPT = """
import json
from rsv_stream.corpus.reading import ReadReport, Settings, read_shard
from tests.corpus.reading import lines_in, shards_of
from tests.corpus.test_hosts import LINES
for url in ("hf://datasets/lab/texts", "hf://datasets/lab/texts/data/*.parquet", "hf://datasets/lab/texts@main/data"):
    shards = shards_of(url, shard_size=200_000)
    stamps = {(each.source.name.rpartition("/")[2], each.source.stamp) for each in shards}
    print(json.dumps(sorted(stamps)), flush=True)
    input()
    batches = [batch for shard in shards for batch in read_shard(shard, Settings(), ReadReport())]
    assert len(shards) > 2 and lines_in(batches)[: len(LINES)] == LINES
"""


@pytest.mark.slow
def test_the_hub_gives_lasting_stamps_and_one_commit(pytestconfig, tmp_path, monkeypatch):
    """In a process of its own, since the library reads its endpoint when it is imported."""
    files = {"README.md": b"about", "data/a.parquet": parquet(400), "data/b.parquet": parquet(5000)}
    stamps = [[name[5:], f"{len(body)}-{hashlib.sha1(body).hexdigest()}"] for name, body in files.items()][1:]
    with serving({}) as cdn, serving({}, intercept=(hub := Hub(cdn))) as site:
        for name, value in {"HF_ENDPOINT": site.url, "HF_TOKEN": "hf_x", "HF_HOME": str(tmp_path)}.items():
            monkeypatch.setenv(name, value)
        hub.push(files)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": pytestconfig.rootpath}
        with subprocess.Popen([sys.executable, "-c", HUB_SCRIPT], bufsize=0, **pipes) as job:
            for last in (False, False, True):
                assert json.loads(job.stdout.readline()) == stamps
                hub.push(files | {"data/a.parquet": b"pushed meanwhile"} if last else files)
                job.stdin.write(b"\n")
        hub.gated, before = True, len(site.gets("resolve"))
        command = [sys.executable, "-m", "rsv_stream", "tokenize", "hf://datasets/lab/texts"]
        assert (
            b"accept the dataset's terms" in subprocess.run(command, capture_output=True, timeout=300).stderr
        )
        assert len(site.gets("resolve")) == before + 1
    assert job.returncode == 0
    assert not any("Authorization" in each.headers for each in cdn.requests)
