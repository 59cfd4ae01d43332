"""How well enrolled people are found. A trial asks whether one of them speaks in one frame of 10 ms."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

import numpy as np

from quiparle import formats
from quiparle.audio import FRAME_RATE
from quiparle.core import StrPath
from quiparle.core.arrays import Flags, Floats
from quiparle.core.errors import FormatError, log
from quiparle.core.result import Result
from quiparle.core.text import read_text
from quiparle.core.timeline import sweep
from quiparle.scoring import detection
from quiparle.scoring.diarization import FORMATS
from quiparle.scoring.pairs import Pair, Results, listed, loosely, pair_up
from quiparle.scoring.report import Counts, Report, share

BLOCK = 30  # frames
UNCLAIMED = -1.0  # below every confidence
SUREST = 1e-6  # for Cllr, probabilities stay this far from 0 and 1, where one error would cost infinitely


@dataclass(frozen=True)
class TrackingScore(Counts):
    """`trials` counts frames by (score, whether the person speaks)."""

    target_trials: int
    other_trials: int
    misses: int
    false_alarms: int
    blocks: int
    enrolled_blocks: int
    right_blocks: int
    wrong_blocks: int
    trials: Mapping[tuple[float, bool], int] = field(repr=False)

    @classmethod
    def total(cls, parts: Iterable[Self]) -> Self:
        parts = list(parts)
        trials: Counter[tuple[float, bool]] = Counter()
        for part in parts:
            trials.update(part.trials)
        sums = {f.name: sum(getattr(part, f.name) for part in parts) for f in fields(cls) if f.repr}
        return cls(**sums, trials=trials)

    @property
    def right(self) -> float | None:
        return share(self.right_blocks, self.enrolled_blocks)

    @property
    def wrong(self) -> float | None:
        return share(self.wrong_blocks, self.blocks)

    @property
    def miss_rate(self) -> float | None:
        return share(self.misses, self.target_trials)

    @property
    def false_alarm_rate(self) -> float | None:
        return share(self.false_alarms, self.other_trials)

    @property
    def eer(self) -> float | None:
        return detection.eer(*self._arrays()) if self.target_trials and self.other_trials else None

    @property
    def cllr(self) -> float | None:
        """Confidences are posteriors: the odds of a target among these trials are divided out."""
        if not (self.target_trials and self.other_trials):
            return None
        scores, targets, weights = self._arrays()
        chances = scores.clip(SUREST, 1 - SUREST)
        ratios = np.log(chances / (1 - chances) * self.other_trials / self.target_trials)
        return detection.cllr(ratios, targets, weights)

    def det(self) -> detection.Curve:
        """The points that a threshold on the hypothesis's confidences reaches."""
        if not (self.target_trials and self.other_trials):
            return detection.Curve(np.empty(0), np.empty(0), np.empty(0))
        curve = detection.det_curve(*self._arrays())
        reached = (curve.threshold > UNCLAIMED) & np.isfinite(curve.threshold)
        return detection.Curve(*(values[reached] for values in curve))

    def _arrays(self) -> tuple[Floats, Flags, Floats]:
        scores, targets = np.array(list(self.trials), float).T
        return scores, targets > 0, np.array(list(self.trials.values()), float)


def _enrolled_names(enrolled: StrPath | Iterable[str]) -> set[str]:
    """From a folder with a clip or a subfolder for each person, a file with a name on each line, or names."""
    if not isinstance(enrolled, str | os.PathLike):
        return set(map(loosely, enrolled))
    path = Path(enrolled)
    if path.is_dir():
        entries = [entry for entry in path.iterdir() if entry.name[0] != "."]
        names = [e.name if e.is_dir() else e.stem for e in entries if e.is_dir() or not formats.of_path(e)]
    else:
        names = [line for line in read_text(path).split("\n") if line.strip() and not line.startswith("#")]
    if not names:
        raise FormatError(f"{path} names nobody; give a folder of clips, or a file with a name on each line")
    return set(map(loosely, names))


