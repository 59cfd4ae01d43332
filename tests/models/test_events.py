"""What the bundled model hears. The method `bic` rests on it alone, and needs no download."""

import importlib
import json
import sys

import numpy as np
import pytest
from manual import commands, run_python
from models.sounds import RATE, SAMPLE, at_level, clapping, jingle, telephone

from quiparle.api.analysis import events
from quiparle.audio.decode import read_audio
from quiparle.audio.encode import encode
from quiparle.cli import main
from quiparle.scoring import score_events

ROOT = SAMPLE.parents[1]


@pytest.fixture(scope="module")
def talk():
    """A woman until 5.1 s, a man from 5.7 to 11.5 s, and the woman again."""
    return at_level(read_audio(SAMPLE, end=17))


def heard(*parts, **options):
    return events(np.concatenate(parts), sample_rate=RATE, method="bic", threads=1, **options)


def seconds(result, kind, start=0, end=np.inf):
    spans = [(event.start, event.end) for event in result.events if event.kind == kind]
    return sum(max(min(last, end) - max(first, start), 0) for first, last in spans)


def test_jingle_between_two_turns_is_music_and_gets_no_speaker(talk):
    result = heard(talk, jingle(10), talk)
    assert seconds(result, "music", 17, 27) > 9
    assert seconds(result, "music") < 13
    assert seconds(result, "speech", 17.5, 27) == 0
    assert seconds(result, "speech") > 29


@pytest.mark.parametrize(("bed", "least"), [(-12, 15.5), (-5, 15.5), (0, 14)])
def test_speech_over_a_bed_is_speech_and_music_at_once(talk, bed, least):
    result = heard(talk + at_level(jingle(17), bed))
    assert seconds(result, "speech") > least
    assert seconds(result, "music") > 15


def test_music_alone_has_no_speakers_unless_music_is_kept():
    assert heard(jingle(30)).speakers == ()
    assert seconds(heard(jingle(30), keep_music=True), "speech") > 28


def test_applause_is_neither_music_nor_speech(talk):
    result = heard(talk, clapping(8), talk)
    assert seconds(result, "music") == 0
    assert seconds(result, "speech", 17.5, 25) == 0


@pytest.mark.parametrize(("line", "band"), [(at_level, "wide"), (telephone, "narrow")])
def test_gender_and_band_are_judged_from_the_voice(talk, line, band):
    for gender, voice in ("female", talk[: 5 * RATE]), ("male", talk[6 * RATE : 11 * RATE]):
        result = heard(line(voice))
        assert {speaker.gender for speaker in result.speakers} == {gender}
        assert {turn.band for turn in result.turns} == {band}


def test_level_of_the_recording_does_not_matter(talk):
    loud, faint = (heard(at_level(np.r_[talk, jingle(6)], decibels)) for decibels in (6, -40))
    for kind in "speech", "music":
        assert seconds(faint, kind) == pytest.approx(seconds(loud, kind), abs=0.3)


@pytest.mark.parametrize("length", [100, 5 * RATE])
def test_silence_has_no_events(length):
    assert heard(np.zeros(length, np.float32)).events == ()


def test_song_in_a_news_show_gets_no_speaker(shared):
    show = shared / "data" / "shows" / "news1.opus"
    total = score_events(show.with_suffix(".events.tsv"), events(show, method="bic-fast", threads=1)).total
    assert total.music_f1 > 0.9
    assert total.music_given_to_speakers < 0.06
    assert total.speech_lost_to_music < 0.003
    assert total.band_accuracy > 0.99


def test_french_and_real_meetings_have_no_music(shared):
    files = [*shared.glob("data/french/*"), *shared.glob("data/real/*")]
    audio = [file for file in sorted(files) if file.suffix in {".flac", ".mp3", ".ogg", ".opus", ".wav"}]
    assert len(audio) == 20
    assert sum(seconds(events(file, method="bic-fast", threads=1), "music") for file in audio) == 0


def test_examples_of_the_manual(talk, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    for name in "show.opus", "chant.opus":
        (tmp_path / name).write_bytes(encode(np.r_[jingle(6), talk], "opus"))
    for words in commands("docs/events.md"):
        assert main([*words, "--method", "bic"]) == 0
    assert json.loads((tmp_path / "show.json").read_text())["events"][0]["kind"] == "music"
    assert (tmp_path / "show.tsv").read_text().splitlines()[1].startswith("music\t0.000")
    capsys.readouterr()
    run_python("docs/events.md")
    assert capsys.readouterr().out.startswith("music 0.0")


def test_benchmark_prints_both_tables(tmp_path, monkeypatch, capsys):
    (tmp_path / "jingle.opus").write_bytes(encode(jingle(8), "opus"))
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    options = ["--music", str(tmp_path), "--method", "bic-fast", "--threads", "1"]
    monkeypatch.setattr(sys, "argv", ["events.py", str(SAMPLE.parent), *options])
    importlib.import_module("events").main()
    speech, music = (
        dict(
            zip(
                *([cell.strip() for cell in line.split("|")] for line in table.splitlines()[::2]), strict=True
            )
        )
        for table in capsys.readouterr().out.split("\n\n")[:2]
    )
    assert float(speech["speech F1"]) > 90
    assert (speech["false music, s"], music["speakers"]) == ("0", "0")
    assert float(music["lost at 10 dB"]) < 5
