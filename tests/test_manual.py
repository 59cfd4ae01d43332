"""The README and the general pages. Each other page's examples are run beside its feature's tests."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from manual import ROOT, blocks, commands, run_python

import quiparle
from quiparle.cli import COMMANDS, main
from quiparle.web.server import Server

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "samples", tmp_path / "samples")
    monkeypatch.chdir(tmp_path)


def test_the_tour_of_the_readme(checkout, monkeypatch, capsys):
    monkeypatch.setattr("quiparle.loader.DEFAULT_RECOGNISER", "openai/whisper-tiny")
    monkeypatch.setattr(Server, "wait", lambda server: None)
    printed = {}
    for words in commands("README.md"):
        assert main(words) == 0
        printed[words[0]] = capsys.readouterr().out
    assert "The host" in Path("interview.srt").read_text("utf-8")
    assert "The host" in printed["track"] and "S2" not in printed["track"]
    assert "bread" in printed["find"]


def test_ci_runs_the_readme_s_test_command():
    [command] = [block for block in blocks("README.md", "sh") if "pytest" in block]
    assert all(step.strip() in (ROOT / ".ci" / "run").read_text() for step in command.split("&&"))


def test_diarization_page(checkout):
    for words in commands("docs/diarization.md"):
        assert main([word.replace("*", "interview") for word in words]) == 0
    assert [len(quiparle.read(file)[0].speakers) for file in ("interview.json", "turns/interview.rttm")] == [
        3,
        3,
    ]


def test_python_page(checkout, capsys):
    run_python("docs/api.md")
    assert 'TIER_ID="Host"' in Path("interview.eaf").read_text("utf-8")
    assert "README.md" in capsys.readouterr().out.splitlines()[-1]


def test_formats_page(checkout):
    quiparle.convert("samples/interview.stm", "talk.json")
    Path("talk.json").write_text(
        Path("talk.json").read_text().replace('"host"', '"S1"').replace('"baker"', '"S2"')
    )
    assert [main(words) for words in commands("docs/formats.md")] == [0]
    run_python("docs/formats.md")
    assert "<v Grace Hopper>" in Path("talk.vtt").read_text()
    assert "bread" in Path("talk.srt").read_text()


def test_scoring_page(checkout, capsys):
    [truth] = quiparle.read("samples/interview.stm")
    named = replace(
        truth, speakers=tuple(replace(one, name=one.id, confidence=0.9) for one in truth.speakers)
    )
    for folder in "references", "results", "hmm", "swgm", "clips":
        Path(folder).mkdir()
    shutil.copy("samples/interview.rttm", "references")
    shutil.copy("samples/interview.opus", "clips/host.opus")
    shutil.copy("samples/interview.stm", "talk.stm")
    for file in "results/interview.json", "hmm/interview.json", "swgm/interview.json", "talk.json":
        quiparle.write(named, file)
    assert {main(words) for words in commands("docs/scoring.md")} == {0}
    assert "<svg" in Path("det.svg").read_text("utf-8")
    capsys.readouterr()
    run_python("docs/scoring.md")
    assert capsys.readouterr().out == "0.0 0.0\n"


def test_every_command_and_function_is_listed():
    assert [name for name in COMMANDS if f"`{name}" not in PAGES[0].read_text("utf-8")] == []
    listed = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in quiparle.__all__ if name.islower() and f"`{name}`" not in listed] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings]
