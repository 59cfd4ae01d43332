import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from library import made_up

from quiparle.api import archive, voices
from quiparle.errors import LibraryError
from quiparle.library import people, store
from quiparle.library.store import Store
from quiparle.pipeline import Pipeline
from quiparle.result import Event, Turn, Word

FROZEN = Path(__file__).with_name("frozen-1.db")


def test_reading_makes_no_library_and_loads_no_model(library, cli):
    assert voices.enrolled(None, Pipeline(voice_model="no such model")) is None
    assert cli("voices", "--format", "json") == cli("find", "word", "--format", "json") == []
    assert "no voice named" in cli("voices", "forget", "Ada", status=1)
    assert not library.parent.exists()


@pytest.mark.parametrize("made_by_the_user", [False, True])
def test_library_is_private(library, made_by_the_user):
    if made_by_the_user:
        library.parent.mkdir()
        library.touch(0o644)
    made_up.add("one", "Ada: hello")
    assert library.stat().st_mode & 0o777 == 0o600
    assert list(library.parent.iterdir()) == [library]


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        (f"PRAGMA user_version = {store.VERSION + 1}", "made by a newer quiparle"),
        ("PRAGMA application_id = 0", "is not a quiparle library"),
        (None, "is not a quiparle library"),
    ],
)
def test_newer_or_foreign_file_is_refused_untouched(library, cli, record, statement, cause):
    made_up.add("one", "Ada: hello")
    if statement:
        with closing(sqlite3.connect(library)) as db:
            db.execute(statement)
    else:
        library.write_text("my notes\n")
    before, clip = library.read_bytes(), record("clip.wav", "host")
    for command in ["voices"], ["voices", "forget", "V1"], ["index", clip], ["enroll", "Ada", clip]:
        assert cause in cli(*command, status=1)
    assert library.read_bytes() == before


def test_damaged_library_and_folder_are_told_apart(library, cli):
    made_up.add("one", "Ada: hello")
    assert "is a folder" in cli("voices", "--library", library.parent, status=1)
    os.truncate(library, 6000)
    assert "is damaged" in cli("voices", status=1)


def test_kill_in_the_middle_of_a_change_leaves_the_library_whole(library):
    made_up.add("one", "Ada: hello")
    before = library.read_bytes()
    script = """
import os
from quiparle.library.store import Store
with Store().writing() as db:
    db.execute("UPDATE voices SET name = 'half'")
    db.execute("INSERT INTO clips VALUES (1, 1, '', 0, randomblob(9000000))")
    os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    assert library.read_bytes() != before
    assert [voice.name for voice in voices.voices()] == [None]
    assert library.read_bytes() == before


def test_writers_take_turns_from_the_first_use():
    def add(number):
        with Store().writing(create=True) as db:
            people.person_called(db, f"person {number}")
        return len(voices.voices())

    with ThreadPoolExecutor(4) as pool:
        assert max(pool.map(add, range(20))) == 20


def test_a_lock_that_is_never_released_is_reported(monkeypatch):
    made_up.add("one", "Ada: hello")
    monkeypatch.setattr(store, "PATIENCE", 0)
    with Store().writing(), pytest.raises(LibraryError, match="locked by another program"):
        voices.rename_voice("V1", "Ada")


def test_frozen_library_opens_whole(library, cli):
    library.parent.mkdir()
    shutil.copy(FROZEN, library)
    assert [(v.id, v.name, v.recordings, v.talk_time, v.enrolled > 3) for v in voices.voices()] == [
        ("V00001", "Zoë «Ada»", 2, 18.0, False),
        ("V00002", None, 1, 9.0, False),
        ("V00004", "Carl", 1, 9.0, False),
        ("V00005", "Baker", 0, 0.0, True),
    ]
    assert voices.voice("V00003").id == "V00002"
    result = archive.export("tuesday")
    assert result.turns == (Turn(0, 9, "V00001"), Turn(10, 19, "V00004"))
    assert result.events == (Event(9, 10, "music"),)
    assert result.words[:2] == (Word(0, 0.5, "The", "V00001", 0.9), Word(0.5, 1, "budget", "V00001", 1.0))
    assert [(hit.recording, hit.start) for hit in archive.find("BUDGET")] == [("monday", 0), ("tuesday", 0)]
    assert [hit.speaker for hit in archive.find("预算")] == ["Carl"]
    assert "Baker" in voices.enrolled(None, Pipeline()).names
    assert archive.remove("/archive") == 2


def test_schema_changes_only_with_the_version(library):
    def schema(path):
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as db:
            names = [name for (name,) in db.execute("SELECT name FROM sqlite_master")]
            columns = {name: db.execute(f"PRAGMA table_info({name})").fetchall() for name in names}
            return db.execute("PRAGMA user_version").fetchone(), columns

    made_up.add("one", "Ada: hello")
    assert schema(library) == schema(FROZEN.with_name(f"frozen-{store.VERSION}.db"))
