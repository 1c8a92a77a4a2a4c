"""Credentials reach only their host and no run or message, and a remote list names nothing local."""

import base64
import os
import shutil
import socket
import socketserver
import ssl
import subprocess
import sys
import threading
import zipfile
from contextlib import suppress

import pytest

from tests.conftest import skip_outside_ci
from tests.corpus.hosts import serving
from tests.corpus.reading import written

TEXT = b"the river runs past the old mill and the mill turns by the river\n" * 3
SMALL = ["--dim", 2, "--min-count", 1, "--workers", 1, "--preset", "paper"]


def logins(site):
    sent = {request.headers.get("Authorization") for request in site.requests}
    return {each and base64.b64decode(each.split()[1]).decode() for each in sent}


@pytest.fixture
def netrc(tmp_path, monkeypatch):
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    return (tmp_path / "netrc").write_text


@pytest.mark.parametrize(
    ("entry", "sent"), [("machine 127.0.0.1", "me:hunter2"), ("default", None), ("machine other.test", None)]
)
def test_netrc_serves_only_the_host_that_it_names(rsv, netrc, entry, sent):
    netrc(f"{entry} login me password hunter2\n")
    with (
        serving({"/a": b"text"}) as other,
        serving({}, intercept=lambda _: (302, {"Location": f"{other.url}/a"})) as site,
    ):
        assert rsv("tokenize", f"{site.url}/a").out == "text\n"
    assert (logins(site), logins(other)) == ({sent}, {None})


def test_a_redirect_keeps_the_login_and_cookies_on_its_server(rsv):
    def gate(request):
        if request.path == "/door":
            return 302, {"Location": "a", "Set-Cookie": "seen=1"}
        return None if request.headers.get("Cookie") == "seen=1" else (401, {})

    with serving({"/a": b"text"}, intercept=gate) as site:
        assert rsv("tokenize", site.url.replace("//", "//me:p%C3%A4ss@") + "/door").out == "text\n"
    assert logins(site) == {"me:päss"}


def test_a_loop_of_redirects_ends(rsv):
    with serving({}, intercept=lambda _: (302, {"Location": "/a"})) as site:
        assert "HTTP status 302" in rsv("tokenize", f"{site.url}/a").err


def test_a_proxy_gets_its_own_login(rsv, monkeypatch):
    with serving({}) as site, serving({f"{site.url}/a": b"text"}) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.replace("//", "//me:pass@"))
        monkeypatch.setenv("no_proxy", "other.test")
        assert rsv("tokenize", f"{site.url}/a").out == "text\n" and not site.requests
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        assert "does not exist" in rsv("tokenize", f"{site.url}/a").err
    assert {each.headers["Proxy-Authorization"] for each in proxy.requests} == {"Basic bWU6cGFzcw=="}
    assert "Proxy-Authorization" not in site.requests[0].headers


class Tunnel(socketserver.StreamRequestHandler):
    """A proxy's CONNECT, to the one server of the test."""

    def handle(self):
        self.server.asked.append(b"".join(iter(self.rfile.readline, b"\r\n")).decode())
        with socket.create_connection(self.server.target) as far:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            threading.Thread(target=self.relay, args=[self.connection, far], daemon=True).start()
            self.relay(far, self.connection)

    def relay(self, source, sink):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                sink.sendall(data)


@pytest.mark.slow
def test_https_needs_trust_keeps_the_login_of_http_and_passes_a_proxy(tmp_path, rsv, netrc):
    if not shutil.which("openssl"):
        skip_outside_ci("openssl is absent")
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    netrc("machine 127.0.0.1 login me password hunter2\n")
    with (
        serving({"/a": b"over tls\n"}, tls=tls) as secure,
        serving({}, intercept=lambda _: (301, {"Location": f"{secure.url}/a"})) as site,
        socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as proxy,
    ):
        assert "certificate" in rsv("tokenize", f"{site.url}/a").err
        proxy.asked, proxy.target = [], secure.server_address
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        # The authorities are loaded once, so trusting one more takes a new process.
        given = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        given |= {"SSL_CERT_FILE": str(certificate), "https_proxy": f"127.0.0.1:{proxy.server_address[1]}"}
        command = [sys.executable, "-m", "rsv_stream", "tokenize", f"{site.url}/a"]
        assert subprocess.check_output(command, env=given) == b"over tls\n"
        proxy.shutdown()
    assert logins(secure) == {"me:hunter2"}
    assert len(proxy.asked) == 2 and not any("Authorization" in each for each in proxy.asked)


SECRET_FORMS = [
    "http://{}/a.txt?hunter2",
    "http://{}/a.txt?k=hunter2",
    "http://{}/a.txt?name=UTF-8''a b&key=hunter2",
    "http://{}/my text.txt?token=hunter2",
    "http://me:hunter2@{}/@me/a.txt",
    "http://hunter2@{}/a.txt",
    "http://{}/b.txt;jsessionid=hunter2",
]


def test_no_secret_is_stored(tmp_path, rsv):
    with serving({}, intercept=lambda request: (200, {}, TEXT + b"more " * len(request.path))) as site:
        urls = [form.format(site.url[7:]) for form in SECRET_FORMS]
        result = rsv("train", *urls, "-o", tmp_path / "run", *SMALL)
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert result.status == 0 and f"{site.url}/@me/a.txt".encode() in stored
    assert b"hunter2" not in stored and "hunter2" not in result.err + result.out


@pytest.mark.parametrize("form", SECRET_FORMS)
@pytest.mark.parametrize(
    ("answer", "cause"),
    [((404, {}), "does not exist"), ((403, {}), "HTTP status 403"), ((200, {}, b"%PDF-1.7"), "PDF")],
)
def test_no_secret_is_shown(rsv, form, answer, cause):
    with serving({}, intercept=lambda _: answer) as site:
        message = rsv("tokenize", form.format(site.url[7:])).err
    assert cause in message and site.url in message and "hunter2" not in message


@pytest.mark.parametrize(
    ("entry", "base"),
    [
        ("{}/own", None),
        ("file://{}/own", None),
        ("local://{}/own", "{site}"),
        ("simplecache::file://{}/own", None),
        ("zip://own::{}/own.zip", None),
        ("zip://own::file://{}/own.zip", "{site}"),
        ("zip://own::{}/own.zip::{site}/list", None),
        ("memory://own", None),
        ("../own", "{}/texts"),
        ("../own", "file://{}/texts"),
    ],
)
def test_a_remote_list_names_nothing_local(tmp_path, rsv, entry, base):
    (tmp_path / "texts").mkdir()
    with zipfile.ZipFile(tmp_path / "own.zip", "w") as archive:
        archive.write(written(tmp_path, "private", "own"), "own")
    with serving({}) as site:
        site.files["/list"] = entry.format(tmp_path, site=site.url).encode()
        flags = ["--base-url", base.format(tmp_path, site=site.url)] if base else []
        result = rsv("tokenize", "--files-from", f"{site.url}/list", *flags)
    assert (result.status, result.out) == (2, "") and "/list, line 1: " in result.err


def test_a_remote_list_may_name_other_hosts_and_files_under_a_local_base(tmp_path, rsv):
    written(tmp_path, "near", "a")
    with serving({"/b": b"far"}) as other, serving({"/list": f"a\n{other.url}/b".encode()}) as site:
        assert (
            rsv("tokenize", "--files-from", f"{site.url}/list", "--base-url", tmp_path).out == "near\nfar\n"
        )
