"""The editors with a tier for each person, in which nothing overlaps: Praat's TextGrid and ELAN's EAF."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from urllib.parse import unquote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from quiparle.core.errors import FormatError
from quiparle.core.result import Result, extent, heard
from quiparle.core.text import one_line, read_text
from quiparle.core.timeline import milliseconds, union
from quiparle.formats.passages import kinds_to_show, passages
from quiparle.formats.records import Annotation, Line, read_xml


@dataclass(frozen=True, slots=True)
class Tier:
    """Intervals are in milliseconds, in order, and at least one long."""

    name: str
    person: str | None
    intervals: list[tuple[int, int, str]]


def _in_a_row(intervals: Iterable[tuple[float, float, str]]) -> list[tuple[int, int, str]]:
    row: list[tuple[int, int, str]] = []
    for start, end, text in intervals:
        first = max(milliseconds(start), row[-1][1] if row else 0)
        row.append((first, max(milliseconds(end), first + 1), one_line(text)))
    return row


def tiers(result: Result) -> list[Tier]:
    """For each person a tier of passages and one of words, or one of turns; then the events. Never none."""
    by_person = defaultdict(list)
    for passage in passages(result):
        by_person[passage.label].append(passage)
    found: dict[str, Tier] = {}

    def add(name: str, person: str | None, intervals: Iterable[tuple[float, float, str]]) -> None:
        while name in found:  # somebody may be called "music"
            name += "_"
        found[name] = Tier(name, person, _in_a_row(intervals))

    for label, own in by_person.items():
        person = one_line(label)
        if result.words:
            add(person, person, [(p.start, p.end, p.text) for p in own])
            add(f"{person} words", person, [(w.start, w.end, w.text) for p in own for w in p.words])
        else:
            add(person, person, [(*times, person) for times in union((p.start, p.end) for p in own)])
    for kind in kinds_to_show(result):
        if (spans := heard(result, kind)) or not found:
            add(kind, None, [(*times, kind) for times in spans])
    return list(found.values())


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _bounds(start: int, end: int, depth: int) -> list[str]:
    return [f"{'    ' * depth}{name} = {time / 1000:.3f} " for name, time in (("xmin", start), ("xmax", end))]


def _filled(tier: Tier, last: int) -> list[tuple[int, int, str]]:
    """Praat wants an empty interval in every gap."""
    filled, before = [], 0
    for start, end, text in [*tier.intervals, (last, last, "")]:
        filled += [(before, start, ""), (start, end, text)]
        before = end
    return [(start, end, text) for start, end, text in filled if end > start]


def render_textgrid(result: Result) -> str:
    """Praat's TextGrid, in its long text form."""
    found = tiers(result)
    last = max(1, milliseconds(extent(result)), *(tier.intervals[-1][1] for tier in found if tier.intervals))
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *_bounds(0, last, 0)]
    lines += ["tiers? <exists> ", f"size = {len(found)} ", "item []: "]
    for number, tier in enumerate(found, 1):
        intervals = _filled(tier, last)
        lines += [f"    item [{number}]:", '        class = "IntervalTier" ']
        lines += [f"        name = {_quoted(tier.name)} ", *_bounds(0, last, 2)]
        lines.append(f"        intervals: size = {len(intervals)} ")
        for index, (start, end, text) in enumerate(intervals, 1):
            lines += [f"        intervals [{index}]:", *_bounds(start, end, 3)]
            lines.append(f"            text = {_quoted(text)} ")
    return "\n".join(lines) + "\n"


_PRAAT_VALUE = re.compile(r'"((?:[^"]|"")*)"|(?<!\S)([-+.]?\d\S*)|!.*')


def textgrid_annotations(path: Path) -> Iterator[Annotation]:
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
            yield Annotation(Line(path, number, [start, end]), (path.stem,), head[1], text, tier=head[1])


_DOCUMENT = {
    "AUTHOR": "quiparle",
    "DATE": "1970-01-01T00:00:00Z",  # required; fixed, so that one result always gives the same file
    "FORMAT": "3.0",
    "VERSION": "3.0",
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
    "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv3.0.xsd",
}


def render_eaf(result: Result) -> str:
    """ELAN's annotation format, version 3.0."""
    root = Element("ANNOTATION_DOCUMENT", _DOCUMENT)
    header = SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    order = SubElement(root, "TIME_ORDER")
    numbers = count(1)
    slots = []
    for tier in tiers(result):
        element = SubElement(root, "TIER", LINGUISTIC_TYPE_REF="default-lt", TIER_ID=tier.name)
        if tier.person:
            element.set("PARTICIPANT", tier.person)
        for start, end, text in tier.intervals:
            number = next(numbers)
            first, second = f"ts{2 * number - 1}", f"ts{2 * number}"
            slots += [(start, first), (end, second)]
            attributes = {"ANNOTATION_ID": f"a{number}", "TIME_SLOT_REF1": first, "TIME_SLOT_REF2": second}
            annotation = SubElement(SubElement(element, "ANNOTATION"), "ALIGNABLE_ANNOTATION", attributes)
            SubElement(annotation, "ANNOTATION_VALUE").text = text
    for time, name in sorted(slots, key=lambda slot: slot[0]):
        SubElement(order, "TIME_SLOT", TIME_SLOT_ID=name, TIME_VALUE=str(time))
    SubElement(header, "PROPERTY", NAME="lastUsedAnnotationId").text = str(len(slots) // 2)
    SubElement(root, "LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID="default-lt", TIME_ALIGNABLE="true")
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'


def eaf_annotations(path: Path) -> Iterator[Annotation]:
    document, lines = read_xml(path, "ANNOTATION_DOCUMENT")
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
            yield Annotation(line, (*linked, path.stem), name, text, 0.001, name, "PARENT_REF" in tier.attrib)
