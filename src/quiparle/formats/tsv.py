"""Tables of events: inaSpeechSegmenter's `labels start stop`, and `start end event gender band` to read."""

from pathlib import Path

from quiparle.errors import FormatError
from quiparle.formats.drafts import Draft
from quiparle.formats.labels import genders
from quiparle.formats.lines import GENDERS, Line
from quiparle.formats.tables import read_table
from quiparle.formats.times import extent, heard, sweep
from quiparle.result import Band, Event, Gender, Kind, Result

_LABELS: dict[str, tuple[Kind | None, Gender | None]] = {
    "speech": ("speech", None),
    "female": ("speech", "female"),
    "male": ("speech", "male"),
    "music": ("music", None),
    "noise": (None, None),
    "noenergy": (None, None),
}
_BANDS: dict[str, Band | None] = {"wide": "wide", "narrow": "narrow", "-": None, "": None}


def render(result: Result) -> str:
    """One label at a time from start to end: speech hides music, and whoever began first keeps the floor."""
    gender = genders(result)
    layers = (
        [(turn.start, turn.end, gender[turn.speaker] or "speech") for turn in result.turns],
        [(*times, "speech") for times in heard(result, "speech")],
        [(*times, "music") for times in heard(result, "music")],
        [(0.0, extent(result), "noEnergy")],
    )
    rounded = ([(round(start, 3), round(end, 3), label) for start, end, label in layer] for layer in layers)
    rows: list[tuple[str, float, float]] = []
    for start, end, present in sweep(*rounded):
        label = next(found[0] for found in present if found)
        rows.append((label, rows.pop()[1] if rows and rows[-1][0] == label else start, end))
    return "labels\tstart\tstop\n" + "".join(
        f"{label}\t{start:.3f}\t{end:.3f}\n" for label, start, end in rows
    )


def recording_name(path: Path) -> str:
    """These tables do not name their recording: `news.events.tsv` is about `news`."""
    return path.stem[: -len(".events")] if path.stem.lower().endswith(".events") else path.stem


def read(path: Path) -> list[Result]:
    """Speech becomes turns too, of the speakers `female`, `male` and `unknown`, to carry gender and band."""
    draft = Draft()
    for number, row in read_table(path, ["start"]):
        end, label = row.get("end", row.get("stop")), row.get("event", row.get("labels"))
        if end is None or label is None:
            raise FormatError(f"{path} must have the columns start, end and event, or labels, start and stop")
        line = Line(path, number, [row["start"], end, label, row.get("gender", ""), row.get("band", "")])
        times, (kind, gender) = line.start_and_end(0), line.choice(2, _LABELS)
        draft.duration = max(draft.duration, times[1])
        if kind:
            draft.events.append(Event(*times, kind))
        if kind == "speech":
            gender = gender or line.choice(3, GENDERS)
            draft.add_turn(*times, gender or "unknown", gender, line.choice(4, _BANDS))
    return [draft.result(recording_name(path))]
