import sqlite3
from contextlib import closing

import numpy as np
import pytest
from library import made_up

from quiparle.api import archive, voices
from quiparle.api.analysis import diarize
from quiparle.api.indexing import index
from quiparle.core.errors import AudioError, UsageError
from quiparle.core.options import Options
from quiparle.indexing.gallery import enrolled
from quiparle.loader import Models

NAME = 'Zoë "Z" O\'Neil 李'


def test_enrolled_person_is_named_and_a_clip_counts_once(cli, record):
    clip = record("clip.wav", (23.5, 29.7), (41.3, 48.1))
    cli("enroll", NAME, clip)
    cli("enroll", NAME.upper(), clip)
    [voice] = cli("voices", "--format", "json")
    assert voice["name"] == NAME and 11 < voice["enrolled"] < 13.1
    assert [speaker.name for speaker in diarize(record("talk.wav", (0, 17))).speakers] == [None, NAME]


def test_one_voice_under_two_names_is_pointed_out(cli, record):
    cli("enroll", "Ada", clip := record("clip.wav", "baker"))
    cli("enroll", "Ada Lovelace", clip)
    assert '"Ada Lovelace" sounds like "Ada"' in cli.notes


def test_refusals_say_why_and_keep_nothing(cli, record, library):
    assert "enrolling needs 3 s" in cli("enroll", "Ada", record("short.wav", (0.6, 2.5)), status=1)
    talk = record("talk.wav", (0, 23))
    assert "--start" in cli("enroll", "Ada", talk, status=1)
    assert "ends before 90 s" in cli("enroll", "Ada", talk, "--start", "1:30", status=1)
    assert "--folder" in cli("enroll", "Ada", status=2)
    assert not library.exists()
    cli("enroll", "Ada", talk, "--start", "0:05.5", "--end", "11.6")
    assert 5 < voices.voice("Ada").enrolled < 6.2


@pytest.mark.parametrize("name", ["", " ", "two\nlines", "\x1b[2J", "V00012", "x" * 201])
def test_unusable_names_are_refused(name):
    with pytest.raises(UsageError):
        voices.enroll(name, np.zeros(10), sample_rate=16000)


def test_folder_takes_files_and_subfolders_and_survives_a_bad_one(cli, record, tmp_path):
    record("people/Dr. Host.wav", (0.6, 5.1), (12, 16.9))
    for start in 41.4, 43.6, 45.8:
        record(f"people/Baker/deep/{start}.WAV", (start, start + 2.2))
    for stray in "Bad.mp3", "notes.txt", "._Bad.mp3":
        (tmp_path / "people" / stray).write_text("no sound")
    assert cli("enroll", "--folder", tmp_path / "people", status=1).count("error:") == 1
    assert [voice.name for voice in voices.voices()] == ["Baker", "Dr. Host"]


def test_python_keeps_nothing_if_one_clip_fails(record):
    with pytest.raises(AudioError, match="does not exist"):
        voices.enroll("Ada", record("clip.wav", (5.6, 11.7)), "absent.wav")
    assert voices.voices() == []


def test_another_model_makes_its_own_voiceprints_from_the_kept_speech(record, other_model, library):
    voices.enroll("Ada", clip := record("clip.wav", (41.3, 48.1)))
    clip.unlink()
    first = enrolled(Models(Options()))
    with closing(sqlite3.connect(library)) as db, db:
        db.execute("UPDATE clip_profiles SET profile = zeroblob(length(profile))")
    second = enrolled(Models(Options(voice_model=other_model)))
    assert np.allclose(first.profiles, second.profiles) and len(second.clips(0)[0]) > 16000 * 6


def test_rename_merge_and_unname(cli):
    made_up.add("one", "Ada: a", "Bob: b", "Cy: c")
    cli("voices", "rename", "V1", "Ada Lovelace")
    assert 'closest: "Ada Lovelace"' in cli("voices", "rename", "Ada", "X", status=1)
    assert "voices merge" in cli("voices", "rename", "V2", "ada lovelace", status=1)
    assert "itself" in cli("voices", "merge", "V1", "Ada Lovelace", status=2)
    cli("voices", "merge", "Ada Lovelace", "V00002")
    assert voices.voice("V1") == voices.Voice("V00002", "Ada Lovelace", None, 0, 1, 18)
    assert [voice["id"] for voice in cli("voices", "--unknown", "--format", "json")] == ["V00003"]
    cli("voices", "unname", "V2")
    assert voices.voices(named=True) == []


def test_person_named_in_the_archive_is_known_to_the_same_model_only(other_model, caplog):
    made_up.add("one", "Ada: a", "Bob: b")
    voices.rename_voice("V1", "Ada")
    assert enrolled(Models(Options())).names == ("Ada",)
    assert enrolled(Models(Options(voice_model=other_model))) is None
    assert "never enrolled" in caplog.text


def test_forgotten_voice_leaves_no_bytes(cli, record, library):
    index(record("talk.wav", (0, 17)))
    voices.enroll("Bartholomew", record("clip.wav", (23.5, 29.7), (41.3, 48.1)))
    voices.rename_voice("Bartholomew", "Wolfgang")
    for number in range(12):  # other rows, among which SQLite moves theirs about
        made_up.add(f"r{number}", f"A{number}: a", f"B{number}: b")
    turns, voice = archive.find(who="Wolfgang"), int(voices.voice("Wolfgang").id[1:])
    with closing(sqlite3.connect(library)) as db:
        blobs = db.execute(
            """SELECT flac FROM clips UNION ALL SELECT profile FROM clip_profiles
               UNION ALL SELECT profile FROM speakers WHERE voice = :v
               UNION ALL SELECT profile FROM centroids WHERE voice = :v""",
            {"v": voice},
        ).fetchall()
    pieces = [blob[at : at + 24] for (blob,) in blobs for at in range(100, len(blob) - 24, 300)]
    traces = [b"olfgang", b"artholomew", *(piece for piece in pieces if len(set(piece)) > 12)]
    assert len(blobs) == 4 and len(traces) > 100

    cli("voices", "forget", "Wolfgang")
    left = b"".join(file.read_bytes() for file in library.parent.iterdir())
    assert [trace for trace in traces if trace in left] == []
    assert turns[0].start in [turn.start for turn in archive.export("talk").turns]

    index(turns[0].path, redo=True)
    with closing(sqlite3.connect(library)) as db:
        query = "SELECT count(profile), count(*) FROM speakers WHERE recording = 1"
        assert db.execute(query).fetchone() == (1, 2)
