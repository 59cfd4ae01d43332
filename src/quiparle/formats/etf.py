"""ESTER's event tracking format: `sc` lines for speech and music, `spk` lines for people."""

from pathlib import Path

from quiparle.formats.drafts import Drafts
from quiparle.formats.labels import labels
from quiparle.formats.lines import GENDERS, KINDS, escape, records, span
from quiparle.formats.times import heard
from quiparle.result import Event, Result


def render(result: Result) -> str:
    name, label = escape(result.recording.name), labels(result)
    speakers = {speaker.id: speaker for speaker in result.speakers}
    rows = [(*times, f"sc - {kind} -") for kind in KINDS.values() for times in heard(result, kind)]
    for turn in result.turns:
        speaker = speakers[turn.speaker]
        score = "-" if speaker.confidence is None else f"{speaker.confidence:.6f}"
        rows.append(
            (turn.start, turn.end, f"spk {speaker.gender or '-'} {escape(label[speaker.id])} {score}")
        )
    return "".join(f"{name} 1 {span(start, end)} {what} true\n" for start, end, what in sorted(rows))


def read(path: Path) -> list[Result]:
    drafts = Drafts()
    for line in records(path):
        line.expect(7, 9, "recording 1 start duration type subtype event score decision")
        draft, (start, end) = drafts[line.name(0)], line.start_and_duration(2)
        draft.duration = max(draft.duration, end)
        if len(line.fields) == 9 and not line.choice(8, {"true": True, "false": False}):
            continue
        kind, event = line.fields[4].lower(), line.fields[6].lower()
        if kind == "spk":
            draft.add_turn(start, end, line.name(6), line.choice(5, GENDERS))
        elif kind == "sc" and event in KINDS:
            draft.events.append(Event(start, end, KINDS[event]))
    return drafts.results(path)
