"""The recording view as one file."""

import base64
import io
import json
from dataclasses import replace

import pytest
from audio.building import delay
from bs4 import BeautifulSoup

from quiparle import formats
from quiparle.audio.decode import read_audio
from quiparle.cli import main
from quiparle.core.result import Recording, Result, renamed


def embedded(text, name):
    return json.loads(BeautifulSoup(text, "html.parser").find(id=name).string)


def test_a_report_holds_the_sound_in_step_and_no_path(sample, tmp_path):
    report = tmp_path / "report.html"
    assert main(["convert", str(sample.with_suffix(".stm")), "--audio", str(sample), "-o", str(report)]) == 0
    text = report.read_text("utf-8")
    sound = read_audio(io.BytesIO(base64.b64decode(embedded(text, "sound"))))
    assert abs(delay(sound, read_audio(sample), 55)) < 0.01
    assert str(sample.parent) not in text


def test_convert_refuses_the_wrong_audio_before_writing(sample, tmp_path, capsys):
    stm, report = str(sample.with_suffix(".stm")), tmp_path / "report.html"
    assert main(["convert", stm, "--audio", str(tmp_path / "lost.wav"), "-o", str(report)]) == 1
    assert main(["convert", stm, stm, "--audio", str(sample), "--output-dir", str(tmp_path)]) == 2
    assert "lost.wav does not exist" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_sound_that_cannot_go_in_is_a_notice(interview, sample, tmp_path, caplog):
    long = replace(interview, recording=Recording("long", 9 * 3600))
    for result, audio in ((interview, "-"), (interview, tmp_path / "unmounted.wav"), (long, sample)):
        assert embedded(formats.render(result, "html", audio=audio), "sound") is None
    assert caplog.text.count("holds no sound") == 3


@pytest.mark.browser
def test_a_report_plays_on_its_own_and_names_stay_text(page, played_from, interview, sample, tmp_path):
    name = "</script><!--<script>{title}"
    result = replace(renamed(interview, {"Ada": name}), recording=Recording(f"</title>{name}", 60))
    formats.write(result, report := tmp_path / "report.html", audio=sample)
    page.goto(report.as_uri())
    page.get_by_text("river").hover()
    page.get_by_text("river").click()
    assert played_from() == pytest.approx(19.7, abs=0.2)
    assert page.locator(".lane .name").all_inner_texts() == [name, "baker", "miller", "Music"]
    assert page.title() == result.recording.name


@pytest.mark.browser
def test_a_report_without_sound_asks_for_the_file(page, played_from, sample, tmp_path):
    formats.write(Result(Recording("silence", 60)), report := tmp_path / "report.html")
    page.goto(report.as_uri())
    page.get_by_label("Choose the recording").set_input_files(sample.with_suffix(".stm"))
    page.get_by_label("cannot play that format").set_input_files(sample)
    page.keyboard.press("k")
    assert played_from() == 0
    assert page.locator(".notice").is_hidden()
