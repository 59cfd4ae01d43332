"""NIST's MDTM, the speaker format of the ESTER campaigns."""

from pathlib import Path

from quiparle.formats.drafts import Drafts
from quiparle.formats.labels import genders, labels
from quiparle.formats.lines import GENDERS, escape, records, span
from quiparle.result import Result

_SUBTYPES = {"female": "adult_female", "male": "adult_male", None: "unknown"}


def render(result: Result) -> str:
    name, label, gender = escape(result.recording.name), labels(result), genders(result)
    return "".join(
        f"{name} 1 {span(turn.start, turn.end)} speaker NA "
        f"{_SUBTYPES[gender[turn.speaker]]} {escape(label[turn.speaker])}\n"
        for turn in result.turns
    )


def read(path: Path) -> list[Result]:
    drafts = Drafts()
    for line in records(path):
        layout = "recording 1 start duration speaker NA gender name"
        line.expect(7, 8, layout)
        times = line.start_and_duration(2)
        if line.fields[4].lower() == "speaker":  # the other types mark fillers, edits and sentences
            line.expect(8, 8, layout)
            drafts[line.name(0)].add_turn(*times, line.name(7), line.choice(6, GENDERS))
    return drafts.results(path)
