import csv
import io

import pytest
from library import made_up

from quiparle.api import archive, voices
from quiparle.library import search


@pytest.fixture
def news():
    made_up.add(
        "monday",
        "Ada: Good morning. The annual Budget is late. Sorry.",
        "Bob: Le cœur de l' été, à Łódź: =SUM(A1) NOT C++",
        "Ada: A budget, annual or not",
    )
    made_up.add("tuesday", "Bob: my budget", "Cy: 今年 的 预算 很 少 。 งบ ประมาณ ปี นี้ किताब مُدَرِّس")
    voices.rename_voice("V1", "=Ada")


def found(*words, **options):
    return [(hit.recording, hit.start) for hit in archive.find(*words, **options)]


def test_hit_is_the_sentence(news, cli):
    assert cli("find", "late", "budget", "--format", "json") == [
        {
            "recording": "monday",
            "path": "/archive/monday.mp3",
            "start": 1.0,
            "end": 3.5,
            "speaker": "=Ada",
            "text": "The annual Budget is late.",
        }
    ]
    [hit] = archive.find('late "annual budget"')
    assert [hit.text[first:last] for first, last in hit.marks] == ["annual Budget", "late."]


@pytest.mark.parametrize(
    ("query", "hits"),
    [
        *[("BUDGET", 3), ("annual budget", 2), ('"annual budget"', 1), ("« budget annual »", 1), ("budg", 0)],
        *[("coeur", 1), ("l’ete", 1), ("L'E\u0301TE\u0301", 1), ("lodz", 1), ("ＢＵＤＧＥＴ", 3)],
        *[("预算", 1), ("的预", 1), ("算预", 0), ("งบประมาณ", 1), ("किताब", 1), ("कताब", 0), ("مدرس", 1)],
        *[("NOT", 2), ("budget OR coeur", 0), ("budg*", 0), ('"budget', 3), ("-budget", 3), ("C++", 1)],
        *[("tokens:budget", 0), ("NEAR(a b)", 0), ("'; DROP TABLE voices; --", 0), ('"', 0), ("%", 0)],
        *[("budget\0", 3), ("\udcff", 0)],
    ],
)
def test_query_is_only_text(news, query, hits):
    assert len(archive.find(query)) == hits


@pytest.mark.parametrize("few", [0, 100])
def test_search_by_person_place_and_page(news, monkeypatch, few):
    monkeypatch.setattr(search, "_FEW_RECORDINGS", few)
    assert found("budget", who="=ada") == [("monday", 1), ("monday", 20)]
    assert found("budget", who="V2") == found("budget", within="tuesday") == [("tuesday", 0)]
    assert found("budget", who="=Ada", within="tuesday") == []
    assert found("budget", within="/archive", limit=1, offset=1) == [("monday", 20)]


def test_who_alone_gives_every_turn(news):
    assert [(hit.recording, hit.start, hit.end, hit.text[:9]) for hit in archive.find(who="V2")] == [
        ("monday", 10, 19, "Le cœur d"),
        ("tuesday", 0, 9, "my budget"),
    ]
    assert [hit.start for hit in archive.samples("=Ada")] == [0]


def test_talk_time_as_csv_and_as_a_table(news, cli):
    assert list(csv.reader(io.StringIO(cli("find", "--talk-time", "--format", "csv")))) == [
        ["who", "recordings", "talk_time", "share"],
        ["'=Ada", "1", "18.0", "0.4"],
        ["V00002", "2", "18.0", "0.4"],
        ["V00003", "1", "9.0", "0.2"],
    ]
    assert cli("find", "--talk-time", "gender", "--in", "monday") == (
        "who     recordings  talk time  share\n"
        "female           1       0:18  66.7%\n"
        "male             1       0:09  33.3%\n"
    )


def test_wrong_requests_are_explained(news, cli, library):
    assert "--who" in cli("find", status=2)
    assert "at most 1000" in cli("find", "a" * 1001, status=2)
    assert "limit" in cli("find", "a", "--limit", "-1", status=2)
    assert 'no recording "friday"' in cli("find", "a", "--in", "friday", status=1)
    assert "never replaced" in cli("find", "a", "-o", library, "--overwrite", status=1)


def test_recordings_are_listed_exported_and_removed(news, cli, library, tmp_path):
    assert [one.name for one in archive.recordings(matching="TUES")] == ["tuesday"]
    assert [one["speakers"] for one in cli("archive", "list", "--format", "json")] == [2, 2]
    cli("archive", "export", "--output-dir", tmp_path / "out", "--format", "rttm", "--format", "srt")
    assert " V00002 " in (tmp_path / "out" / "tuesday.rttm").read_text()
    assert "annual Budget" in (tmp_path / "out" / "monday.srt").read_text()

    made_up.add("old/monday", "Cy: again")
    assert "stands for 2 recordings" in cli("archive", "remove", "monday", status=1)
    cli("archive", "remove", "/archive/monday.mp3", "/archive/old")
    assert found("budget") == [("tuesday", 0)]
    assert b"annual" not in library.read_bytes()
    assert {voice.label: voice.recordings for voice in voices.voices()} == {
        "V00002": 1,
        "V00003": 1,
        "=Ada": 0,
    }
