import json
import random
import re
import shutil
import subprocess
import sys

import pytest
from pyannote.core import Annotation, Segment, Timeline
from pyannote.metrics.diarization import DiarizationErrorRate, JaccardErrorRate

from quiparle import formats
from quiparle.cli import main
from quiparle.scoring import score


@pytest.fixture
def conversation(timeline):
    """Four people who overlap, and a hypothesis with every kind of error."""
    rng = random.Random(1)
    truth, guess = [], []
    for start in range(1, 300, 3):
        for who in rng.sample("abcd", rng.choice([1, 1, 2])):
            begin, end = start + rng.random(), start + 1.5 + rng.random()
            truth.append((round(begin, 2), round(end, 2), who))
            label = who.upper() if rng.random() < 0.8 else f"X{who}"
            guess.append(
                (round(begin + rng.uniform(-0.4, 0.4), 2), round(end + rng.uniform(-0.1, 0.1), 2), label)
            )
    return timeline(*truth), timeline(*guess[5:], (301, 310, "A"))


@pytest.fixture
def folders(tmp_path, timeline):
    for folder in "ref", "hyp":
        (tmp_path / folder).mkdir()
    for name, who in ("one", "ada"), ("two", "bob"):
        formats.write(timeline((0, 10, who), name=name), tmp_path / "ref" / f"{name}.rttm")
        formats.write(timeline((0, 10, "S1"), name=name), tmp_path / "hyp" / f"{name}.json")
    return tmp_path / "ref", tmp_path / "hyp"


def test_errors_are_split_into_their_parts(timeline):
    truth = timeline((0, 10, "a"), (8, 14, "b"))
    total = score(truth, timeline((0, 11, "x"), (11, 17, "y")), collar=0).total
    assert (total.speech, total.missed, total.false_alarm, total.confusion) == (16, 2, 3, 1)
    assert total.der == 6 / 16
    assert total.jer == pytest.approx((1 / 11 + 6 / 9) / 2)


def test_collar_is_forgiven_on_each_side(timeline):
    assert score(timeline((1, 5, "a")), timeline((0.75, 4.75, "x"))).total.der == 0
    assert score(timeline((1, 5, "a")), timeline((0.65, 5, "x"))).total.false_alarm == pytest.approx(0.1)


@pytest.mark.parametrize("collar", [0, 0.25])
def test_figures_are_those_of_pyannote(conversation, collar):
    annotations = Annotation(), Annotation()
    for annotation, result in zip(annotations, conversation, strict=True):
        for track, turn in enumerate(result.turns):
            annotation[Segment(turn.start, turn.end), track] = turn.speaker
    total, uem = score(*conversation, collar=collar).total, Timeline([Segment(0, 310)])
    assert total.der == pytest.approx(DiarizationErrorRate(collar=2 * collar)(*annotations, uem=uem))
    assert total.jer == pytest.approx(JaccardErrorRate(collar=2 * collar)(*annotations, uem=uem))


@pytest.mark.skipif(not shutil.which("sctk"), reason="needs NIST's sctk")
def test_figures_are_those_of_md_eval(conversation, tmp_path):
    formats.write(conversation[0], tmp_path / "ref.rttm")
    formats.write(conversation[1], tmp_path / "hyp.rttm")
    (tmp_path / "ref.uem").write_text("show 1 0 100\nshow 1 120 305\n")
    command = ["sctk", "md-eval", "-c", "0.25", "-r", "ref.rttm", "-s", "hyp.rttm", "-u", "ref.uem"]
    text = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    theirs = [float(seconds) for seconds in re.findall(r"SPEAKER (?:ERROR )?TIME = *([\d.]+)", text)]
    total = score(tmp_path / "ref.rttm", tmp_path / "hyp.rttm").total
    assert min(theirs) > 1
    assert [total.speech, total.missed, total.false_alarm, total.confusion] == pytest.approx(theirs, abs=0.01)


def test_collection_needs_one_label_for_one_person_throughout(folders):
    assert score(*folders).total.der == 0
    total = score(*folders, collection=True).total
    assert (total.der, total.reference_speakers, total.hypothesis_speakers) == (0.5, 2, 1)


def test_missing_hypothesis_is_all_missed(folders, caplog):
    (folders[1] / "two.json").unlink()
    report = score(*folders)
    assert (report.recordings["two"].miss_rate, report.total.der, report.total.exact_counts) == (1, 0.5, 1)
    assert "no hypothesis for two" in caplog.text


def test_lone_files_are_paired_whatever_their_names(folders):
    assert score(folders[0] / "one.rttm", folders[1] / "two.json").total.der == 0


def test_underscores_in_a_reference_match_spaces(timeline):
    truth = [timeline((0, 5, "a"), name=name) for name in ("my_show", "other")]
    assert score(truth, timeline((0, 5, "x"), name="my show")).recordings["my_show"].der == 0


def test_speaker_in_a_recording_without_speech_is_an_error(timeline):
    assert score(timeline(), timeline()).total.der == 0
    assert score(timeline(), timeline((0, 1, "x"))).total.der == 1


def test_command_prints_a_table_or_json(folders, capsys):
    assert main(["score", *map(str, folders)]) == 0
    assert capsys.readouterr().out.splitlines()[3].split()[:2] == ["total", "0.00%"]
    assert main(["score", str(folders[0]), *map(str, folders[1].iterdir()), "--format", "json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert (printed["collar"], printed["total"]["der"], list(printed["recordings"])) == (
        0.25,
        0,
        ["one", "two"],
    )


@pytest.mark.parametrize(
    "options",
    ["--collar -1", "--collar nan", "--task words --collar 1", "--det a.gif", "--task events --det a.svg"],
)
def test_wrong_options_are_refused(folders, options):
    assert main(["score", *map(str, folders), *options.split()]) == 2


def test_two_files_about_one_recording_are_refused(folders, capsys):
    shutil.copy(folders[1] / "one.json", folders[1] / "copy.json")
    assert main(["score", *map(str, folders)]) == 1
    assert 'both about "one"' in capsys.readouterr().err


def test_missing_extra_is_named(folders, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "pyannote.metrics.matcher", None)
    assert main(["score", *map(str, folders)]) == 1
    assert '".[score]"' in capsys.readouterr().err


@pytest.mark.parametrize(
    ("task", "measure", "perfect"), [("diarization", "der", 0), ("events", "band_accuracy", 1)]
)
def test_references_score_perfectly_against_themselves(shared, task, measure, perfect):
    report = score(shared / "data/shows", shared / "data/shows", task=task)
    assert (len(report.recordings), getattr(report.total, measure)) == (17, perfect)
