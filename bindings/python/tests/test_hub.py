"""The Hub from Python, over HTTPS: the libcurl and OpenSSL inside the wheel must work together."""

import http.server
import os
import re
import socketserver
import ssl
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import wgk

COMMIT = "c" * 40
NAME = "webgpu-kernels/ai.onnx.Softmax@v1"


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    """A loopback Hub that serves `wgk pack`'s output, with a certificate of its own."""
    subprocess.run([sys.executable, "-m", "wgk", "pack", tmp_path, "Softmax"], check=True)
    for name in list(os.environ):
        if name.startswith(("HF_", "HUGGING", "TRANSFORMERS_")):
            monkeypatch.delenv(name)
    pem = tmp_path / "server.pem"
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *request.split(), "-keyout", pem, "-out", pem], check=True)

    class Handler(http.server.SimpleHTTPRequestHandler):
        location = None

        def translate_path(self, path):
            name, file = re.fullmatch("/kernels/[^/]+/([^/]+)/resolve/[^/]+/(.*)", path).groups()
            return str(Path(tmp_path, name, file))

        def send_head(self):
            if self.location is None:
                return super().send_head()
            self.send_response(302)
            self.send_header("Location", self.location)
            return self.end_headers()

        def end_headers(self):
            self.send_header("X-Repo-Commit", COMMIT)
            super().end_headers()

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("HF_ENDPOINT", f"https://127.0.0.1:{server.server_address[1]}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "home"))
        monkeypatch.setenv("SSL_CERT_FILE", str(pem))
        monkeypatch.setenv("no_proxy", "*")
        yield server
        server.shutdown()


def test_load_by_name():
    assert wgk.load(NAME)(x=[0.0, 0.0])["y"].numpy().tolist() == pytest.approx([0.5, 0.5])


def test_another_organisation_needs_trust():
    name = "someone/ai.onnx.Softmax@main"
    for function in (wgk.pull, wgk.load):
        with pytest.raises(wgk.Error, match="trust_remote_code"):
            function(name)
    folder, commit = wgk.pull(name, trust_remote_code=True)
    assert commit == COMMIT
    assert wgk.load(folder).name == wgk.load(name, trust_remote_code=True).name


def test_the_system_s_authorities_are_the_default(monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    with pytest.raises(wgk.Error, match=r"self.signed certificate") as caught:
        wgk.pull(NAME)
    assert caught.value.code == wgk.ErrorCode.NETWORK


def test_https_never_gives_way_to_http(hub):
    hub.RequestHandlerClass.location = f"http://127.0.0.1:{hub.server_address[1]}/"
    with pytest.raises(wgk.Error, match=r'Protocol "http"'):
        wgk.pull(NAME)
