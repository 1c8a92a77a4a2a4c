"""A corpus in a bucket, behind SFTP, or fetched by a cluster's workers."""

import gzip
import socket
import threading
from pathlib import Path

import paramiko
import pytest

from rsv_stream import RsvError
from rsv_stream.corpus.reading import read_shard
from rsv_stream.io import remote
from rsv_stream.io.faults import ReadReport
from rsv_stream.settings import Settings
from rsv_stream.store.run import Run
from tests.corpus.hosts import HASTY, refusing, serving
from tests.corpus.reading import lines_in, lines_of, shards_of
from tests.corpus.test_hosts import BODY, LINES
from tests.faults.jobs import flags

pytestmark = pytest.mark.slow


def put(url, body):
    filesystem, path = remote.filesystem(url)
    filesystem.pipe_file(path, body)


def test_an_object_takes_one_get_and_no_head(s3, link):
    put(f"{s3}/a.gz", gzip.compress(BODY))
    (shard,), requests = shards_of(f"{s3}/a.gz"), []
    link.fault = requests.append
    assert list(read_shard(shard, Settings(), ReadReport())) and Run(s3).folder.read("a.gz")
    assert [request.split()[0] for request in requests] == [b"GET", b"GET"]


def test_an_object_is_split_and_its_versions_are_not_mixed(s3):
    put(f"{s3}/a", BODY)
    shards = shards_of(s3, shard_size=200_000)
    assert len(shards) > 2 and lines_of(s3, shard_size=200_000) == LINES
    put(f"{s3}/a", BODY.upper())
    with pytest.raises(RsvError, match="was replaced"):
        list(read_shard(shards[1], Settings(), ReadReport()))


def test_a_public_bucket_is_read_unsigned(link, monkeypatch):
    with serving({"/public/a": BODY}) as site:
        monkeypatch.setenv("AWS_ENDPOINT_URL", site.url)
        assert shards_of("s3://anonymous@public/a")[0].source.name == "s3://public/a"
        assert lines_of("s3://anonymous@public/a", shard_size=200_000) == LINES
    assert not any("Authorization" in request.headers for request in site.requests)


def test_a_key_with_colons_is_read_and_a_run_under_the_prefix_is_not(s3, rsv):
    put(f"{s3}/std::vector.txt", b"text")
    put(f"{s3}/run/zarr.json", b"{}")
    put(f"{s3}/run/text/c/0", bytes(100))
    assert rsv("tokenize", s3).out == rsv("tokenize", f"{s3}/std::vector.txt").out == "text\n"


def test_a_workers_wait_is_shown_by_the_job(finished, tmp_path, compose, client, rsv):
    with serving(
        {"/a": finished.corpus.read_bytes()}, intercept=refusing((429, {"Retry-After": "1"}))
    ) as site:
        result = rsv("train", f"{site.url}/a", "-o", tmp_path / "run", *flags(scheduler=compose.scheduler))
    assert result.status == 0 and "asks for a pause (HTTP status 429): waiting 1 s" in result.err


class Login(paramiko.ServerInterface):
    def check_auth_password(self, *login):
        return paramiko.AUTH_SUCCESSFUL if login == ("test", "secret") else paramiko.AUTH_FAILED

    def check_channel_request(self, *_):
        return paramiko.OPEN_SUCCEEDED


class Files(paramiko.SFTPServerInterface):
    def __init__(self, server, root):
        self.root = root

    def stat(self, path):
        file = Path(self.root, path.lstrip("/"))
        return (
            paramiko.SFTPAttributes.from_stat(file.stat(), file.name)
            if file.exists()
            else paramiko.SFTP_NO_SUCH_FILE
        )

    def list_folder(self, path):
        return [self.stat(f"{path}/{child.name}") for child in Path(self.root, path.lstrip("/")).iterdir()]

    def open(self, path, *_):
        handle = paramiko.SFTPHandle()
        handle.readfile = Path(self.root, path.lstrip("/")).open("rb")  # noqa: SIM115
        return handle


def known_hosts(tmp_path, port, key):
    (tmp_path / "home/.ssh").mkdir(parents=True, exist_ok=True)
    entry = f"{paramiko.HostKeys.hash_host(f'[127.0.0.1]:{port}')} {key.get_name()} {key.get_base64()}"
    (tmp_path / "home/.ssh/known_hosts").write_text(f"# mine\n@cert-authority *.test ssh-rsa AAAA\n{entry}\n")


@pytest.fixture
def sftp(tmp_path, monkeypatch):
    """The address of a server of `tmp_path`, and its sessions. The user's own keys stay out of it."""
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    key, sessions = paramiko.ECDSAKey.generate(), []

    def serve():
        while True:
            try:
                sessions.append(session := paramiko.Transport(listener.accept()[0]))
            except OSError:
                return
            session.add_server_key(key)
            session.set_subsystem_handler("sftp", paramiko.SFTPServer, Files, tmp_path)
            session.start_server(threading.Event(), Login())

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        port = listener.getsockname()[1]
        known_hosts(tmp_path, port, key)
        yield f"127.0.0.1:{port}", sessions
    for session in sessions:
        session.close()


@pytest.mark.parametrize("form", ["{}/a", "zip://a::{}/a.zip"])
@pytest.mark.parametrize(("listed", "cause"), [(True, "is not the one in"), (False, "is not in ~/.ssh/")])
def test_only_a_known_sftp_server_gets_the_password(tmp_path, sftp, rsv, form, listed, cause):
    address, sessions = sftp
    known_hosts(tmp_path, address.partition(":")[2] if listed else 1, paramiko.ECDSAKey.generate())
    result = rsv("tokenize", form.format(f"sftp://test:secret@{address}"))
    assert result.status == 2 and cause in result.err and "secret" not in result.err
    assert sessions and not any(session.get_username() for session in sessions)


def test_sftp(tmp_path, sftp):
    sftp, sessions = sftp
    (tmp_path / "texts").mkdir()
    (tmp_path / "texts/a").write_bytes(BODY)
    (shard,) = shards_of(f"sftp://test:secret@{sftp}/texts", limits=HASTY)
    sessions[0].close()  # as after a long idle time
    assert lines_in(read_shard(shard, Settings(), ReadReport())) == LINES
    assert shard.source.name == f"sftp://{sftp}/texts/a"
    assert lines_of(f"sftp://test:secret@{sftp}/texts", shard_size=400_000) == LINES
    with pytest.raises(RsvError, match=r"\(Authentication failed"):
        lines_of(f"sftp://t:wrong@{sftp}/texts")
