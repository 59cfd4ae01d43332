"""The examples in docs/voices.md and docs/archive.md."""

import shutil
from pathlib import Path

import pytest
from manual import ROOT, blocks, commands

from quiparle import formats
from quiparle.core.result import Word


@pytest.fixture
def checkout(tmp_path, monkeypatch, recogniser):
    """A folder with the sample in it, and a recogniser that knows its script."""
    shutil.copytree(ROOT / "samples", tmp_path / "samples")
    monkeypatch.chdir(tmp_path)
    [script] = formats.read("samples/interview.stm")

    def recognise(pieces, language, vocabulary):
        for piece in pieces:
            said = (
                word
                for word in script.words
                if piece.turn.start <= (word.start + word.end) / 2 < piece.turn.end
            )
            yield piece, [Word(word.start, word.end, word.text, piece.turn.speaker, 1.0) for word in said]

    recogniser.recognise = recognise


def run_page(page, cli):
    """What the page's commands print, and then what its Python prints."""
    printed = [cli(*words) for words in commands(page)]
    for block in blocks(page, "python"):
        exec(block, {"print": lambda *values: printed.append(" ".join(map(str, values)))})
    return printed


def test_voices_page(checkout, cli):
    printed = run_page("docs/voices.md", cli)
    assert "Anne Baker" in printed[2] and printed[-1].startswith("V00002 ")
    assert cli("voices", "--format", "json") == []


def test_archive_page(checkout, cli):
    printed = run_page("docs/archive.md", cli)
    assert printed[3].count("Anne Baker") == 2 and printed[-1].startswith("interview ")
    assert len(list(Path("clips").iterdir())) == 2
    assert "Anne Baker" in Path("interview.srt").read_text("utf-8")
