"""Each format is read back by a parser that quiparle does not use."""

import csv
import html
import io
import json
import shutil
import subprocess
from dataclasses import replace
from itertools import pairwise
from xml.dom import minidom

import pympi
import pytest
import srt
import webvtt
from markdown_it import MarkdownIt
from praatio import textgrid

from quiparle import formats
from quiparle.core.result import Recording, Result, Speaker, Word, renamed
from quiparle.formats.passages import join_words, passages
from quiparle.formats.summary import summarise

FIRST, SECOND, THIRD = "Good evening, here is the news.", "Is it, though?", "It is."


def _txt(path):
    for line in filter(None, path.read_text("utf-8").splitlines()):
        who, _, text = line.partition("] ")[2].partition(": ")
        yield who, text


def _md(path):
    for token in MarkdownIt().enable("strikethrough").parse(path.read_text("utf-8"))[3:]:
        if token.children:
            opening, who, _, rest = (child for child in token.children if child.content or child.tag)
            assert opening.tag == "strong"
            yield who.content, rest.content.partition("): ")[2]


def _srt(path):
    who = None
    for cue in srt.parse(path.read_text("utf-8")):
        text = cue.content.replace("\n", " ").replace("\u2060", "")
        who, text = text.split(": ", 1) if ": " in text else (text, "")
        yield who, text


def _vtt(path):
    for cue in webvtt.read(path):
        yield html.unescape(cue.voice), cue.text.replace("\n", " ")


def _seglst(path):
    return [(segment["speaker"], segment["words"]) for segment in json.loads(path.read_bytes())]


def _csv(path):
    for row in csv.DictReader(io.StringIO(path.read_text("utf-8-sig"))):
        yield row["speaker"].removeprefix("'"), row["text"].removeprefix("'")


def _textgrid(path):
    grid = textgrid.openTextgrid(str(path), includeEmptyIntervals=False, reportingMode="error")
    return [(tier.name, entry.label) for tier in grid.tiers for entry in tier.entries]


def _eaf(path):
    document = pympi.Eaf(str(path), suppress_version_warning=True)
    return [
        (t, item[2]) for t in document.get_tier_names() for item in document.get_annotation_data_for_tier(t)
    ]


def _trs(path):
    document = minidom.parse(str(path))
    names = {s.getAttribute("id"): s.getAttribute("name") for s in document.getElementsByTagName("Speaker")}
    for turn in document.getElementsByTagName("Turn"):
        people, number = turn.getAttribute("speaker").split(), 1
        for node in turn.childNodes:
            if node.nodeName == "Who":
                number = int(node.getAttribute("nb"))
            elif node.nodeName == "#text" and people:
                yield names[people[number - 1]], node.data.strip()


def _audacity(path):
    for _, _, label in csv.reader(path.read_text("utf-8").splitlines(), "excel-tab", quoting=csv.QUOTE_NONE):
        yield label.partition(": ")[::2]


PARSERS = {
    parser.__name__[1:]: parser
    for parser in (_txt, _md, _srt, _vtt, _seglst, _csv, _textgrid, _eaf, _trs, _audacity)
}


@pytest.fixture(params=PARSERS)
def read_back(request, tmp_path):
    """Everything that each speaker says, according to the format's parser."""

    def read(result):
        formats.write(result, path := tmp_path / f"news.{request.param}")
        said = {}
        for who, text in PARSERS[request.param](path):
            said[who] = f"{said.get(who, '')} {text}".strip()
        return said

    return read


def test_who_said_what_survives_overlap_and_any_name(talk, read_back, odd_name):
    said = read_back(renamed(talk, {"S1": odd_name}))
    assert (said[odd_name], said["S2"]) == (f"{FIRST} {THIRD}", SECOND)


def test_text_that_looks_like_markup_stays_text(talk, read_back, say):
    text = r'=a <i>b</i> &amp; "c" --> *d* `e` ~~f~~'
    assert read_back(replace(talk, words=tuple(say("S1", 5, text, 0.1))))["Ada"] == text


def test_result_without_words_shows_who_speaks(talk, read_back):
    assert {"Ada", "S2"} <= set(read_back(replace(talk, words=())))


def test_empty_result_is_a_valid_file(read_back):
    assert read_back(Result(Recording("quiet", 0.0))) == {}


def test_control_characters_break_no_file(talk, read_back):
    assert "A \ufffd[2J\ufffdB" in read_back(renamed(talk, {"S1": "A\n\x1b[2J\0B"}))


def test_words_that_overlap_or_take_no_time_are_kept(talk, read_back):
    words = Word(1, 1, "a", "S1", 1), Word(1, 2, "b", "S1", 1), Word(1.5, 1.5, "c", "S1", 1)
    assert read_back(replace(talk, words=words))["Ada"] == "a b c"


@pytest.mark.parametrize("format", ["txt", "md", "srt", "vtt", "csv", "textgrid", "eaf", "trs", "audacity"])
def test_events_alone_are_shown(talk, format):
    assert "music" in formats.render(Result(talk.recording, events=talk.events), format)


def test_editors_get_the_time_of_each_word(talk, tmp_path):
    formats.write(talk, tmp_path / "a.TextGrid")
    formats.write(talk, tmp_path / "a.eaf")
    grid = textgrid.openTextgrid(str(tmp_path / "a.TextGrid"), includeEmptyIntervals=False)
    assert grid.tierNames == ("Ada", "Ada words", "S2", "S2 words", "music")
    assert tuple(grid.getTier("S2 words").entries[1]) == (7.3, 7.7, "it,")
    document = pympi.Eaf(str(tmp_path / "a.eaf"), suppress_version_warning=True)
    assert document.get_annotation_data_for_tier("S2 words")[1] == (7300, 7700, "it,")


