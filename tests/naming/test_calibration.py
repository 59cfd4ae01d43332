import json
from pathlib import Path

import numpy as np
import pytest

import quiparle
from quiparle.cli import main
from quiparle.core.options import Options
from quiparle.loader import Models

BUNDLED = Path(quiparle.__file__).parent / "weights" / "calibration-gmm.json"


def slowed(samples, rate):
    """Another person: the same speech from a larger or smaller body."""
    return np.interp(np.arange(0, len(samples), rate), np.arange(len(samples)), samples)


@pytest.fixture(scope="module")
def labelled(tmp_path_factory, turns, record):
    """Three recordings of the same six people."""
    folder = tmp_path_factory.mktemp("labelled")
    for day in range(3):
        parts = [(f"{who}{rate}", slowed(turns[who][day], rate)) for who in turns for rate in (1, 0.8)]
        record(folder / f"day{day}.wav", parts)
    return folder


def test_refitted_calibration_changes_the_bands_that_were_heard(labelled, talk, two_voices, tmp_path):
    output = tmp_path / "mine.json"
    assert main(["train", "calibration", str(labelled), "-o", str(output)]) == 0
    fitted, before = (json.loads(path.read_text())["weights"]["voiceprint"] for path in (output, BUNDLED))
    assert fitted["wide"] != before["wide"] and fitted["narrow"] == before["narrow"]
    speakers = quiparle.track(talk, calibration=output, library=two_voices).speakers
    assert [speaker.name for speaker in speakers] == ["host", "baker"]


def test_too_few_recurring_people_are_refused(labelled, tmp_path, refused):
    line = refused("train", "calibration", labelled / "day0.wav", "-o", tmp_path / "mine.json", status=2)
    assert "needs 5 people" in line and not (tmp_path / "mine.json").exists()


def test_recording_without_a_reference_is_refused(tmp_path, refused):
    (tmp_path / "talk.wav").touch()
    line = refused("train", "calibration", tmp_path / "talk.wav", "-o", tmp_path / "mine.json", status=1)
    assert "talk.rttm" in line


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda stored: stored.update(model="campplus"), "was fitted for the voice model campplus"),
        (lambda stored: stored.update(format=3), "newer quiparle"),
        (lambda stored: stored.update(cohorts={"wide": [[1, 2]]}), "is damaged"),
        (lambda stored: stored.update(cohorts={"wide": []}), "is damaged"),
        (lambda stored: stored["weights"].pop("adapted"), "is damaged"),
        (lambda stored: stored["weights"]["voiceprint"].update(wide=[1, float("nan")]), "is damaged"),
    ],
)
def test_unfit_calibration_is_refused(talk, two_voices, tmp_path, refused, change, message):
    stored = json.loads(BUNDLED.read_text())
    stored["model"] = Models(Options(voice_model="gmm")).voice_model.fingerprint
    change(stored)
    (path := tmp_path / "mine.json").write_text(json.dumps(stored))
    assert message in refused("track", talk, "--library", two_voices, "--calibration", path, status=1)
