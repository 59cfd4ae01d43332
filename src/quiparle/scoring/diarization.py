"""Diarization error and Jaccard error.

pyannote.metrics counts the errors. Its own walk along a timeline takes quadratic time, minutes for ten
hours, so it is given each distinct combination of speakers once, with the time that the combination lasts.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from quiparle.core import StrPath
from quiparle.core.errors import UsageError
from quiparle.core.result import Result, labels
from quiparle.core.timeline import sweep
from quiparle.scoring.pairs import Pair, Results, pair_up
from quiparle.scoring.report import Counts, Report, needs, share

FORMATS = ("rttm", "mdtm", "seg", "etf", "stm")
COLLAR = 0.25

# Seconds for which exactly these people speak in the reference, and these in the hypothesis.
Tally = dict[tuple[frozenset[str], frozenset[str]], float]


@dataclass(frozen=True)
class DiarizationScore(Counts):
    """`speech` is the reference's speaker time, in which two people at once count twice; errors likewise."""

    speech: float
    missed: float
    false_alarm: float
    confusion: float
    jaccard_errors: float
    scored_speakers: int
    reference_speakers: int
    hypothesis_speakers: int
    exact_counts: int
    recordings: int

    @property
    def der(self) -> float:
        errors = self.missed + self.false_alarm + self.confusion
        return errors / self.speech if self.speech else float(errors > 0)

    @property
    def miss_rate(self) -> float | None:
        return share(self.missed, self.speech)

    @property
    def false_alarm_rate(self) -> float | None:
        return share(self.false_alarm, self.speech)

    @property
    def confusion_rate(self) -> float | None:
        return share(self.confusion, self.speech)

    @property
    def jer(self) -> float | None:
        return share(self.jaccard_errors, self.scored_speakers)


def _turns(result: Result) -> list[tuple[float, float, str]]:
    label = labels(result)
    return [(turn.start, turn.end, label[turn.speaker]) for turn in result.turns if turn.end > turn.start]


def _tally(pair: Pair, collar: float) -> Tally:
    truth = _turns(pair.reference)
    collars = [(time - collar, time + collar, "") for start, end, _ in truth for time in (start, end)]
    regions = [(start, end, "") for start, end in pair.regions]
    tally: Tally = defaultdict(float)
    for start, end, (real, found, scored, forgiven) in sweep(
        truth, _turns(pair.hypothesis), regions, collars
    ):
        if scored and not forgiven and end - start > 1e-6:  # less is an error of rounding
            tally[frozenset(real), frozenset(found)] += end - start
    return tally


def _merged(tallies: Iterable[Tally]) -> Tally:
    merged: Tally = defaultdict(float)
    for tally in tallies:
        for key, seconds in tally.items():
            merged[key] += seconds
    return merged


def _people(tally: Tally) -> tuple[list[str], list[str]]:
    real, found = (sorted({label for key in tally for label in key[side]}) for side in (0, 1))
    return real, found


def _mapping(tally: Tally) -> dict[str, str]:
    """The one-to-one match of hypothesis to reference speakers under which they agree for longest."""
    people, clusters = _people(tally)
    row, column = ({label: index for index, label in enumerate(side)} for side in (clusters, people))
    together = np.zeros((len(clusters), len(people)))
    for (real, found), seconds in tally.items():
        together[np.ix_([row[label] for label in found], [column[label] for label in real])] += seconds
    best = zip(*needs("scipy.optimize").linear_sum_assignment(-together), strict=True)
    return {clusters[i]: people[j] for i, j in best if together[i, j] > 0}


def _measure(tally: Tally, uncollared: Tally, mapping: dict[str, str]) -> DiarizationScore:
    matching = needs("pyannote.metrics.matcher")
    matcher = matching.LabelMatcher()
    kinds = matching.MATCH_TOTAL, matching.MATCH_MISSED_DETECTION, matching.MATCH_FALSE_ALARM
    amounts = dict.fromkeys((*kinds, matching.MATCH_CONFUSION), 0.0)
    both: dict[str, float] = defaultdict(float)
    either: dict[str, float] = defaultdict(float)
    for (real, found), seconds in tally.items():
        mapped = [mapping.get(label) for label in found]
        counts, _ = matcher(list(real), mapped)
        for kind in amounts:
            amounts[kind] += seconds * counts[kind]
        for person in real.union(filter(None, mapped)):
            either[person] += seconds
            both[person] += seconds * (person in real and person in mapped)
    scored, _ = _people(tally)
    people, clusters = map(len, _people(uncollared))
    speech, missed, false_alarm, confusion = amounts.values()
    jaccard = sum(1 - both[person] / either[person] for person in scored)
    counted = len(scored), people, clusters, int(people == clusters), 1
    return DiarizationScore(speech, missed, false_alarm, confusion, jaccard, *counted)


def score_diarization(
    reference: Results,
    hypothesis: Results,
    *,
    uem: StrPath | None = None,
    collar: float = COLLAR,
    collection: bool = False,
) -> Report[DiarizationScore]:
    """Overlap is scored, and `collar` seconds are forgiven on each side of a reference boundary.

    In a `collection`, a label is the same person in every recording, and one mapping serves them all.
    """
    if not 0 <= collar < math.inf:
        raise UsageError(f"the collar is {collar}; it must be 0 or more seconds")
    pairs = pair_up(reference, hypothesis, FORMATS, uem)
    tallies = {pair.name: _tally(pair, collar) for pair in pairs}
    uncollared = {pair.name: _tally(pair, 0.0) for pair in pairs}
    merged = _merged(tallies.values())
    common = _mapping(merged) if collection else {}
    scores = {
        name: _measure(tally, uncollared[name], common if collection else _mapping(tally))
        for name, tally in tallies.items()
    }
    total = DiarizationScore.total(scores.values())
    if collection:
        whole = _measure(merged, _merged(uncollared.values()), common)
        total = replace(whole, exact_counts=total.exact_counts, recordings=total.recordings)
    return Report("diarization", {"collar": collar, "collection": collection}, total, scores)
