"""NIST's RTTM: one SPEAKER line for each turn."""

from pathlib import Path

from quiparle.formats.drafts import Drafts
from quiparle.formats.labels import labels
from quiparle.formats.lines import escape, records, span
from quiparle.result import Result

_LAYOUT = "SPEAKER recording 1 start duration <NA> <NA> speaker <NA> <NA>"
_OTHER_TYPES = {
    *("SPKR-INFO", "SEGMENT", "NOSCORE", "NO_RT_METADATA", "LEXEME", "NON-LEX", "NON-SPEECH"),
    *("FILLER", "EDIT", "IP", "SU", "CB", "A/P"),
}


def render(result: Result) -> str:
    name, label = escape(result.recording.name), labels(result)
    return "".join(
        f"SPEAKER {name} 1 {span(turn.start, turn.end)} <NA> <NA> {escape(label[turn.speaker])} <NA> <NA>\n"
        for turn in result.turns
    )


def read(path: Path) -> list[Result]:
    drafts = Drafts()
    for line in records(path):
        kind = line.fields[0].upper()
        if kind in _OTHER_TYPES:
            continue
        if kind != "SPEAKER":
            raise line.error(f"not an RTTM record; `{_LAYOUT}` is expected")
        line.expect(8, 10, _LAYOUT)
        # Only a confidence may follow the speaker: a word there is the second half of a name.
        if any(
            field.upper() not in ("<NA>", "NA") and field.strip("0123456789.,-*") for field in line.fields[8:]
        ):
            raise line.error(f"`{_LAYOUT}` is expected; write a space in a name as %20")
        drafts[line.name(1)].add_turn(*line.start_and_duration(3), line.name(7))
    return drafts.results(path)
