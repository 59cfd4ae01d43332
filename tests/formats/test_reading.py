import json
from dataclasses import replace

import pytest

from quiparle import formats
from quiparle.core.errors import FormatError
from quiparle.core.result import Event, Recording, Result, Speaker, Turn, renamed
from quiparle.core.tables import read_table
from quiparle.core.text import read_text
from quiparle.formats.nist import read_uem

RTTM = "SPEAKER news 1 5.000 2.400 <NA> <NA> Zoé <NA> <NA>\n"


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


@pytest.fixture
def again(saved):
    return lambda result, format: formats.read(saved(f"news.{format}", formats.render(result, format)))[0]


def test_json_keeps_everything(talk, again):
    assert again(talk, "json") == talk


def test_json_has_the_documented_keys(talk):
    value = json.loads(formats.render(talk, "json"))
    assert list(value) == ["format", "recording", "models", "speakers", "turns", "events", "words"]
    assert (value["format"], value["recording"]) == (1, {"name": "news", "duration": 20.0})
    assert value["speakers"][1] == {"id": "S2", "name": None, "confidence": None, "gender": "male"}
    assert value["turns"][1] == {"start": 6.9, "end": 8.1, "speaker": "S2", "band": "narrow"}
    assert value["events"][0] == {"start": 0.5, "end": 5.5, "kind": "music"}
    assert value["words"][0] == {"start": 5, "end": 5.4, "text": "Good", "speaker": "S1", "confidence": 0.9}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 2', "newer"),
        ('"format": 1,', "", "not a result"),
        ('"end": 7.4', '"end": 1', r'turns\[0\]: "end" is 1'),
        ('"start": 6.9', '"start": NaN', r'turns\[1\]: "start"'),
        ('"speaker": "S2"', '"speaker": "S9"', "listed under"),
        ('"id": "S2"', '"id": "S1"', "different"),
        ('"music"', "music", "line 14"),
    ],
)
def test_badly_edited_json_is_refused_with_the_place(talk, saved, old, new, message):
    with pytest.raises(FormatError, match=message):
        formats.read(saved("a.json", formats.render(talk, "json").replace(old, new, 1)))


@pytest.mark.parametrize(
    ("format", "line"),
    [
        ("rttm", "SPEAKER news 1 6.900 1.200 <NA> <NA> S2 <NA> <NA>"),
        ("seg", "news 1 690 120 M T U S2"),
        ("seg", "news 1 500 240 F S U Ada"),
        ("mdtm", "news 1 5.000 2.400 speaker NA adult_female Ada"),
        ("etf", "news 1 0.500 5.000 sc - music - true"),
        ("etf", "news 1 5.000 2.400 spk female Ada 0.990000 true"),
        ("uem", "news 1 0.000 20.000"),
    ],
)
def test_lines_are_as_the_campaigns_define_them(talk, format, line):
    assert line in formats.render(talk, format).splitlines()


@pytest.mark.parametrize("format", ["json", "rttm", "seg", "mdtm", "etf", "stm"])
def test_any_name_survives(talk, again, odd_name, format):
    named = replace(renamed(talk, {"S1": odd_name}), recording=Recording(odd_name, 20.0))
    back = again(named, format)
    assert back.recording.name == odd_name
    assert [speaker.label for speaker in back.speakers] == [odd_name, "S2"]
    assert [(turn.start, turn.end) for turn in back.turns] == [(5, 7.4), (6.9, 8.1), (12, 12.8)]


def test_distinct_speakers_stay_distinct_in_rttm(again):
    names = ["a b", "a_b", "a%20b", "a\nb", "a\xa0b", "caf\udce9", "S7", None]
    speakers = tuple(Speaker(f"S{n}", name) for n, name in enumerate(names))
    result = Result(Recording("a", 9), speakers=speakers, turns=tuple(Turn(0, 1, s.id) for s in speakers))
    assert {len(line.split()) for line in formats.render(result, "rttm").splitlines()} == {10}
    assert {speaker.id for speaker in again(result, "rttm").speakers} == {*names[:-1], "S7_"}


def test_seg_keeps_gender_and_band(talk, again):
    back = again(talk, "seg")
    assert [speaker.gender for speaker in back.speakers] == ["female", "male"]
    assert [turn.band for turn in back.turns] == ["wide", "narrow", "wide"]


def test_band_that_rttm_never_had_is_unknown_in_seg(talk, again):
    assert "news 1 690 120 U U U S2" in formats.render(again(talk, "rttm"), "seg")


def test_etf_keeps_events_and_drops_refusals(talk, saved):
    text = formats.render(talk, "etf") + "news 1 15 2 sc - music 0.1 false\n"
    assert formats.read(saved("a.etf", text))[0].events == talk.events


def test_ina_table_tiles_the_recording(talk):
    assert formats.render(talk, "tsv").replace("\t", " ").splitlines() == [
        "labels start stop",
        "noEnergy 0.000 0.500",
        "music 0.500 5.000",
        "female 5.000 7.400",
        "male 7.400 8.100",
        "noEnergy 8.100 12.000",
        "female 12.000 12.800",
        "noEnergy 12.800 20.000",
    ]


