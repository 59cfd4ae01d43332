"""The examples in docs/voices.md and docs/archive.md."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from quiparle import formats
from quiparle.result import Word

ROOT = Path(__file__).parents[2]


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)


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
    lines = [line for block in examples(page, "sh") for line in block.splitlines()]
    printed = [cli(*shlex.split(line, comments=True)[1:]) for line in lines]
    for block in examples(page, "python"):
        exec(block, {"print": lambda *values: printed.append(" ".join(map(str, values)))})
    return printed


def test_voices_page(checkout, cli):
    printed = run_page("voices.md", cli)
    assert "Anne Baker" in printed[2] and printed[-1].startswith("V00002 ")
    assert cli("voices", "--format", "json") == []


def test_archive_page(checkout, cli):
    printed = run_page("archive.md", cli)
    assert printed[3].count("Anne Baker") == 2 and printed[-1].startswith("interview ")
    assert len(list(Path("clips").iterdir())) == 2
    assert "Anne Baker" in Path("interview.srt").read_text("utf-8")
