"""What users stored with a release opens whole. Each file here was written by the release of its format."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from library import made_up

import quiparle
from quiparle.api import archive, voices
from quiparle.audio.decode import read_audio
from quiparle.core.options import Options
from quiparle.core.result import Event, Speaker, Turn, Word
from quiparle.indexing.gallery import enrolled
from quiparle.library import store
from quiparle.loader import Models
from quiparle.pipeline import Pipeline

FROZEN = Path(__file__).parent


@pytest.fixture
def library(monkeypatch):
    monkeypatch.setenv("QUIPARLE_VOICE_MODEL", "gmm")
    return Path(os.environ["QUIPARLE_LIBRARY"])


def test_frozen_library_opens_whole(library):
    library.parent.mkdir()
    shutil.copy(FROZEN / "library-1.db", library)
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
    assert "Baker" in enrolled(Models(Options())).names
    assert archive.remove("/archive") == 2


def test_schema_changes_only_with_the_version(library):
    def schema(path):
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as db:
            names = [name for (name,) in db.execute("SELECT name FROM sqlite_master")]
            columns = {name: db.execute(f"PRAGMA table_info({name})").fetchall() for name in names}
            return db.execute("PRAGMA user_version").fetchone(), columns

    made_up.add("one", "Ada: hello")
    assert schema(library) == schema(FROZEN / f"library-{store.VERSION}.db")


def test_result_opens_whole():
    [result] = quiparle.read(FROZEN / "result-1.json")
    assert result.speakers[1] == Speaker("S2", "Zoë «Ada»", 0.9869, "male")
    assert result.words[1] == Word(0.76, 1.2, "morning", "S1", 0.908)
    assert quiparle.render(result, "json") == (FROZEN / "result-1.json").read_text("utf-8")


def test_gmm_file_and_its_calibration_give_the_scores_of_the_release(sample):
    models = Models(Options(voice_model=FROZEN / "gmm-1.npz", calibration=FROZEN / "calibration-1.json"))
    samples, [reference] = read_audio(sample), quiparle.read(sample.with_suffix(".rttm"))
    firsts = [next(turn for turn in reference.turns if turn.speaker == one.id) for one in reference.speakers]
    profiles = np.stack(
        [Pipeline(models).profile(samples[int(t.start * 16000) : int(t.end * 16000)]) for t in firsts]
    )
    assert models.voice_model.fingerprint == "gmm-5db7690f4700"
    assert profiles[0, 0] == pytest.approx([1, -0.849, 0.529, 0.003, -0.013], abs=0.01)
    assert models.calibration.log_ratios(profiles, profiles)[0] == pytest.approx(
        [1.434, -1.62, -1.239], abs=0.05
    )


@pytest.mark.kaldi
@pytest.mark.skipif(not shutil.which("compile-graph"), reason="needs Kaldi")
def test_recogniser_folder_gives_the_words_of_the_release(sample):
    result = quiparle.transcribe(
        read_audio(sample, end=12), sample_rate=16000, model=FROZEN / "recogniser-1", voice_model="gmm"
    )
    assert " ".join(word.text for word in result.words) == (
        "good morning and welcome today we follow a loaf of bread from the field to the table "
        "thank you my day starts at four when the street is still dark and the oven is cold"
    )
