"""Models by their Hub names, from a loopback server."""

import hashlib
import http.server
import io
import os
import signal
import sys
import threading

import numpy as np
import onnx
import onnx.parser
import pytest
from decoders import config_of, weights_of, write_folder

import wgk

COMMIT = "c" * 40
NAME = "org/net:onnx/model.onnx"
WEIGHTS = np.arange(2**16, dtype=np.float32)


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    """Serves a model whose weights are in a side file."""
    text = '<ir_version: 8, opset_import: ["": 13]> g (int64 i) => (float y) { y = Gather(w, i) }'
    model = onnx.parser.parse_model(text)
    model.graph.initializer.append(onnx.numpy_helper.from_array(WEIGHTS, "w"))
    (tmp_path / "onnx").mkdir()
    onnx.save(model, tmp_path / "onnx/model.onnx", save_as_external_data=True, location="w.bin")

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            file = tmp_path.joinpath(*self.path.split("/")[5:])
            if not file.exists():
                return self.send_error(404)
            body = file.read_bytes()
            self.send_response(200)
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", f'"{hashlib.sha256(body).hexdigest()}"')
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            return body

        def do_GET(self):
            server.downloads.append(self.path.split("/", 4)[4])
            server.send(self.wfile, self.do_HEAD())

        def log_message(self, *_):
            pass

    for name in list(os.environ):
        if name.startswith(("HF_", "HUGGING", "TRANSFORMERS_")):
            monkeypatch.delenv(name)
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.downloads = []
        server.send = lambda file, body: file.write(body)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "home"))
        monkeypatch.setenv("no_proxy", "*")
        yield server
        server.shutdown()


def test_a_model_comes_with_its_weights_and_then_runs_offline(hub, monkeypatch, capsys):
    assert wgk.Model(NAME).run({"i": 7})["y"].item() == 7
    assert hub.downloads == [f"{COMMIT}/onnx/model.onnx", f"{COMMIT}/onnx/w.bin"]
    assert "w.bin" not in capsys.readouterr().err
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert wgk.onnx.InferenceSession(NAME).run(None, {"i": -1}) == [WEIGHTS[-1]]


def test_a_cached_model_without_its_weights_is_no_copy(monkeypatch):
    wgk.fetch(NAME)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(wgk.Error, match="no whole copy"):
        wgk.Model(NAME)


def test_a_language_model_brings_only_its_settings_and_shards(hub, tmp_path, monkeypatch):
    config = config_of("mistral")
    write_folder(tmp_path, config | {"model_type": "mamba"}, weights_of(config), shards=2)
    with pytest.raises(wgk.Error, match="mamba"):
        wgk.LanguageModel("org/other")
    assert not any("part" in name for name in hub.downloads)

    write_folder(tmp_path, config, weights_of(config), shards=2, eos_token_id=[4, 5])
    # A copy that another program began lacks the stop tokens.
    for name in [
        "config.json",
        "model.safetensors.index.json",
        "part-0.safetensors",
        "part-1.safetensors",
    ]:
        wgk.fetch(f"org/net:{name}")
    hub.downloads.clear()
    assert wgk.LanguageModel(f"org/net@{COMMIT}").defaults["stop_tokens"] == [4, 5]
    assert hub.downloads == [f"{COMMIT}/generation_config.json"]
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    model = wgk.LanguageModel("org/net")
    (model.path / "part-1.safetensors").unlink()
    assert len(list(model.generate([1, 2, 3], max_tokens=2, stop_tokens=[]))) == 2
    with pytest.raises(wgk.Error, match="no whole copy"):
        wgk.LanguageModel("org/net")


def test_a_terminal_shows_progress(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", Terminal())
    wgk.Model(NAME)
    assert "onnx/w.bin: 100%" in sys.stderr.getvalue()


def test_ctrl_c_ends_a_stalled_download(hub):
    ended = threading.Event()

    def stall(file, body):
        file.write(body[:1000])
        os.kill(os.getpid(), signal.SIGINT)
        ended.wait(20)

    hub.send = stall
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            wgk.fetch("org/net:onnx/w.bin")
    finally:
        signal.signal(signal.SIGINT, previous)
        ended.set()
    assert len(hub.downloads) == 1


def test_huggingface_hub_shares_the_files(hub, tmp_path):
    download = pytest.importorskip("huggingface_hub").hf_hub_download
    options = {"cache_dir": tmp_path / "home/hub", "endpoint": os.environ["HF_ENDPOINT"]}
    ours = wgk.fetch(NAME)
    assert download("org/net", "onnx/model.onnx", local_files_only=True, **options) == str(ours)
    theirs = download("org/net", "onnx/w.bin", token=False, **options)
    assert str(wgk.fetch("org/net:onnx/w.bin")) == theirs
    assert wgk.Model(NAME).run({"i": 7})["y"].item() == 7
    assert len(hub.downloads) == 2
