"""A report as a table for a terminal."""

from typing import Any

from rich.cells import cell_len

from quiparle.formats.labels import shown
from quiparle.scoring.report import Report

# For each task: a column's heading, the attribute that it shows, and how.
_PERCENT = "{:.2%}"
_COLUMNS = {
    "diarization": [
        ("DER", "der", _PERCENT),
        ("miss", "miss_rate", _PERCENT),
        ("false alarm", "false_alarm_rate", _PERCENT),
        ("confusion", "confusion_rate", _PERCENT),
        ("JER", "jer", _PERCENT),
        ("speakers", "reference_speakers", "{}"),
        ("found", "hypothesis_speakers", "{}"),
    ],
    "events": [
        ("speech P", "speech_precision", _PERCENT),
        ("R", "speech_recall", _PERCENT),
        ("F1", "speech_f1", _PERCENT),
        ("music P", "music_precision", _PERCENT),
        ("R", "music_recall", _PERCENT),
        ("F1", "music_f1", _PERCENT),
        ("music in turns", "music_given_to_speakers", _PERCENT),
        ("speech lost", "speech_lost_to_music", _PERCENT),
        ("gender", "gender_accuracy", _PERCENT),
        ("band", "band_accuracy", _PERCENT),
    ],
    "tracking": [
        ("right", "right", _PERCENT),
        ("wrong", "wrong", _PERCENT),
        ("miss", "miss_rate", _PERCENT),
        ("false alarm", "false_alarm_rate", "{:.3%}"),
        ("EER", "eer", _PERCENT),
        ("Cllr", "cllr", "{:.3f}"),
    ],
    "words": [
        ("WER", "wer", _PERCENT),
        ("cpWER", "cpwer", _PERCENT),
        ("words", "words", "{}"),
        ("substituted", "substitutions", "{}"),
        ("deleted", "deletions", "{}"),
        ("inserted", "insertions", "{}"),
    ],
}
_NOTES = {
    "diarization": "Overlap scored; collar {collar:g} s each side; "
    "speaker count exact in {total.exact_counts} of {total.recordings}.",
    "events": "By time, without a collar. P is precision and R recall.",
    "tracking": "{enrolled} enrolled. Right and wrong by 0.3 s block, the rest by 10 ms frame.",
    "words": "Normaliser: {normaliser} (--language chooses it).",
}


def tabulate(report: Report[Any], encoding: str = "utf-8") -> str:
    columns = _COLUMNS[report.task]
    rows = [["recording", *(heading for heading, _, _ in columns)]]
    total = "collection" if report.settings.get("collection") else "total"
    for name, counts in [*report.recordings.items(), (total, report.total)]:
        values = [(getattr(counts, attribute), style) for _, attribute, style in columns]
        rows.append([shown(name, encoding), *("-" if x is None else style.format(x) for x, style in values)])
    first, *sizes = (max(map(cell_len, column)) for column in zip(*rows, strict=True))
    lines = [
        "  ".join([name + " " * (first - cell_len(name)), *map(str.rjust, cells, sizes)])
        for name, *cells in rows
    ]
    note = _NOTES[report.task].format(total=report.total, **report.settings)
    return "\n".join([*lines, "", note, ""])