def test_table_of_events_is_read_with_gender_and_band(saved):
    table = "start;end;event;gender;band\n1,5;2;speech;F;narrow\n0;3;Music;;\n"
    (result,) = formats.read(saved("news.events.tsv", table))
    assert result.recording.name == "news"
    assert result.events == (Event(0, 3, "music"), Event(1.5, 2, "speech"))
    assert (result.speakers[0].gender, result.turns[0].band) == ("female", "narrow")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("text", ["é", "Zoé\n", "Ça\n", "Ólafur Þór", "à €", ""])
def test_short_accented_files_are_read_right(saved, text, encoding):
    assert read_text(saved("a.txt", text.replace("\n", "\r\n").encode(encoding))) == text


def test_a_guessed_encoding_is_announced(saved, caplog):
    read_text(saved("a.txt", "Иван".encode("cp1251")))
    assert "save it as UTF-8" in caplog.text


def test_rttm_as_other_programs_write_it(saved):
    text = ";; by hand\r\nSPKR-INFO news 1 <NA> <NA> <NA> unknown Zoé <NA>\r\n\r\n"
    text += " SPEAKER\tnews 1 5 2,4 <NA> <NA> Zoé 0.9"
    assert formats.read(saved("a.rttm", text)) == formats.read(saved("b.rttm", RTTM))


def test_empty_rttm_is_a_recording_without_speech(saved):
    assert formats.read(saved("quiet.rttm", "")) == [Result(Recording("quiet", 0))]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.rttm", RTTM + RTTM.replace("2.400", "-2"), "a.rttm, line 2: -2 is negative"),
        ("a.rttm", RTTM.replace("5.000", "nan"), '"nan" is not a time'),
        ("a.rttm", RTTM.replace("Zoé", "Zoé Roy"), "%20"),
        ("a.rttm", RTTM.replace("Zoé <NA>", "Zoé Roy"), "%20"),
        ("a.rttm", "hello", "not an RTTM record"),
        ("a.rttm", b"RIFF\0\0\0\1", "not text"),
        ("a.seg", "news 1 1.5 2.5 F S U Ada", "10 ms frames"),
        ("a.stm", "news 1 Ada 5 4 hello", "before the start"),
        ("a.tsv", "start\tend\tevent\n0\t1\tmusak", 'line 2: "musak"'),
        ("a.srt", "", "cannot be read as a result"),
    ],
)
def test_bad_file_is_refused_with_line_and_cause(saved, name, content, message):
    with pytest.raises(FormatError, match=message):
        formats.read(saved(name, content))


def test_uem_may_have_several_regions(saved):
    assert read_uem(saved("a.uem", "a%20b 1 0 5\na%20b 1 8 9\n")) == {"a b": [(0, 5), (8, 9)]}


@pytest.mark.parametrize("mark", ",;\t")
def test_table_as_a_spreadsheet_saves_it(saved, mark):
    text = 'My clips||\n\n Path |Speaker|\n"a,b;c.wav"|Zoé|\n||\nd.wav\n'.replace("|", mark)
    rows = read_table(saved("a.csv", text.encode("utf-16")), ["path"])
    assert rows == [(4, {"path": "a,b;c.wav", "speaker": "Zoé"}), (6, {"path": "d.wav", "speaker": ""})]


def test_quotation_mark_in_a_tab_separated_cell_swallows_no_row(saved):
    rows = read_table(saved("a.tsv", 'path\ttext\na\t"Well, she said\nb\tno"\n'), ["path"])
    assert [row["text"] for _, row in rows] == ['"Well, she said', 'no"']


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.wav,Ada\n", "no header"),
        ("path,speaker\na,b,c\n", "line 2: 3 cells"),
        ("path,speaker\na,b\n,c\n", 'line 3: "path" is empty'),
        ('path,speaker\n"a,b\nc,d\n', "line 2: a quotation mark"),
        ("path,Path\na,b\n", "two columns"),
    ],
)
def test_ambiguous_table_is_refused(saved, text, message):
    with pytest.raises(FormatError, match=message):
        read_table(saved("a.csv", text), ["path"])


@pytest.mark.parametrize(
    "time", ["1212,25", "1,212.250", "1.212,250", "1\xa0212,250", "1'212.25", "1.21225E+03"]
)
def test_times_as_spreadsheets_show_them(saved, time):
    (result,) = formats.read(saved("a.tsv", f"labels\tstart\tstop\nmusic\t1.212\t{time}\n"))
    assert result.events == (Event(1.212, 1212.25, "music"),)


def test_both_spellings_of_an_accent_are_one_name(saved):
    (result,) = formats.read(saved("a.stm", "été 1 Zoé 0 1 a\ne\u0301te\u0301 1 Zoe\u0301 1 2 b\n"))
    assert {item.speaker for item in result.turns + result.words} == {"Zoé"}
