"""CSV of passages, and tables of events: inaSpeechSegmenter's, and `start end event gender band`."""

from pathlib import Path

from quiparle.core.errors import FormatError
from quiparle.core.result import (
    Band,
    Event,
    Gender,
    Kind,
    Result,
    extent,
    genders,
    genders_by_label,
    has_bands,
    heard,
    labels,
)
from quiparle.core.tables import csv_table, read_table
from quiparle.core.timeline import sweep
from quiparle.formats.passages import kinds_to_show, passages
from quiparle.formats.records import GENDER_SPELLINGS, Line, ResultBuilder


def render_csv(result: Result) -> str:
    """CSV: a row for each passage or turn, and for each stretch of music."""
    label = labels(result)
    gender = genders_by_label(result)
    bands = {(turn.start, label[turn.speaker]): turn.band for turn in result.turns}
    known = has_bands(result) and not result.words  # a passage of words may span several turns
    rows: list[tuple[float, float, list[str]]] = [
        (
            p.start,
            p.end,
            ["speech", p.label, gender.get(p.label, ""), bands[p.start, p.label] if known else "", p.text],
        )
        for p in passages(result)
    ]
    rows += [
        (*times, [kind, "", "", "", ""]) for kind in kinds_to_show(result) for times in heard(result, kind)
    ]
    rows.sort(key=lambda row: row[0])
    return csv_table(
        ["recording", "start", "end", "kind", "speaker", "gender", "band", "text"],
        ([result.recording.name, f"{start:.3f}", f"{end:.3f}", *cells] for start, end, cells in rows),
    )


_LABELS: dict[str, tuple[Kind | None, Gender | None]] = {
    "speech": ("speech", None),
    "female": ("speech", "female"),
    "male": ("speech", "male"),
    "music": ("music", None),
    "noise": (None, None),
    "noenergy": (None, None),
}
_BANDS: dict[str, Band | None] = {"wide": "wide", "narrow": "narrow", "-": None, "": None}


def render_tsv(result: Result) -> str:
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


def read_tsv(path: Path) -> list[Result]:
    """Speech becomes turns too, of the speakers `female`, `male` and `unknown`, to carry gender and band."""
    builder = ResultBuilder()
    for number, row in read_table(path, ["start"]):
        end, label = row.get("end", row.get("stop")), row.get("event", row.get("labels"))
        if end is None or label is None:
            raise FormatError(f"{path} must have the columns start, end and event, or labels, start and stop")
        line = Line(path, number, [row["start"], end, label, row.get("gender", ""), row.get("band", "")])
        times, (kind, gender) = line.start_and_end(0), line.choice(2, _LABELS)
        builder.duration = max(builder.duration, times[1])
        if kind:
            builder.events.append(Event(*times, kind))
        if kind == "speech":
            gender = gender or line.choice(3, GENDER_SPELLINGS)
            builder.add_turn(*times, gender or "unknown", gender, line.choice(4, _BANDS))
    return [builder.result(recording_name(path))]
