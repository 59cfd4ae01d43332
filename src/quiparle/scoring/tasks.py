"""Choosing the measure that suits the files and the options."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from quiparle.core import StrPath
from quiparle.core.errors import UsageError
from quiparle.scoring.diarization import score_diarization
from quiparle.scoring.events import score_events
from quiparle.scoring.pairs import Results, by_format, items
from quiparle.scoring.report import Report
from quiparle.scoring.tracking import compare_tracking
from quiparle.scoring.words import score_words

_OPTIONS = {"collar": "diarization", "collection": "diarization", "enrolled": "tracking", "language": "words"}
_FORMATS = {"diarization": {"rttm", "mdtm", "seg"}, "events": {"tsv", "etf"}, "words": {"stm"}}
_SCORERS: dict[str, Callable[..., Report[Any]]] = {
    "diarization": score_diarization,
    "events": score_events,
    "words": score_words,
}


def _task_of(reference: Results) -> str:
    present = {name for item in items(reference) if isinstance(item, Path) for name in by_format(item)}
    return next((task for task, names in _FORMATS.items() if names & present), "diarization")


def compare(
    reference: Results,
    hypotheses: Sequence[Results],
    *,
    task: str | None = None,
    uem: StrPath | None = None,
    **options: Any,
) -> list[Report[Any]]:
    """A report for each of several systems, on equal terms. The options are those of `score`."""
    given = {name: value for name, value in options.items() if value is not None and value is not False}
    task = task or next((_OPTIONS[name] for name in given), None) or _task_of(reference)
    if task not in _OPTIONS.values() and task not in _SCORERS:
        raise UsageError(f'no task is called "{task}"; choose diarization, events, tracking or words')
    for name in given:
        if _OPTIONS[name] != task:
            raise UsageError(f"--{name} is for the task {_OPTIONS[name]}, not {task}; leave it out")
    if task == "tracking":
        return compare_tracking(reference, hypotheses, uem=uem, **given)
    return [_SCORERS[task](reference, hypothesis, uem=uem, **given) for hypothesis in hypotheses]


def score(
    reference: Results,
    hypothesis: Results,
    *,
    task: str | None = None,
    uem: StrPath | None = None,
    collar: float | None = None,
    collection: bool = False,
    enrolled: StrPath | Iterable[str] | None = None,
    language: str | None = None,
) -> Report[Any]:
    """Measure a hypothesis against a reference. Each is a file, a folder, a result, or a list of those.

    Without a `task`, an option that belongs to one decides, then the reference's format, then diarization.
    """
    options = {"collar": collar, "collection": collection, "enrolled": enrolled, "language": language}
    return compare(reference, [hypothesis], task=task, uem=uem, **options)[0]
