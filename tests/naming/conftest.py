import wave
from pathlib import Path

import numpy as np
import pytest

import quiparle
from quiparle import formats
from quiparle.audio.decode import read_audio
from quiparle.cli import main

SAMPLE = Path(__file__).parents[2] / "samples" / "interview.opus"


@pytest.fixture(autouse=True)
def bundled_voices(own_library, monkeypatch):
    monkeypatch.setenv("QUIPARLE_VOICE_MODEL", "gmm")


@pytest.fixture(scope="session")
def turns():
    """The samples of each turn of the interview, by person."""
    samples, found = read_audio(SAMPLE), {}
    for turn in formats.read(SAMPLE.with_suffix(".rttm"))[0].turns:
        found.setdefault(turn.speaker, []).append(samples[int(turn.start * 16000) : int(turn.end * 16000)])
    return found


@pytest.fixture(scope="session")
def record():
    """Writes (person, samples) in turn as a WAV file, with its RTTM."""

    def write(path, parts):
        edges = np.cumsum([0, *(len(samples) / 16000 for _, samples in parts)])
        path.with_suffix(".rttm").write_text(
            "".join(
                f"SPEAKER {path.stem} 1 {start:.3f} {length:.3f} <NA> <NA> {person} <NA> <NA>\n"
                for (person, _), start, length in zip(parts, edges, np.diff(edges), strict=False)
            )
        )
        with wave.open(str(path), "wb") as file:
            file.setparams((1, 2, 16000, 0, "NONE", ""))
            file.writeframes((np.concatenate([part for _, part in parts]) * 32767).astype("<i2").tobytes())
        return path

    return write


@pytest.fixture(scope="session")
def two_voices(tmp_path_factory, turns):
    """A library with the first turn of the host and of the baker. The miller is a stranger."""
    library = tmp_path_factory.mktemp("voices") / "voices.db"
    for name in "host", "baker":
        quiparle.enroll(name, turns[name][0], sample_rate=16000, library=library, voice_model="gmm")
    return library


@pytest.fixture(scope="session")
def talk(tmp_path_factory, turns, record):
    """The turns that nobody was enrolled from."""
    order = ("host", 1), ("miller", 0), ("baker", 1), ("host", 2), ("baker", 2), ("miller", 1), ("host", 3)
    return record(tmp_path_factory.mktemp("talk") / "talk.wav", [(who, turns[who][n]) for who, n in order])


@pytest.fixture
def refused(capsys):
    """Runs a command that must fail with that status, and returns its one line."""

    def run(*words, status):
        assert main(list(map(str, words))) == status
        [line] = capsys.readouterr().err.splitlines()
        return line

    return run
