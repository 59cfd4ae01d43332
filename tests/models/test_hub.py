"""Fetching, against a stand-in for the hub on loopback."""

import hashlib
import os
import socket
import subprocess
import sys
import threading
import time
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from quiparle.cli import main
from quiparle.core.errors import ModelError
from quiparle.core.paths import cache_folder
from quiparle.models import hub
from quiparle.models.hub import AbsentFileError, ModelFile, fetch

WEIGHTS = b"weights " * 10_000
COMMIT = "a" * 40
MODEL = ModelFile("someone/model", COMMIT, "onnx/model.onnx", hashlib.sha256(WEIGHTS).hexdigest())
UNPINNED = ModelFile("someone/model", "main", "onnx/model.onnx", None)
FETCH = f"from quiparle.models.hub import *; import sys; fetch({MODEL!r}); print('huggingface_hub' in sys.modules)"  # noqa: E501


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append((self.path, self.headers))
        status = self.server.status if self.path.endswith(MODEL.filename) else 404
        self.send_response(status)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", f'"{MODEL.sha256}"')
        self.send_header("Content-Length", str(len(self.server.content)))
        if status == 404:
            self.send_header("X-Error-Code", "EntryNotFound")
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.content[: self.server.cut])

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.content, server.cut = [], 200, WEIGHTS, None
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        for name in "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE":
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
        monkeypatch.setenv("QUIPARLE_CACHE", str(tmp_path / "cache"))
        yield server
        server.shutdown()


def test_model_is_downloaded_into_the_standard_cache(tmp_path):
    from huggingface_hub import try_to_load_from_cache

    path = fetch(MODEL)
    assert path.read_bytes() == WEIGHTS
    assert str(path) == try_to_load_from_cache(MODEL.repository, MODEL.filename, tmp_path / "hf/hub", COMMIT)


def test_hub_cache_variable_is_obeyed(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "elsewhere"))
    assert fetch(MODEL).is_relative_to(tmp_path / "elsewhere")


def test_requests_carry_no_token_and_no_telemetry(server, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_made_up")
    fetch(MODEL)
    assert {path for path, _ in server.requests} == {f"/someone/model/resolve/{COMMIT}/onnx/model.onnx"}
    for _, headers in server.requests:
        assert "Authorization" not in headers
        assert "torch" not in headers["User-Agent"] and "agent/" not in headers["User-Agent"]


def test_model_on_disk_needs_neither_a_request_nor_the_client(server):
    fetch(MODEL)
    server.requests.clear()
    assert subprocess.check_output([sys.executable, "-c", FETCH], text=True).strip() == "False"
    assert not server.requests


def test_download_with_a_wrong_checksum_is_not_kept(server, tmp_path):
    server.content = WEIGHTS.upper()
    with pytest.raises(ModelError, match="wrong checksum"):
        fetch(MODEL)
    assert not list(tmp_path.glob("hf/hub/*/blobs/*"))
    server.content = WEIGHTS
    assert fetch(MODEL, insist=True).read_bytes() == WEIGHTS


def test_rotten_copy_is_replaced():
    fetch(MODEL).write_bytes(b"rotten")
    assert fetch(MODEL).read_bytes() == WEIGHTS


def test_rotten_copy_is_not_used_offline(monkeypatch):
    fetch(MODEL).write_bytes(b"rotten")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(ModelError, match="is damaged"):
        fetch(MODEL)


@pytest.mark.parametrize("model", [MODEL, UNPINNED])
def test_interrupted_download_leaves_nothing_that_passes_for_a_model(model, server, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    server.cut = 1000
    with pytest.raises(ModelError, match="interrupted"):
        fetch(model)
    with pytest.raises(ModelError, match="within the last day" if model.sha256 else "interrupted"):
        fetch(model)
    server.cut = None
    assert fetch(model, insist=True).read_bytes() == WEIGHTS


@pytest.mark.parametrize("status", [401, 403, 429, 503])
def test_refusal_costs_one_request_a_day(status, server, monkeypatch):
    server.status = status
    for _ in range(2):
        with pytest.raises(ModelError, match=f"the hub answered {status}"):
            fetch(MODEL)
    assert len(server.requests) == 1
    server.status = 200
    tomorrow = time.time() + 24 * 3600 + 1
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    assert fetch(MODEL).read_bytes() == WEIGHTS


def test_hub_out_of_reach_fails_without_retries(monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda seconds: pytest.fail("waited to try again"))
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        monkeypatch.setattr(hub, "ANSWER_TIMEOUT", 0.2)
        with pytest.raises(ModelError, match=r"no connection to the hub|did not answer"):
            fetch(MODEL)
        deaf.listen()
        with pytest.raises(ModelError, match="the hub did not answer"):
            fetch(MODEL, insist=True)


def test_offline_mode_makes_no_request_and_is_not_a_failure(server, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(ModelError, match="not on disk and HF_HUB_OFFLINE is set"):
        fetch(MODEL, insist=True)
    assert not server.requests
    monkeypatch.delenv("HF_HUB_OFFLINE")
    path = fetch(MODEL)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert fetch(MODEL) == path


def test_two_first_runs_at_once_both_succeed():
    runs = [subprocess.Popen([sys.executable, "-c", FETCH], stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [run.wait() for run in runs] == [0, 0]
    assert fetch(MODEL).read_bytes() == WEIGHTS


def test_caches_that_cannot_be_written_give_one_line(tmp_path):
    for name in "hf", "cache":
        (tmp_path / name).touch()  # a file in the way stops even root
    with pytest.raises(ModelError, match=r"could not be downloaded \(.*hf.*\)$"):
        fetch(MODEL)


def test_files_of_a_branch_are_asked_for_once_whether_or_not_they_exist(server):
    def look():
        with pytest.raises(AbsentFileError, match=r"someone/model has no file extra\.json"):
            fetch(replace(UNPINNED, filename="extra.json"))
        return fetch(UNPINNED)

    assert look().read_bytes() == WEIGHTS
    server.requests.clear()
    assert look().read_bytes() == WEIGHTS
    assert not server.requests


def test_download_command_tries_every_model_whatever_failed_before(server, monkeypatch, capsys):
    monkeypatch.setattr(
        "quiparle.loader.hub_files", lambda: {"first": replace(MODEL, filename="gone.onnx"), "second": MODEL}
    )
    server.status = 403
    with pytest.raises(ModelError):
        fetch(MODEL)
    server.status = 200
    assert main(["download"]) == 1
    output = capsys.readouterr()
    assert output.out == f"second: {fetch(MODEL)}\n"
    assert "error: someone/model/gone.onnx could not be downloaded (the hub answered 404)" in output.err
    monkeypatch.setattr("quiparle.loader.hub_files", lambda: {"second": MODEL})
    assert main(["download"]) == 0


def test_own_cache_can_be_moved(tmp_path, monkeypatch):
    assert cache_folder() == tmp_path / "cache"
    monkeypatch.delenv("QUIPARLE_CACHE")
    assert "quiparle" in os.fspath(cache_folder())
