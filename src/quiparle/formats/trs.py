"""Transcriber's TRS, where turns tile the recording and people who speak at once share a turn."""

from collections import deque
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

from quiparle.core.result import Result, extent, genders_by_label, heard, labels
from quiparle.core.text import one_line
from quiparle.core.timeline import milliseconds, sweep
from quiparle.formats.passages import join_words, passages
from quiparle.formats.records import Annotation, Line, read_xml

_PROLOGUE = '<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE Trans SYSTEM "trans-14.dtd">\n'


def _add(parent: Element, tag: str, **attributes: str) -> Element:
    """A child on a line of its own, as Transcriber writes them."""
    parent.text = "\n"
    child = SubElement(parent, tag, attributes)
    child.tail = "\n"
    return child


def _seconds(time: float) -> str:
    return f"{time / 1000:.3f}"


def _add_speakers(root: Element, result: Result) -> dict[str, str]:
    label = labels(result)
    gender = genders_by_label(result)
    ids = {who: f"spk{number}" for number, who in enumerate(dict.fromkeys(label.values()), 1)}
    speakers = _add(root, "Speakers")
    for who, key in ids.items():
        _add(speakers, "Speaker", id=key, name=one_line(who), type=gender.get(who, "unknown"), scope="local")
    return ids


def render_trs(result: Result) -> str:
    root = Element("Trans", scribe="quiparle", audio_filename=one_line(result.recording.name), version="1")
    ids = _add_speakers(root, result)
    spoken = passages(result)
    starts = [milliseconds(passage.start) for passage in spoken]
    ends = [max(milliseconds(passage.end), start + 1) for passage, start in zip(spoken, starts, strict=True)]
    unwritten = [deque(passage.words) for passage in spoken]
    last = max([1, milliseconds(extent(result)), *ends])
    section = _add(_add(root, "Episode"), "Section", type="report", startTime="0.000", endTime=_seconds(last))
    music = [(milliseconds(start), milliseconds(end), 0) for start, end in heard(result, "music")]
    layers = zip(starts, ends, range(len(spoken)), strict=True), music, [(0, last, 0)]
    turn, was_playing = None, False
    for start, end, (present, playing, _) in sweep(*layers):
        said: dict[str, list[str]] = {}
        for index in present:
            texts, words = said.setdefault(ids[spoken[index].label], []), unwritten[index]
            while words and (end == ends[index] or milliseconds(words[0].start) < end):
                texts.append(words.popleft().text)
        if turn is None or turn.get("speaker", "").split() != list(said):
            who = {"speaker": " ".join(said)} if said else {}
            turn = _add(section, "Turn", **who, startTime=_seconds(start))
        turn.set("endTime", _seconds(end))
        mark = _add(turn, "Sync", time=_seconds(start))
        if bool(playing) != was_playing:
            level, was_playing = "high" if playing else "off", bool(playing)
            mark = _add(turn, "Background", time=_seconds(start), type="music", level=level)
        for number, texts in enumerate(said.values(), 1):
            if len(said) > 1:
                mark = _add(turn, "Who", nb=str(number))
            mark.tail = f"\n{one_line(join_words(texts))}\n"
    return f"{_PROLOGUE}{tostring(root, 'unicode')}\n"


def trs_annotations(path: Path) -> Iterator[Annotation]:
    document, lines = read_xml(path, "Trans")
    audio = (path.stem, document.get("audio_filename", ""))
    for turn in document.iter("Turn"):
        if len(turn.get("speaker", "").split()) > 1:
            continue  # people who speak at once
        marks, texts = [(turn, turn.get("startTime", ""))], [turn.text or ""]
        for child in turn:
            if child.tag == "Sync":
                marks.append((child, child.get("time", "")))
                texts.append("")
            elif child.tag == "Vocal" or (
                child.tag == "Event"
                and (child.get("type", "noise"), child.get("extent", "instantaneous"))
                == ("noise", "instantaneous")
            ):
                texts[-1] += f" [{child.get('desc', '')}] "
            texts[-1] += child.tail or ""
        ends = [*(time for _, time in marks[1:]), turn.get("endTime", "")]
        for (mark, start), end, text in zip(marks, ends, texts, strict=True):
            yield Annotation(Line(path, lines[mark], [start, end]), audio, turn.get("speaker", ""), text)
