import shutil
from pathlib import Path

import pympi
import pytest
from praatio import textgrid

from quiparle import formats
from quiparle.cli import main
from quiparle.training.recogniser.corpus import read_corpus

SAMPLES = Path(__file__).parents[2] / "samples"


@pytest.fixture
def folder(tmp_path):
    shutil.copy(SAMPLES / "interview.opus", tmp_path)
    return tmp_path


def segments(*paths, tiers=()):
    sounds, problems = read_corpus(paths, tiers)
    assert problems == []
    return [(one.start, one.end, " ".join(one.words)) for sound in sounds for one in sound.segments]


@pytest.mark.parametrize("suffix", ["trs", "eaf", "TextGrid"])
def test_corrected_transcripts_of_our_own_can_be_trained_on(folder, suffix):
    formats.write(formats.read(SAMPLES / "interview.stm")[0], folder / f"interview.{suffix}")
    expected = segments(SAMPLES / "interview.stm")
    assert len(expected) == 10
    assert segments(folder) == segments(folder / "interview.opus") == expected


def test_stm_with_nist_s_marks(folder):
    (folder / "all.stm").write_text(
        ";; comment\n"
        "interview 1 a 1,5 4 <o,f0,male> Été { okay / ok } (%HESITATION)\n"
        "interview 1 inter_segment_gap 4 5 <o,,unknown>\n"
        "interview 1 b 5 9 <o> IGNORE_TIME_SEGMENT_IN_SCORING\n",
        "cp1252",
    )
    assert segments(folder) == [(1.5, 4, "été okay [hesitation]")]


def test_transcriber_s_events_are_fillers_and_shared_turns_are_left_out(folder):
    (folder / "a.trs").write_text(
        '<?xml version="1.0" encoding="ISO-8859-1"?>\n<!DOCTYPE Trans SYSTEM "trans-14.dtd">\n'
        '<Trans audio_filename="interview"><Episode><Section>\n'
        '<Turn speaker="s1" startTime="0" endTime="6"><Sync time="0"/>déjà <Event desc="r"/> vu\n'
        '<Sync time="3"/><Event desc="en" type="language" extent="next"/>yes<Comment desc="x"/> oui</Turn>\n'
        '<Turn speaker="s1 s2" startTime="6" endTime="9"><Sync time="6"/><Who nb="1"/>a<Who/>b</Turn>\n'
        "</Section></Episode></Trans>",
        "latin-1",
    )
    assert segments(folder) == [(0, 3, "déjà [breath] vu"), (3, 6, "yes oui")]


def test_elan_file_from_another_computer_with_text_under_references(folder):
    eaf = pympi.Eaf()
    eaf.add_linked_file("file:///C:/Users/me/Field%20work/INTERVIEW.WAV", mimetype="audio/x-wav")
    eaf.add_linguistic_type("note", "Symbolic_Association", timealignable=False)
    eaf.add_tier("ref@A")
    eaf.add_annotation("ref@A", 1000, 4000, "story.001")
    for tier, text in ("tx@A", "ŋa ɓe"), ("ft@A", "I came"):
        eaf.add_tier(tier, "note", "ref@A")
        eaf.add_ref_annotation(tier, "ref@A", 2000, text)
    eaf.to_file(folder / "story.eaf")
    assert "has the tiers ref@A, tx@A, ft@A; name those" in read_corpus([folder])[1][0]
    assert segments(folder, tiers=["tx@*"]) == [(1, 4, "ŋa ɓe")]


@pytest.mark.parametrize("form", ["long_textgrid", "short_textgrid"])
def test_textgrid_with_a_translation_asks_for_the_tier_and_joins_single_words(folder, form):
    grid, path = textgrid.Textgrid(), folder / "interview.TextGrid"
    grid.addTier(textgrid.PointTier("tones", [(1.0, "H")], 0, 60))
    grid.addTier(textgrid.IntervalTier("words", [(1, 1.5, 'a "b"'), (1.5, 2, "ça"), (5, 6, "d")], 0, 60))
    grid.addTier(textgrid.IntervalTier("English", [(1, 2, "one"), (5, 6, "two")], 0, 60))
    grid.save(str(path), form, includeBlankSpaces=True)
    path.write_text(path.read_text("utf-8"), "utf-16")
    assert "--tier" in read_corpus([path])[1][0]
    assert segments(path, tiers=["words"]) == [(1, 2, "a b ça"), (5, 6, "d")]


def test_table_as_common_voice_or_a_spreadsheet_saves_it(folder):
    (folder / "clips").mkdir()
    (folder / "interview.opus").rename(folder / "clips" / "interview.opus")
    (folder / "a.tsv").write_text('client_id\tpath\tsentence\nx\tinterview.opus\t"Oui, dit-il\n')
    (folder / "b.csv").write_text(
        "Tapes\nFile;Start;End;Text\nclips\\interview;1,5;3;Non\n;;;\n", "utf-8-sig"
    )
    assert segments(folder / "a.tsv") == [(0, pytest.approx(60, abs=0.1), "oui dit-il")]
    assert segments(folder / "b.csv") == [(1.5, 3, "non")]


def test_every_problem_is_listed_with_its_file_and_line(folder, capsys):
    (folder / "noise.wav").write_bytes(b"not audio")
    (folder / "a.stm").write_text(
        "interview 1 a 0 5 fine\ninterview 1 a 9 7 backwards\ninterview 1 a 58 75 late\n"
        "interview 1 a x 12 word\ninterview 1 a\nlost 1 a 0 5 word\nnoise 1 a 0 5 word\n"
        f"interview 1 a 20 20.2 {'word ' * 30}\n"
    )
    (folder / "b.eaf").write_text("<ANNOTATION_DOCUMENT>\n<TIER>\n</ANNOTATION_DOCUMENT>")
    (folder / "c.csv").write_text("path,text\ninterview.opus,again\n")
    (folder / "d.TextGrid").write_text(
        '"ooTextFile"\n"TextGrid"\n0 9 <exists> 1\n"IntervalTier" "a" 0 9 2\n0 1 "a"'
    )
    assert main(["train", "recogniser", str(folder), "-o", str(folder / "model")]) == 1
    first, *listed = capsys.readouterr().err.splitlines()
    assert "10 problems" in first and "--skip-problems" in first
    places = {line.strip().removeprefix(f"{folder}/").partition(":")[0] for line in listed}
    others = {"b.eaf, line 3", "c.csv, line 2", "d.TextGrid, line 4"}
    assert places == {f"a.stm, line {number}" for number in range(2, 9)} | others
    assert not list(folder.glob("model*"))


def test_people_speaking_at_once_are_left_out(folder, caplog):
    (folder / "a.stm").write_text(
        "interview 1 a 0 9 long\ninterview 1 b 2 3 yes\ninterview 1 b 8.9 12 next\n"
    )
    assert [text for *_, text in segments(folder)] == ["long", "next"]
    assert "left out 1 segments" in caplog.text
