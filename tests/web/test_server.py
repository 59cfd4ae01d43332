"""The server as its own page and other programs on the machine meet it."""

import json
import re
import signal
import socket
import subprocess
import sys
from dataclasses import replace
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, build_opener

import pytest
from web.shelving import shelve

from quiparle.api import archive, voices
from quiparle.cli import main
from quiparle.core.result import Recording, Result, Speaker, Turn, Word
from quiparle.web.calls import recording_view
from quiparle.web.server import serve

PAGED = {"limit": 50, "offset": 0}
REQUESTS = [("/", None), ("/sound/1", None), ("/api/forget", {"who": "Ada"}), ("/nothing", None)]


def names():
    return [voice.name for voice in voices.voices(named=True)]


@pytest.mark.parametrize("query", ["", "token=", "token=wrong", "token=%C3%A9", "token=%FF"])
def test_nothing_is_answered_without_the_token(ask, indexed, query):
    for path, body in REQUESTS:
        response = ask(path, body, query=query)
        assert (response.status, b"token" in response.body) == (403, True)
    assert names() == ["Ada"]


@pytest.mark.parametrize(
    "header",
    [
        {"Host": "example.org"},
        {"Host": "localhost.example.org"},
        {"Host": "127.0.0.1:80@example.org"},
        {"Origin": "https://example.org"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_foreign_hosts_and_origins_are_refused_even_with_the_token(ask, indexed, header):
    assert [ask(path, body, **header).status for path, body in REQUESTS] == [403] * len(REQUESTS)
    assert names() == ["Ada"]


def test_a_tunnel_from_another_port_is_let_in(ask):
    assert ask("/", Host="localhost:9000", Origin="http://localhost:9000").status == 200


def test_the_token_goes_into_no_cookie_cache_or_referrer(ask):
    headers = ask("/").headers
    assert "set-cookie" not in headers
    assert (headers["cache-control"], headers["referrer-policy"]) == ("no-store", "no-referrer")
    assert "frame-ancestors 'none'" in headers["content-security-policy"]


def test_each_run_has_its_own_token_on_loopback(server):
    with serve() as other:
        assert urlsplit(other.url).hostname == "127.0.0.1"
        assert urlsplit(other.url).query != urlsplit(server.url).query


@pytest.mark.parametrize("number", ["2", "interview", "-1", "9" * 30, "../page/app.js", "%2e%2e%2froutes.py"])
def test_only_indexed_recordings_are_served(ask, indexed, number):
    assert ask(f"/sound/{number}").status in (400, 404)


def test_a_recording_replaced_by_something_else_is_not_served(ask, interview, tmp_path):
    shelve(path := tmp_path / "talk.wav", interview)
    assert b"talk.wav is not there" in ask("/sound/1").body
    path.write_text("a private letter")
    response = ask("/sound/1")
    assert (response.status, b"not an audio" in response.body) == (400, True)


@pytest.mark.parametrize(
    ("name", "body", "status"),
    [
        ("view", b"{", 400),
        ("view", b"\xff", 400),
        ("view", b"[" * 100_000, 400),
        ("view", [], 400),
        ("view", {}, 400),
        ("view", {"which": "interview"}, 400),
        ("view", {"which": True}, 400),
        ("view", {"which": 10**30}, 400),
        ("view", {"which": 1, "library": "other.db"}, 400),
        ("voice", {"who": "\ud800"}, 400),
        ("rename", {"who": "Ada", "name": " "}, 400),
        ("correct", {"which": 1, "who": "Ada", "start": 0, "end": float("nan"), "text": ""}, 400),
        ("find", {"text": "x" * 2000, **PAGED}, 400),
        ("find", {"text": "x" * (1 << 20), **PAGED}, 413),
        ("remove", {"which": 1}, 404),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_call_gets_one_line_and_changes_nothing(ask, indexed, name, body, status):
    before = archive.export(indexed)
    response = ask(f"/api/{name}", body)
    assert (response.status, response.body.count(b"\n")) == (status, 0)
    assert archive.export(indexed) == before


def test_a_search_gives_the_librarys_hits(ask, indexed):
    hits = json.loads(ask("/api/find", {"text": "FLOUR", "who": "ada", **PAGED}).body)
    assert [hit["start"] for hit in hits] == [12.056, 54.517]
    assert [hit["text"][slice(*hit["marks"][0])] for hit in hits] == ["flour", "flour"]


def test_a_file_name_that_is_not_text_is_listed(ask, interview, tmp_path):
    path = tmp_path / "caf\udce9" / "talk.wav"
    shelve(path, replace(interview, words=()))
    assert json.loads(ask("/api/recordings", {"matching": "", **PAGED}).body)[0]["path"] == str(path)
    assert b"is not there" in ask("/sound/1").body


def test_a_passage_takes_the_edges_of_its_turn_along(tmp_path):
    words = [Word(start, start + 1, "yes", "S1", 1) for start in (2, 7, 12)]
    turns = Turn(1, 9, "S1"), Turn(11.5, 14, "S1")
    number = shelve(
        tmp_path / "a.wav", Result(Recording("a", 20), speakers=[Speaker("S1")], turns=turns, words=words)
    )
    assert [one["stretch"] for one in recording_view(number)["passages"]] == [(1, 3), (7, 9), (11.5, 14)]


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_the_command_prints_its_address_and_stops_cleanly_while_a_player_is_connected(indexed):
    command = [sys.executable, "-m", "quiparle", "serve"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().strip()
            assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{32}", url)
            with build_opener(ProxyHandler({})).open(url.replace("/?", "/sound/1?converted&")) as sound:
                assert sound.read(4) == b"RIFF"
                process.send_signal(signal.SIGINT)
                assert process.wait(30) == 0
            assert len(process.stderr.read().splitlines()) == 1
        finally:
            process.kill()


def test_the_command_refuses_a_busy_port_and_a_file_that_is_no_library(tmp_path, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["serve", "--port", str(taken.getsockname()[1])]) == 1
    assert "choose another with --port" in capsys.readouterr().err
    assert main(["serve", "--port", "70000"]) == 2
    (tmp_path / "notes.txt").write_text("some notes " * 100)
    assert main(["serve", "--library", str(tmp_path / "notes.txt")]) == 1
    assert "is not a quiparle library" in capsys.readouterr().err
