import json
import os
import shutil
import wave
import zipfile
from pathlib import Path

import numpy as np
import pytest

from quiparle.audio.decode import read_audio
from quiparle.cli import main
from quiparle.core.result import Word
from quiparle.loader import Models
from quiparle.models.embeddings.gmm import Gmm

SAMPLE = Path(__file__).parents[2] / "samples" / "interview.opus"
TURNS = {
    "host": [(0.6, 5.1), (12.0, 16.9), (36.4, 40.8), (54.5, 59.4)],
    "baker": [(5.6, 11.5), (23.5, 29.7), (41.3, 48.1)],
    "miller": [(17.4, 23.0), (30.2, 35.9), (48.6, 54.0)],
}


@pytest.fixture(autouse=True)
def bundled_voices(own_library, monkeypatch):
    monkeypatch.setenv("QUIPARLE_VOICE_MODEL", "gmm")


@pytest.fixture
def library():
    return Path(os.environ["QUIPARLE_LIBRARY"])


@pytest.fixture(scope="session")
def interview():
    return read_audio(SAMPLE)


@pytest.fixture
def record(tmp_path, interview):
    """Writes a WAV file of parts of the sample: each a person's turns, or two times."""

    def write(name, *parts, gain=1.0):
        spans = [span for part in parts for span in TURNS.get(part, [part])]
        samples = np.concatenate([interview[int(a * 16000) : int(b * 16000)] for a, b in spans])
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        with wave.open(str(path), "wb") as file:
            file.setparams((1, 2, 16000, 0, "NONE", ""))
            file.writeframes((samples * gain * 32767).astype("<i2").tobytes())
        return path

    return write


@pytest.fixture
def cli(capsys):
    """Runs a command. Returns what it printed, parsed if it is JSON; or its errors, if it is to fail."""

    def run(*words, status=0):
        capsys.readouterr()
        found = main([str(word) for word in words])
        out, run.notes = capsys.readouterr()
        assert found == status, run.notes
        return run.notes if status else json.loads(out) if "json" in words else out

    return run


class Counter:
    """A recogniser that hears, in each second of speech, the number of that second."""

    name = "counter"
    calls = 0

    def check_language(self, language):
        return language

    def recognise(self, pieces, language, vocabulary):
        self.calls += 1
        for piece in pieces:
            turn = piece.turn
            seconds = range(int(turn.start) + 1, int(turn.end))
            yield piece, [Word(second, second + 0.5, f"w{second}", turn.speaker, 0.9) for second in seconds]


@pytest.fixture
def recogniser(monkeypatch):
    counter = Counter()
    monkeypatch.setattr(Models, "recogniser", counter)
    return counter


@pytest.fixture(scope="session")
def other_model(tmp_path_factory):
    """A voice model that the library must take for another: the bundled one, with a comment."""
    path = shutil.copy(Gmm.standard_file(), tmp_path_factory.mktemp("model") / "other.npz")
    with zipfile.ZipFile(path, "a") as file:
        file.comment = b"retrained"
    return path
