import os
import re
import shutil
import wave
from pathlib import Path

import pytest
from manual import ROOT, commands, run_python

from quiparle import formats
from quiparle.audio.decode import read_audio
from quiparle.cli import main
from quiparle.core.options import Options
from quiparle.loader import Models
from quiparle.pipeline import Pipeline

PAGE = "docs/transcription.md"


@pytest.fixture(autouse=True)
def folder(checkpoint, tmp_path, monkeypatch):
    """The sample in an empty folder, with a small model as the default."""
    shutil.copytree(ROOT / "samples", tmp_path / "samples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("QUIPARLE_VOICE_MODEL", "gmm")
    monkeypatch.setattr("quiparle.loader.DEFAULT_RECOGNISER", checkpoint.source.name)


def test_commands_of_the_manual_give_a_transcript_by_speaker(capsys):
    Path("terms.txt").write_text("Quiparle\n")
    for words in commands(PAGE):
        assert main(words) == 0
    assert "cpWER" in capsys.readouterr().out
    assert "morning" in Path("interview.srt").read_text("utf-8")
    (result,) = formats.read("interview.json")
    assert result.models["words"] == "openai/whisper-tiny"
    assert len({word.speaker for word in result.words}) > 1
    speech = [event for event in result.events if event.kind == "speech"]
    assert all(any(one.start <= word.start < word.end <= one.end for one in speech) for word in result.words)


def test_python_example_of_the_manual_prints_timed_words(capsys):
    run_python(PAGE)
    assert re.search(r"^\d+\.\d+ S1 morning", capsys.readouterr().out, re.M)


def test_download_fetches_the_checkpoint_that_is_named(checkpoint, monkeypatch, capsys):
    monkeypatch.setattr("quiparle.loader.hub_files", dict)
    assert main(["download", "--model", "tiny"]) == 0
    assert capsys.readouterr().out == f"tiny: {checkpoint.files[0].parent}\n"
    assert main(["download", "--model", "smal"]) == 1


def test_damage_is_told_once_though_the_file_is_read_twice(capsys):
    with wave.open("cut.wav", "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes((read_audio("samples/interview.opus", end=8) * 30_000).astype("<i2").tobytes())
    os.truncate("cut.wav", 3 * 32_000)
    assert main(["transcribe", "cut.wav"]) == 0
    assert capsys.readouterr().err.count("cut short") == 1


def test_recogniser_stays_loaded():
    assert Models(Options(threads=1)).recogniser is Models(Options(threads=1)).recogniser


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--model smal", 1, "neither a folder nor a name on the hub"),
        ("--model ~nobody-at-all/whisper", 1, "neither a folder nor a name on the hub"),
        ("--model absent/whisper --language frnch", 2, 'closest: "french"'),
        ("--language cantonese", 2, "does not know"),
        ("--vocabulary absent.txt", 1, "absent.txt cannot be read"),
        ("-o absent/words.srt", 1, "absent"),
        ("-o samples/interview.stm", 1, "--overwrite"),
    ],
)
def test_wrong_option_is_refused_before_any_long_work(options, status, message, capsys, monkeypatch):
    monkeypatch.setattr(Pipeline, "analyse", lambda *_, **__: pytest.fail("the audio was analysed"))
    assert main(["transcribe", "samples/interview.opus", *options.split()]) == status
    assert message in capsys.readouterr().err.splitlines()[-1]
