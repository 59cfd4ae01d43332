"""What the formats with one record a line share: fields, times and messages that name the line."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote, unquote

from quiparle.errors import FormatError
from quiparle.formats.labels import one_line
from quiparle.formats.text import read_text
from quiparle.result import Gender, Kind

LATEST = 1e7  # seconds, which is 115 days: a later time is a mistake of unit
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
# Thousands are marked beyond doubt by a space, or by a sign that differs from the decimal mark after it.
_GROUPED = re.compile(r"[1-9]\d{0,2}([\s'’]|,(?=.*\.)|\.(?=.*,))\d{3}(?:\1\d{3})*(?:[.,]\d+)?")
# What would split a field, start a comment or a quotation, or be taken for an escape or an absent value.
_UNSAFE = re.compile(r'[\s;\x00-\x1f\x7f-\x9f\ufeff\udc80-\udcff]|%(?=[0-9A-Fa-f]{2})|^["#<]')

GENDERS: dict[str, Gender | None] = {
    **dict.fromkeys(("f", "female", "adult_female"), "female"),
    **dict.fromkeys(("m", "male", "adult_male"), "male"),
    **dict.fromkeys(("u", "unknown", "child", "na", "n/a", "<na>", "-", ""), None),
}

KINDS: dict[str, Kind] = {"speech": "speech", "music": "music"}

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