def test_transcriber_turns_tile_the_recording(talk):
    turns = minidom.parseString(formats.render(talk, "trs")).getElementsByTagName("Turn")
    times = [(float(turn.getAttribute("startTime")), float(turn.getAttribute("endTime"))) for turn in turns]
    assert times == list(pairwise([0, 5, 6.9, 7.4, 8.1, 12, 12.8, 20]))


@pytest.mark.skipif(not shutil.which("sctk"), reason="needs NIST's sctk")
def test_sclite_finds_the_ctm_equal_to_the_stm(talk, tmp_path, say):
    result = replace(talk, words=(*say("S1", 1, "one two three"), *say("S2", 3, "four five")))
    formats.write(result, tmp_path / "a.ctm")
    formats.write(result, tmp_path / "a.stm")
    command = ["sctk", "sclite", "-r", "a.stm", "stm", "-h", "a.ctm", "ctm", "-o", "rsum", "stdout"]
    table = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    total = next(line for line in table.splitlines() if "| Sum " in line).replace("|", " ").split()
    assert total[1:8] == ["2", "5", "5", "0", "0", "0", "0"]


def test_ctm_word_is_one_field(talk):
    result = replace(talk, words=(Word(1, 1.5, "oui\xa0?", "S1", 0.5),))
    assert formats.render(result, "ctm") == "news 1 1.000 0.500 oui? 0.500\n"


@pytest.mark.parametrize("step", [0.2, 1.2])
@pytest.mark.parametrize("word", ["word", "extraordinarily", "漢字"])
def test_subtitles_are_short_enough_to_read(talk, say, word, step):
    result = replace(talk, words=tuple(say("S1", 3599, f"{word} " * 100, step)))
    cues = list(srt.parse(formats.render(result, "srt")))
    assert sum(cue.content.count(word) for cue in cues) == 100
    assert cues[0].start.total_seconds() == 3599
    assert all(cue.end <= following.start for cue, following in pairwise(cues))
    for cue in cues:
        lines = cue.content.splitlines()
        assert len(lines) <= 2
        assert max(len(line.encode("gbk")) for line in lines) <= 42  # two bytes where two columns
        assert 0 < (cue.end - cue.start).total_seconds() <= 7


def test_brief_subtitle_stays_up_for_a_second(talk):
    assert "00:00:12.000 --> 00:00:13.000\n<v Ada>It is." in formats.render(talk, "vtt")


def test_subrip_has_no_tag_for_a_player_to_obey(talk, say):
    text = formats.render(replace(talk, words=tuple(say("S1", 1, r"<i>a {\an8}b"))), "srt")
    assert "<i>" not in text
    assert "{\\" not in text


@pytest.mark.parametrize("formula", ["=1+1", "+1", "-A1", "@SUM(A1)", " =1", "a;=1"])
def test_no_cell_is_a_formula(talk, formula):
    result = replace(renamed(talk, {"S1": formula}), recording=Recording(formula, 20))
    text = formats.render(replace(result, words=(Word(1, 2, formula, "S1", 1),)), "csv")
    for delimiter in ",;":
        rows = csv.reader(io.StringIO(text), delimiter=delimiter)
        assert not [cell for row in rows for cell in row if cell.strip().startswith(tuple("=+-@"))]


@pytest.mark.parametrize(
    "text",
    [
        "Hello, |world.",
        "今日は|晴れ|です。",
        "我用|Python|写",
        "สวัสดี|ครับ",
        "안녕 |하세요",
        "l'|homme |est|-il |là",
        "dogs' |tails",
    ],
)
def test_words_are_joined_as_their_script_is_written(text):
    assert join_words(word.strip() for word in text.split("|")) == text.replace("|", "")


def test_an_answer_ends_a_passage_and_an_interruption_does_not(talk, say):
    words = say("S1", 0, "a b c d") + say("S2", 0.5, "yes") + say("S2", 1.7, "no") + say("S1", 2.2, "e")
    assert [p.text for p in passages(replace(talk, words=tuple(words)))] == ["a b c d", "yes", "no", "e"]


@pytest.mark.parametrize("width", [40, 60, 200])
def test_summary_fits_the_terminal(talk, width):
    lines = summarise(renamed(talk, {"S2": "Somebody With A Rather Long Name"}), width).splitlines()
    assert max(map(len, lines)) <= width
    assert lines[3].split()[:4] == ["Ada", "female", "0:03", "73%"]
    assert any(line.startswith("(music)") for line in lines)
    assert lines[-1] == "[0:12] Ada: It is."


def test_summary_is_safe_on_an_ascii_terminal(talk):
    text = summarise(renamed(talk, {"S1": "[red]é\x1b[2J"}), 100, "ascii")
    assert text.isascii()
    assert "\x1b" not in text
    assert "[red]\\xe9" in text
    assert "####" in text


def test_summary_of_events_alone_lists_them(talk):
    assert "0:00 to     0:05  music" in summarise(Result(talk.recording, events=talk.events))


def test_summary_of_silence_says_so():
    assert summarise(Result(Recording("a", 0), speakers=(Speaker("S1"),))) == "a: 0:00, no speakers found\n"
