"""What scoring returns, and its table for a terminal."""

import importlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from types import ModuleType
from typing import Any, Generic, Self, TypeVar

from quiparle.core.errors import QuiparleError
from quiparle.core.tables import aligned
from quiparle.core.text import shown


def needs(module: str) -> ModuleType:
    """A library of the `score` extra."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise QuiparleError(
            f'scoring needs {error.name or module}; in quiparle\'s folder, run: pip install ".[score]"'
        ) from None


def share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


@dataclass(frozen=True)
class Counts:
    """Amounts that add up over recordings. The rates, as fractions, are properties: None if undefined."""

    @classmethod
    def total(cls, parts: Iterable[Self]) -> Self:
        parts = list(parts)
        return cls(*(sum(getattr(part, field.name) for part in parts) for field in fields(cls)))

    def as_dict(self) -> dict[str, Any]:
        rates = [name for name, value in vars(type(self)).items() if isinstance(value, property)]
        amounts = [field.name for field in fields(self) if field.repr]
        return {name: getattr(self, name) for name in rates + amounts}


C = TypeVar("C", bound=Counts, covariant=True)


@dataclass(frozen=True)
class Report(Generic[C]):
    task: str
    settings: Mapping[str, Any]
    total: C
    recordings: Mapping[str, C]

    def as_dict(self) -> dict[str, Any]:
        recordings = {name: counts.as_dict() for name, counts in self.recordings.items()}
        return {"task": self.task, **self.settings, "total": self.total.as_dict(), "recordings": recordings}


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
    note = _NOTES[report.task].format(total=report.total, **report.settings)
    return "\n".join([*aligned(rows, range(1, len(rows[0]))), "", note, ""])
