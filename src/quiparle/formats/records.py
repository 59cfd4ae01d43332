"""What the readers share: records whose errors name their line, and results built from them."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote, unquote
from xml.etree.ElementTree import Element, ParseError, XMLPullParser

from quiparle.core.errors import FormatError
from quiparle.core.result import (
    NO_BANDS,
    Band,
    Event,
    Gender,
    ModelNames,
    Recording,
    Result,
    Speaker,
    Turn,
    Word,
)
from quiparle.core.text import one_line, read_text

LATEST = 1e7  # seconds, which is 115 days: a later time is a mistake of unit
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
# Thousands are marked beyond doubt by a space, or by a sign that differs from the decimal mark after it.
_GROUPED = re.compile(r"[1-9]\d{0,2}([\s'’]|,(?=.*\.)|\.(?=.*,))\d{3}(?:\1\d{3})*(?:[.,]\d+)?")
# What would split a field, start a comment or a quotation, or be taken for an escape or an absent value.
_UNSAFE = re.compile(r'[\s;\x00-\x1f\x7f-\x9f\ufeff\udc80-\udcff]|%(?=[0-9A-Fa-f]{2})|^["#<]')

GENDER_SPELLINGS: dict[str, Gender | None] = {
    **dict.fromkeys(("f", "female", "adult_female"), "female"),
    **dict.fromkeys(("m", "male", "adult_male"), "male"),
    **dict.fromkeys(("u", "unknown", "child", "na", "n/a", "<na>", "-", ""), None),
}


T = TypeVar("T")


def escape(name: str) -> str:
    """A name as one field, with a URL's escapes for the few characters that need them: `Ada%20Lovelace`."""
    return _UNSAFE.sub(lambda found: quote(found[0], errors="surrogateescape"), name) or "_"


def unescape(field: str) -> str:
    name = unquote(field, errors="surrogateescape")
    return name if escape(name) == field else field  # another program's percent signs are left alone


def span(start: float, end: float) -> str:
    """Start and duration, rounded so that turns which touch still do."""
    return f"{start:.3f} {round(end, 3) - round(start, 3):.3f}"


@dataclass(frozen=True, slots=True)
class Line:
    path: Path
    number: int
    fields: list[str]

    def error(self, cause: str) -> FormatError:
        return FormatError(f"{self.path}, line {self.number}: {one_line(cause)}")

    def expect(self, least: int, most: float, layout: str) -> None:
        if not least <= len(self.fields) <= most:
            hint = "; write a space in a name as %20" if len(self.fields) > most else ""
            raise self.error(f"found {len(self.fields)} fields where `{layout}` is expected{hint}")

    def name(self, index: int) -> str:
        return unescape(self.fields[index])

    def time(self, index: int, unit: float = 1.0) -> float:
        field = self.fields[index]
        if grouped := _GROUPED.fullmatch(field):
            field = field.replace(grouped[1], "")
        if not _NUMBER.fullmatch(field):
            raise self.error(f'"{field[:40]}" is not a time; write a plain number, such as 12.5')
        seconds = float(field.replace(",", ".")) * unit
        if not 0 <= seconds <= LATEST:
            raise self.error(f"{field} is negative or too large; times run from 0 to {LATEST:.0f} seconds")
        return round(seconds, 6)

    def start_and_duration(self, index: int, unit: float = 1.0) -> tuple[float, float]:
        start = self.time(index, unit)
        return start, round(start + self.time(index + 1, unit), 6)

    def start_and_end(self, index: int) -> tuple[float, float]:
        start, end = self.time(index), self.time(index + 1)
        if end < start:
            raise self.error(f"the end, {end}, comes before the start, {start}")
        return start, end

    def choice(self, index: int, meanings: Mapping[str, T]) -> T:
        field = self.fields[index]
        if field.lower() not in meanings:
            raise self.error(f'"{field[:40]}" is none of {", ".join(filter(None, meanings))}')
        return meanings[field.lower()]


def records(path: Path) -> Iterator[Line]:
    """The lines of a file, split at white space, without empty lines and comments."""
    for number, text in enumerate(read_text(path).split("\n"), 1):
        fields = text.split()
        if fields and not fields[0].startswith(("#", ";")):
            yield Line(path, number, fields)


@dataclass(frozen=True)
class Annotation:
    """A stretch of a transcript, as it is written.

    `line.fields` are the start and the end, in `unit` seconds; none for a whole file.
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


def read_xml(path: Path, root: str) -> tuple[Element, dict[Element, int]]:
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


class _Spellings(dict[str, str]):
    """Gives each name as it was first spelt: an accent may be part of its letter, or follow it."""

    def __call__(self, name: str) -> str:
        return self.setdefault(unicodedata.normalize("NFC", name), name)


@dataclass(slots=True)
class ResultBuilder:
    """Puts a result together from a file's records, which may come in any order."""

    genders: dict[str, Gender | None] = field(default_factory=dict)
    turns: list[Turn] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    words: list[Word] = field(default_factory=list)
    duration: float = 0.0
    banded: bool = False
    spelling: _Spellings = field(default_factory=_Spellings)

    def add_turn(
        self, start: float, end: float, label: str, gender: Gender | None = None, band: Band | None = None
    ) -> None:
        label = self.spelling(label)
        self.genders[label] = self.genders.get(label) or gender
        self.turns.append(Turn(start, end, label, band or "wide"))
        self.banded |= band is not None

    def result(self, name: str) -> Result:
        """These formats do not tell names from ids, so each label is an id; the last time is the duration."""
        ends = [self.duration, *(turn.end for turn in self.turns), *(event.end for event in self.events)]
        turns = sorted(self.turns, key=lambda turn: (turn.start, turn.end, turn.speaker))
        labels = dict.fromkeys(turn.speaker for turn in turns)
        return Result(
            Recording(name, max(ends)),
            models=ModelNames({} if self.banded or not turns else NO_BANDS),
            speakers=tuple(Speaker(label, gender=self.genders[label]) for label in labels),
            turns=tuple(turns),
            events=tuple(sorted(self.events, key=lambda event: (event.start, event.end, event.kind))),
            words=tuple(self.words),
        )


class ResultBuilders(dict[str, ResultBuilder]):
    """A builder for each recording's name."""

    def __init__(self) -> None:
        self._spelling = _Spellings()

    def __missing__(self, name: str) -> ResultBuilder:
        return self.setdefault(self._spelling(name), ResultBuilder())

    def results(self, path: Path) -> list[Result]:
        """A file without records stands for a recording of the file's name in which nothing was found."""
        return [builder.result(name) for name, builder in self.items()] or [ResultBuilder().result(path.stem)]
