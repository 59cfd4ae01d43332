"""Tracking without diarization: a strategy proposes each person's blocks, and voiceprints weigh them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from quiparle.arrays import Floats, Ints
from quiparle.diarization.clusters import Listener
from quiparle.diarization.report import Voice
from quiparle.stats.calibration import sigmoid
from quiparle.timeline import cut, joined, runs, smoothed
from quiparle.tracking import strategies
from quiparle.tracking.gallery import Gallery
from quiparle.tracking.naming import merged_by_name
from quiparle.tracking.scorers import BlockScorer
from quiparle.tracking.units import BLOCK, Unit, units_of
from quiparle.voiceprints.comparison import Calibration, probabilities
from quiparle.voiceprints.recognisers import STREAMS

_UNITS_IN_A_ZONE = 200
_SHORTLIST = 16
_LONGEST_DETECTION = 2000
_ACCEPTED, _FLOOR, _REJECTED = 0.55, 0.4, 0.45


@dataclass(frozen=True)
class Search:
    who: Collection[str]
    threshold: float
    strategy: str
    recognisers: Sequence[str] = ("adapted",)
    pruned: bool = False
    weights: strategies.Weights | None = None


def _proposals(ratios: Floats, zone: Sequence[Unit], listener: Listener, search: Search) -> Ints:
    """Each block's column of `ratios`, or NOBODY."""
    if search.strategy == "hmm":
        odds = listener.acoustics.speech_odds(np.concatenate([unit.blocks for unit in zone]))
        return strategies.hmm(ratios, odds.clip(min=1), search.weights)
    chances = sigmoid(ratios)
    if search.strategy == "segments":
        segments = np.repeat([unit.segment for unit in zone], [len(unit.blocks) for unit in zone])
        changes = 1 + np.flatnonzero(np.diff(segments))
        return strategies.verified_segments(chances, changes, _ACCEPTED, pruned=search.pruned)
    taken = np.column_stack([strategies.swgm_by_zone(one, _ACCEPTED, _FLOOR, _REJECTED) for one in chances.T])
    # Each target is decided alone, so a block that several claim goes to the one whom its neighbours favour.
    likeliest = np.where(taken, smoothed(ratios, 9), -np.inf).argmax(axis=1)
    return np.where(taken.any(axis=1), likeliest, strategies.NOBODY)


def _shortlist(units: Sequence[Unit], gallery: Gallery, calibration: Calibration) -> Ints:
    """The people whom some three units in a row resemble most."""
    profiles = smoothed(np.stack([unit.profile for unit in units]).reshape(len(units), -1), 3)
    ratios = calibration.log_ratios(3 * profiles.reshape(len(units), 2, -1), gallery.profiles)
    leads = (ratios - np.maximum(ratios.max(axis=1, keepdims=True), 0) + ratios).max(axis=0)
    return np.argsort(-leads)[:_SHORTLIST]


def _stretches(listener: Listener, scorer: BlockScorer, search: Search) -> Iterator[tuple[int, Ints, Floats]]:
    """Each proposed stretch: its person, its spans and its profile."""
    units, gallery = units_of(listener), scorer.gallery
    for first in range(0, len(units), _UNITS_IN_A_ZONE):
        zone = units[first : first + _UNITS_IN_A_ZONE]
        people = _shortlist(zone, gallery, scorer.calibration)
        blocks = np.concatenate([unit.blocks for unit in zone])
        columns = _proposals(scorer.log_ratios(zone, people), zone, listener, search)
        owners = np.repeat(np.arange(len(zone)), [len(unit.blocks) for unit in zone])
        shares = np.stack([unit.profile / len(unit.blocks) for unit in zone])
        for column, person in enumerate(people.tolist()):
            if gallery.names[person] in search.who:
                for start, end in cut(runs(columns == column), _LONGEST_DETECTION // BLOCK)[0]:
                    yield person, joined(blocks[start:end], 1), shares[owners[start:end]].sum(axis=0)


def detections(listener: Listener, gallery: Gallery, calibration: Calibration, search: Search) -> list[Voice]:
    """Every proposed stretch. Its confidence is the probability that its person is in the recording at
    all, judged on all their plausible stretches together, times the probability that this one is theirs."""
    streams = [stream for recogniser in search.recognisers for stream in STREAMS[recogniser]]
    scorer = BlockScorer(listener.spectrogram, gallery, calibration, streams)
    proposed: dict[int, list[tuple[Ints, Floats]]] = {}
    for person, spans, profile in _stretches(listener, scorer, search):
        proposed.setdefault(person, []).append((spans, profile))
    found = []
    for person, stretches in proposed.items():
        profiles = np.stack([profile for _, profile in stretches])
        ratios = calibration.log_ratios(profiles, gallery.profiles[[person]])[:, 0]
        pooled = profiles[ratios >= min(ratios.max() / 2, ratios.max())].sum(axis=0, keepdims=True)
        present = probabilities(calibration.log_ratios(pooled, gallery.profiles), len(gallery.names))
        confidences = (present[0, person] * sigmoid(ratios)).tolist()
        found += [
            Voice(spans, gallery.names[person], p)
            for (spans, _), p in zip(stretches, confidences, strict=True)
        ]
    return found


def people(found: Sequence[Voice], threshold: float) -> list[Voice]:
    return merged_by_name([voice for voice in found if (voice.confidence or 0) >= threshold])
