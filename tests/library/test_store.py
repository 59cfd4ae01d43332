import os
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from library import made_up

from quiparle.api import voices
from quiparle.core.errors import LibraryError
from quiparle.core.options import Options
from quiparle.indexing.gallery import enrolled
from quiparle.library import store
from quiparle.library.store import Store
from quiparle.library.voices import person_called
from quiparle.loader import Models


def test_reading_makes_no_library_and_loads_no_model(library, cli):
    assert enrolled(Models(Options(voice_model="no such model"))) is None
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
            person_called(db, f"person {number}")
        return len(voices.voices())

    with ThreadPoolExecutor(4) as pool:
        assert max(pool.map(add, range(20))) == 20


def test_a_lock_that_is_never_released_is_reported(monkeypatch):
    made_up.add("one", "Ada: hello")
    monkeypatch.setattr(store, "PATIENCE", 0)
    with Store().writing(), pytest.raises(LibraryError, match="locked by another program"):
        voices.rename_voice("V1", "Ada")
