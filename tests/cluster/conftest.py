import os
import uuid
from contextlib import ExitStack

import distributed
import pytest
import s3fs

from tests.cluster.servers import KEYS, Compose, Link, listening
from tests.faults.conftest import finished, gate  # noqa: F401
from tests.faults.jobs import wait_until


@pytest.fixture(scope="module")
def compose(tmp_path_factory):
    return Compose(tmp_path_factory.mktemp("compose"))


@pytest.fixture(scope="module")
def s3_server(compose):
    with compose.start_s3() as process:
        yield process


@pytest.fixture
def link(compose, s3_server, monkeypatch):
    """This process's way to the S3 server."""
    with Link(compose.s3_port) as opened:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            monkeypatch.delenv(name)
        for name, value in (
            KEYS | {"AWS_ENDPOINT_URL": opened.url, "AWS_EC2_METADATA_DISABLED": "true"}
        ).items():
            monkeypatch.setenv(name, value)
        s3fs.S3FileSystem.clear_instance_cache()
        yield opened
        opened.shutdown()
    s3fs.S3FileSystem.clear_instance_cache()


@pytest.fixture
def s3(link):
    """The URL of an empty folder."""
    return f"s3://runs/{uuid.uuid4().hex}"


@pytest.fixture(scope="module")
def client(compose):
    """Of a scheduler with two workers. It is not the current client."""
    with ExitStack() as running:
        scheduler = running.enter_context(compose.start("scheduler"))
        for _ in range(2):
            running.enter_context(compose.start("worker"))
        wait_until(lambda: listening(compose.scheduler_port), scheduler)
        connected = distributed.Client(compose.scheduler, set_as_default=False)
        running.callback(connected.close)
        connected.wait_for_workers(2, timeout=300)
        yield connected
