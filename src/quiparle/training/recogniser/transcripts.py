"""Timed text from STM, TRS, EAF and TextGrid files, with the line that each stretch is written on."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote
from xml.etree.ElementTree import Element, ParseError, XMLPullParser

from quiparle.errors import FormatError
from quiparle.formats.lines import Line, records
from quiparle.formats.text import read_text

_NOT_TRANSCRIBED = re.compile(
    "ignore_time_segment_in_scoring|inter_segment_gap|excluded_region", re.IGNORECASE
)
_ALTERNATIVES = re.compile(r"\{([^{}/]*)/[^{}]*\}")
_PRAAT_VALUE = re.compile(r'"((?:[^"]|"")*)"|(?<!\S)([-+.]?\d\S*)|!.*')


@dataclass(frozen=True)
class Entry:
    """`line.fields` are the start and the end, as written, in `unit` seconds; none for a whole file.

    `audio` holds the names under which the recording may be found.
    """

    line: Line
    audio: tuple[str, ...]
    speaker: str
    text: str
    unit: float = 1.0
    tier: str | None = None
    dependent: bool = False
    """Its tier annotates another one."""


def _stm(path: Path) -> Iterator[Entry]:
    for line in records(path):
        if len(line.fields) < 5:  # passed on without times, to be listed with the other problems
            line = replace(line, fields=[line.fields[0], "", "", "", "", *line.fields])
        name, _, speaker, start, end, *words = line.fields
        text = _ALTERNATIVES.sub(r"\1", re.sub(r"^<[^<>]*>", "", " ".join(words)))
        if not _NOT_TRANSCRIBED.search(f"{speaker} {text}"):
            yield Entry(replace(line, fields=[start, end]), (name, line.name(0)), speaker, text)


def _xml(path: Path, root: str) -> tuple[Element, dict[Element, int]]:
    """The document, and the line of each element."""
    parser: XMLPullParser[Element] = XMLPullParser(["start"])
    lines: dict[Element, int] = {}
    try:
        with path.open("rb") as file:
            for number, text in enumerate(file, 1):
                parser.feed(text if lines else text.lstrip())
                lines |= {
                    event[-1]: number for event in parser.read_events() if isinstance(event[-1], Element)
                }
        parser.close()
    except ParseError as error:
        cause = str(error).partition(":")[0]
        raise Line(path, error.position[0], []).error(f"{cause}; save it again from its editor") from None
    except (OSError, LookupError, ValueError) as error:
        raise FormatError(f"{path} cannot be read: {getattr(error, 'strerror', error)}") from None
    document = next(iter(lines))
    if document.tag != root:
        raise FormatError(f"{path} holds <{document.tag}>, not <{root}>; check its suffix")
    return document, lines


def _trs(path: Path) -> Iterator[Entry]:
    document, lines = _xml(path, "Trans")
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
            yield Entry(Line(path, lines[mark], [start, end]), audio, turn.get("speaker", ""), text)


def _eaf(path: Path) -> Iterator[Entry]:
    document, lines = _xml(path, "ANNOTATION_DOCUMENT")
    linked = [
        unquote(media.get(name, "")).removeprefix("file://")
        for media in document.iter("MEDIA_DESCRIPTOR")
        for name in ("RELATIVE_MEDIA_URL", "MEDIA_URL")
    ]
    if any(media.get("TIME_ORIGIN", "0") != "0" for media in document.iter("MEDIA_DESCRIPTOR")):
        raise FormatError(f"{path} has media with an offset; in ELAN, shift the annotations and set it to 0")
    times = {slot.get("TIME_SLOT_ID"): slot.get("TIME_VALUE") for slot in document.iter("TIME_SLOT")}
    annotations = {one.get("ANNOTATION_ID"): one for one in document.iterfind("TIER/ANNOTATION/*")}

    def timed(annotation: Element) -> Element:
        for _ in range(20):  # deeper than tiers are ever nested
            annotation = annotations.get(annotation.get("ANNOTATION_REF", ""), annotation)
        return annotation

    for tier in document.iter("TIER"):
        name, texts = tier.get("TIER_ID", ""), defaultdict(list)
        for annotation in tier.iterfind("ANNOTATION/*"):
            texts[timed(annotation)].append((lines[annotation], annotation.findtext("ANNOTATION_VALUE", "")))
        for holder, parts in texts.items():
            span = [times.get(holder.get(f"TIME_SLOT_REF{end}")) or "" for end in (1, 2)]
            line, text = Line(path, parts[0][0], span), " ".join(text for _, text in parts)
            yield Entry(line, (*linked, path.stem), name, text, 0.001, name, "PARENT_REF" in tier.attrib)


def _textgrid(path: Path) -> Iterator[Entry]:
    """Praat's long and short forms hold the same texts and numbers; all else in them is comment."""
    content, values, number, position = read_text(path), list[tuple[int, str]](), 1, 0
    for found in _PRAAT_VALUE.finditer(content):
        number, position = number + content.count("\n", position, found.start()), found.start()
        if found.lastindex:
            values.append((number, found[found.lastindex].replace('""', '"')))
    if [value for _, value in values[1:2]] != ["TextGrid"]:
        raise FormatError(f"{path} is not a TextGrid; in Praat, save it as a text file")
    place = 5
    while place < len(values):
        head = [value for _, value in values[place : place + 5]]
        width = {"IntervalTier": 3, "TextTier": 2}.get(head[0])
        if not width or not head[-1].isdecimal() or place + 5 + width * int(head[-1]) > len(values):
            raise Line(path, values[place][0], []).error("a tier is cut short or miscounted; save it again")
        first, place = place + 5, place + 5 + width * int(head[-1])
        for index in range(first, place, width) if width == 3 else ():
            (number, start), (_, end), (_, text) = values[index : index + 3]
            yield Entry(Line(path, number, [start, end]), (path.stem,), head[1], text, tier=head[1])


READERS: dict[str, Callable[[Path], Iterator[Entry]]] = {
    ".stm": _stm,
    ".trs": _trs,
    ".eaf": _eaf,
    ".textgrid": _textgrid,
}