def _claims(hypothesis: Result, people: set[str]) -> dict[str, tuple[float, str]]:
    """The confidence and the name of each named speaker. RTTM has only labels: one of `people` is a name."""
    return {
        speaker.id: (1.0 if speaker.confidence is None else speaker.confidence, loosely(speaker.label))
        for speaker in hypothesis.speakers
        if speaker.name or loosely(speaker.id) in people
    }


def _people(pairs: list[Pair]) -> set[str]:
    return {loosely(speaker.label) for pair in pairs for speaker in pair.reference.speakers}


def _claimed_names(pairs: list[Pair], enrolled: Iterable[str] = ()) -> set[str]:
    people = _people(pairs).union(enrolled)
    return {name for pair in pairs for _, name in _claims(pair.hypothesis, people).values()}


def _measure(pair: Pair, enrolled: set[str]) -> TrackingScore:
    person = {speaker.id: loosely(speaker.label) for speaker in pair.reference.speakers}
    claim = _claims(pair.hypothesis, enrolled)
    layers: list[list[tuple[float, float, Any]]] = [
        [(turn.start, turn.end, person[turn.speaker]) for turn in pair.reference.turns],
        [(t.start, t.end, claim[t.speaker]) for t in pair.hypothesis.turns if t.speaker in claim],
        [(start, end, None) for start, end in pair.regions],
    ]
    framed = ([(round(a * FRAME_RATE), round(b * FRAME_RATE), x) for a, b, x in layer] for layer in layers)
    trials: Counter[tuple[float, bool]] = Counter()
    blocks = enrolled_blocks = right = wrong = 0
    for start, end, (real, claimed, scored) in sweep(*framed):
        if not scored:
            continue
        frames = int(end - start)
        best = {name: confidence for confidence, name in sorted(claimed)}
        speaking = enrolled.intersection(real)
        involved = speaking.union(best)
        for name in involved:
            trials[best.get(name, UNCLAIMED), name in speaking] += frames
        trials[UNCLAIMED, False] += frames * (len(enrolled) - len(involved))
        if len(real) == 1:
            # A block is judged by its middle frame.
            middles = int((end + BLOCK // 2 - 1) // BLOCK - (start + BLOCK // 2 - 1) // BLOCK)
            named = max(claimed)[1] if claimed else None
            blocks += middles
            enrolled_blocks += middles * bool(speaking)
            right += middles * (named == real[0])
            wrong += middles * (named not in (None, real[0]))
    targets = sum(count for (_, target), count in trials.items() if target)
    others = trials.total() - targets
    errors = trials[UNCLAIMED, True], others - trials[UNCLAIMED, False]
    return TrackingScore(targets, others, *errors, blocks, enrolled_blocks, right, wrong, +trials)


def _report(pairs: list[Pair], enrolled: set[str]) -> Report[TrackingScore]:
    if strangers := _claimed_names(pairs, enrolled) - enrolled:
        log.warning(
            "named but not among the enrolled, and now counted as such: %s", listed(sorted(strangers))
        )
    enrolled = enrolled | strangers
    if not enrolled & _people(pairs):
        log.warning("no enrolled person is in the references, whose labels must be people's names")
    scores = {pair.name: _measure(pair, enrolled) for pair in pairs}
    return Report("tracking", {"enrolled": len(enrolled)}, TrackingScore.total(scores.values()), scores)


def compare_tracking(
    reference: Results,
    hypotheses: Iterable[Results],
    *,
    uem: StrPath | None = None,
    enrolled: StrPath | Iterable[str] | None = None,
) -> list[Report[TrackingScore]]:
    """Several systems on the same trials. By default, whoever any of them names is taken as enrolled."""
    systems = [pair_up(reference, hypothesis, FORMATS, uem) for hypothesis in hypotheses]
    names = set().union(*map(_claimed_names, systems)) if enrolled is None else _enrolled_names(enrolled)
    return [_report(pairs, names) for pairs in systems]


def score_tracking(
    reference: Results,
    hypothesis: Results,
    *,
    uem: StrPath | None = None,
    enrolled: StrPath | Iterable[str] | None = None,
) -> Report[TrackingScore]:
    """The reference's labels are people's names, and each hypothesis speaker with a name is a claim."""
    return compare_tracking(reference, [hypothesis], uem=uem, enrolled=enrolled)[0]
