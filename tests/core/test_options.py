"""Options are declared once, and reach the command line and Python alike."""

import inspect
import re
from dataclasses import fields
from pathlib import Path

import pytest

import quiparle
from quiparle.cli import main
from quiparle.core.options import GROUPS, Options, flag_of


@pytest.mark.parametrize("command", [name for name in GROUPS if name != "enroll_folder"])
def test_a_command_and_its_function_take_the_same_options(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    shown, keywords = capsys.readouterr().out, inspect.signature(getattr(quiparle, command)).parameters
    for option in fields(Options):
        assert bool(re.search(rf"(?m)^  --{flag_of(option)}\b(?!-)", shown)) == (option.name in keywords)


def test_a_wrong_keyword_is_told_with_the_right_one(sample):
    with pytest.raises(
        TypeError, match=r'diarize\(\) has no keyword "num_speakers" \(closest: "\w*speakers"'
    ):
        quiparle.diarize(sample, num_speakers=2)
    with pytest.raises(TypeError, match="language"):
        quiparle.diarize(sample, language="fr")


def test_the_environment_names_only_the_models_that_are_not_given(monkeypatch):
    monkeypatch.setenv("QUIPARLE_VOICE_MODEL", "gmm")
    assert (Options().voice_model, Options(voice_model="campplus").voice_model) == ("gmm", "campplus")


@pytest.mark.parametrize(
    "words",
    [
        "voices --library L",
        "voices --library=L list",
        "voices list --library L",
        "voices --named --library L",
        "archive --library L export",
    ],
)
def test_the_library_may_stand_before_or_after_an_action(words, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("L").write_text("my notes")
    assert main(words.split()) == 1
    assert "is not a quiparle library" in capsys.readouterr().err
