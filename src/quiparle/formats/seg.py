"""LIUM's `.seg`: one line for each turn, in frames of 10 ms."""

from pathlib import Path

from quiparle.formats.drafts import Drafts, has_bands
from quiparle.formats.labels import genders, labels
from quiparle.formats.lines import GENDERS, escape, records
from quiparle.result import Band, Result

_BANDS: dict[str, Band | None] = {"s": "wide", "t": "narrow", "u": None}  # studio, telephone, unknown


def render(result: Result) -> str:
    name, label, gender = escape(result.recording.name), labels(result), genders(result)
    letters = {band: letter.upper() for letter, band in _BANDS.items()}
    banded = has_bands(result)
    lines = []
    for turn in result.turns:
        start, end = round(turn.start * 100), round(turn.end * 100)
        traits = f"{(gender[turn.speaker] or 'u')[0].upper()} {letters[turn.band if banded else None]} U"
        lines.append(f"{name} 1 {start} {max(end - start, 1)} {traits} {escape(label[turn.speaker])}\n")
    return "".join(lines)


def read(path: Path) -> list[Result]:
    drafts = Drafts()
    for line in records(path):
        annotated = "".join(line.fields[8:9]).startswith("[")  # LIUM appends [ score = ... ]
        line.expect(8, len(line.fields) if annotated else 8, "show 1 start length gender band U speaker")
        if not "".join(line.fields[2:4]).isdecimal():
            raise line.error("start and length must be whole numbers of 10 ms frames")
        times = line.start_and_duration(2, unit=0.01)
        drafts[line.name(0)].add_turn(*times, line.name(7), line.choice(4, GENDERS), line.choice(5, _BANDS))
    return drafts.results(path)
