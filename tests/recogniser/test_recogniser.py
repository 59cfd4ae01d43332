"""A tiny recogniser, trained on the sample and asked for the sample again."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from quiparle import formats
from quiparle.api.analysis import transcribe
from quiparle.asr.kaldi.steps import StepCache
from quiparle.audio.decode import read_audio
from quiparle.audio.encode import encode
from quiparle.cli import main
from quiparle.core.errors import ModelError, OutputError, QuiparleError, UsageError
from quiparle.scoring.words import score_words
from quiparle.training.recogniser.destination import work_folder
from quiparle.training.recogniser.recipe import train_recogniser

ROOT = Path(__file__).parents[2]
AUDIO, TRANSCRIPT = ROOT / "samples/interview.opus", ROOT / "samples/interview.stm"


def kaldi(test):
    return pytest.mark.kaldi(
        pytest.mark.skipif(not shutil.which("compile-graph"), reason="needs Kaldi")(test)
    )


def steps(model):
    return {step.name: step.stat().st_mtime_ns for step in Path(f"{model}.work/steps").glob("?" * 16)}


def word_error(model, audio=AUDIO):
    result = transcribe(audio, model=str(model), anonymous=True)
    return score_words(formats.read(TRANSCRIPT)[0], result).total.wer


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Killed on the way and started again. Returns the model, and the steps that preceded the kill."""
    model = tmp_path_factory.mktemp("it's a folder") / "modèle $x"
    command = [sys.executable, "-m", "quiparle", "train", "recogniser", TRANSCRIPT, "-o", model]
    with subprocess.Popen(command, start_new_session=True) as process:
        while len(steps(model)) < 30 and process.poll() is None:
            time.sleep(0.05)
        os.killpg(process.pid, signal.SIGKILL)
    early = steps(model)
    assert not model.exists()
    train_recogniser(TRANSCRIPT, model)
    return model, early


@pytest.fixture
def copy(trained, tmp_path):
    for suffix in "", ".work":
        shutil.copytree(f"{trained[0]}{suffix}", tmp_path / f"moved{suffix}")
    return tmp_path / "moved"


@kaldi
def test_training_resumes_after_a_kill(trained):
    model, early = trained
    assert len(early) >= 30 and early.items() <= steps(model).items()


@kaldi
def test_moved_model_gives_timed_words_with_their_speakers(copy):
    shutil.rmtree(f"{copy}.work")
    result = transcribe(AUDIO, model=str(copy), anonymous=True)
    assert result.models["words"] == "moved"
    assert score_words(formats.read(TRANSCRIPT)[0], result).total.wer < 0.1
    (weather,) = (word for word in result.words if word.text == "weather")
    assert 30.2 < weather.start < weather.end < 31.5 and 0.5 < weather.confidence <= 1
    assert weather.speaker in {turn.speaker for turn in result.turns if turn.start < 31 < turn.end}
    with pytest.raises(UsageError, match="--text"):
        transcribe(AUDIO, model=str(copy), vocabulary=["Ada"])


@kaldi
def test_new_text_redoes_the_words_and_no_acoustic_model(copy, tmp_path):
    def acoustic():
        return {file: file.stat().st_mtime_ns for file in Path(f"{copy}.work").rglob("model")}

    before = acoustic()
    (tmp_path / "more.txt").write_text("The miller bakes brown bread.")
    train_recogniser(TRANSCRIPT, copy, texts=tmp_path / "more.txt", overwrite=True)
    assert acoustic() == before
    assert "brown" in (copy / "words.txt").read_text().split()


@kaldi
@pytest.mark.skipif(not shutil.which("espeak-ng"), reason="needs espeak-ng")
def test_commands_of_the_manual_with_every_phase_and_both_bands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "samples", "samples")
    for folder in "corpus", "tapes", "books":
        Path(folder).mkdir()
    sentences = [line.split(maxsplit=5)[5] for line in TRANSCRIPT.read_text().splitlines()]
    for name in "books/one.txt", "news.txt", "talk.txt":
        Path(name).write_text("\n".join(sentences))
    Path("corpus/call.wav").write_bytes(encode(read_audio(AUDIO, end=42), "mulaw"))
    Path("corpus/call.stm").write_text(
        "".join(TRANSCRIPT.read_text().splitlines(True)[:7]).replace("interview", "call")
    )
    for file in AUDIO, TRANSCRIPT:
        shutil.copy(file, "corpus")
    shutil.copy(AUDIO, "tapes")
    Path("words.dict").write_text("the ð ə\nthe ð i\n")
    commands = re.findall(
        r"^quiparle (.*)", (ROOT / "docs/recogniser.md").read_text().replace("\\\n", ""), re.M
    )
    assert len(commands) >= 4
    for command in commands:
        assert main(shlex.split(command, comments=True)) == 0
    assert {"plain-wide-any.mdl", "adapted-narrow-any.mdl"} <= {file.name for file in Path("full").iterdir()}
    assert word_error("full") < 0.1


@kaldi
@pytest.mark.parametrize("harm", ["format", "json", "cut"])
def test_damaged_or_newer_model_is_refused(copy, harm):
    manifest = json.loads((copy / "recogniser.json").read_text())
    name, content, message = {
        "format": ("recogniser.json", json.dumps(manifest | {"format": 2}), "format 2"),
        "json": ("recogniser.json", "[", "damaged"),
        "cut": ("graph.fst", "", "graph.fst is missing or incomplete"),
    }[harm]
    (copy / name).write_text(content)
    with pytest.raises(ModelError, match=message):
        transcribe(AUDIO, model=str(copy))


def test_without_kaldi_the_command_says_how_to_install_it(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert main(["train", "recogniser", str(TRANSCRIPT), "-o", str(tmp_path / "model")]) == 1
    assert "conda-forge" in capsys.readouterr().err
    assert not list(tmp_path.glob("model*"))


def test_only_a_recogniser_is_replaced_and_only_when_asked(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(OutputError, match="not a recogniser"):
        train_recogniser(TRANSCRIPT, tmp_path, overwrite=True)
    (tmp_path / "recogniser.json").write_text("{}")
    with pytest.raises(OutputError, match="--overwrite"):
        train_recogniser(TRANSCRIPT, tmp_path)
    with pytest.raises(OutputError, match=r"notes\.txt, which would be lost"):
        train_recogniser(TRANSCRIPT, tmp_path, overwrite=True)


def test_second_run_at_once_is_refused(tmp_path):
    with (
        work_folder(tmp_path / "a"),
        pytest.raises(OutputError, match="another run"),
        work_folder(tmp_path / "a"),
    ):
        pass


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_failed_step_names_its_cause_and_leaves_nothing(tmp_path):
    with pytest.raises(QuiparleError, match="ERROR: no tree"):
        StepCache(tmp_path, 1).make("echo half > @/out; (echo 'ERROR: no tree' >&2; false) | cat")
    assert not list((tmp_path / "steps").iterdir())
