import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

import quiparle
from quiparle.cli import main
from quiparle.core.options import BLOCK_SCORERS, STRATEGIES
from quiparle.scoring import score_tracking
from quiparle.speakers.naming.enrolment import through_telephone

ROOT = Path(__file__).parents[2]


def scored(recording, result, enrolled=("host", "baker")):
    return score_tracking(recording.with_suffix(".rttm"), result, enrolled=enrolled).total


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_enrolled_people_are_found_and_the_stranger_is_not(talk, two_voices, strategy):
    result = quiparle.track(talk, strategy=strategy, library=two_voices)
    score = scored(talk, result)
    assert sorted(speaker.name for speaker in result.speakers) == ["baker", "host"]
    assert score.right > 0.85 and score.wrong < 0.05


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_campplus_works_with_every_strategy(shared, talk, two_voices, strategy):
    model = shared / "models" / "campplus.onnx"
    score = scored(talk, quiparle.track(talk, strategy=strategy, library=two_voices, voice_model=model))
    assert score.right > 0.85 and score.wrong < 0.05


@pytest.mark.parametrize("recognisers", [*BLOCK_SCORERS[1:], BLOCK_SCORERS])
def test_each_recogniser_finds_them(talk, two_voices, recognisers):
    score = scored(talk, quiparle.track(talk, strategy="hmm", recognisers=recognisers, library=two_voices))
    assert score.right > 0.8 and score.wrong < 0.05


@pytest.mark.parametrize("strategy", ["clusters", "hmm"])
def test_who_keeps_one_person_however_the_name_is_typed(talk, two_voices, strategy):
    result = quiparle.track(talk, who="BAKER", strategy=strategy, library=two_voices)
    assert [speaker.name for speaker in result.speakers] == ["baker"]
    assert scored(talk, result, ["baker"]).right > 0.85


@pytest.mark.parametrize("method", ["bic", None])
def test_diarize_names_the_enrolled_and_keeps_the_stranger(talk, two_voices, method):
    speakers = quiparle.diarize(talk, method=method, library=two_voices).speakers
    assert [speaker.name for speaker in speakers] == ["host", None, "baker"]


def test_studio_voice_is_found_on_the_telephone(turns, two_voices):
    call = through_telephone(np.concatenate(turns["baker"][1:]))
    result = quiparle.track(call, sample_rate=16000, library=two_voices)
    assert [speaker.name for speaker in result.speakers] == ["baker"]
    assert {turn.band for turn in result.turns} == {"narrow"}


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_recording_with_nobody_enrolled_in_it_has_no_turns(turns, two_voices, strategy):
    for samples in np.zeros(32000), turns["host"][1][:2000], np.concatenate(turns["miller"]):
        assert not quiparle.track(samples, sample_rate=16000, strategy=strategy, library=two_voices).turns


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--who bakr", 1, 'no voice named "bakr" in the library (closest: "baker")'),
        ("--weights paper", 2, "--weights does not apply to the strategy clusters; use --strategy hmm"),
        ("--strategy hmm --weights absent.csv", 1, "absent.csv"),
        ("--threshold 80", 2, "between 0 and 1"),
        ("--purity 80", 2, "from 0 to 1"),
    ],
)
def test_wrong_options_get_one_line(talk, two_voices, refused, options, status, message):
    assert message in refused("track", talk, "--library", two_voices, *options.split(), status=status)


def test_empty_library_says_how_to_enroll(talk, refused):
    assert "quiparle enroll" in refused("track", talk, status=1)


def test_examples_of_the_page(tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "samples", tmp_path / "samples")
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "tracking.md").read_text("utf-8")
    Path("weights.csv").write_text(re.search(r"```csv\n(.*?)```", page, re.DOTALL)[1])
    for line in re.findall(r"^quiparle (?:enroll|track) .*", page, re.MULTILINE):
        assert main(shlex.split(line, comments=True)[1:]) == 0
    capsys.readouterr()
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert len(capsys.readouterr().out.splitlines()) == 3
    assert [one["name"] for one in json.loads(Path("baker.json").read_text())["speakers"]] == ["Anne Baker"]
