"""Tracking without diarization: a strategy proposes each person's blocks, and voiceprints then weigh them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from quiparle.arrays import Floats, Ints
from quiparle.audio.features import cepstra
from quiparle.diarization.blocks import block_sums
from quiparle.diarization.changes import glr_curve, prominent_peaks
from quiparle.diarization.clusters import Listener
from quiparle.diarization.report import Voice
from quiparle.stats.calibration import sigmoid
from quiparle.stats.gaussian import Gaussians
from quiparle.timeline import cut, frames_of, joined, runs, smoothed
from quiparle.tracking import strategies
from quiparle.tracking.gallery import Gallery
from quiparle.tracking.naming import merged_by_name
from quiparle.tracking.scorers import BLOCK, BlockScorer, Unit
from quiparle.voiceprints.comparison import Calibration
from quiparle.voiceprints.comparison import probabilities as open_set_probabilities
from quiparle.voiceprints.recognisers import STREAMS

_UNITS_IN_A_ZONE = 200
_SHORTLIST = 16
_LONGEST_DETECTION = 2000
_SEGMENT_THRESHOLD = 0.55
_SWGM = {"threshold": 0.6, "floor": 0.4, "rejection": 0.45}


@dataclass(frozen=True)
class Search:
    who: Collection[str]
    threshold: float
    strategy: str
    recognisers: Sequence[str] = ("adapted",)
    pruned: bool = False
    weights: strategies.Weights | None = None


def units_of(listener: Listener) -> list[Unit]:
    """All the speech in blocks, and the blocks in units. No unit spans a long pause."""
    blocks, size = cut(runs(listener.acoustics.voiced), BLOCK)[0], round(listener.voices.crop / BLOCK)
    stretches = (
        np.split(blocks, 1 + np.flatnonzero(blocks[1:, 0] - blocks[:-1, 1] > 100)) if len(blocks) else []
    )
    parts = [part for some in stretches for part in np.array_split(some, max(1, round(len(some) / size)))]
    return list(map(Unit, parts, listener.segments([frames_of(part) for part in parts])))


def _changes(listener: Listener, blocks: Ints) -> Ints:
    """The blocks before which the voice may change: 2 s windows, 0.1 s apart, and too many rather than too few."""
    steps, family = cut(blocks, 10), Gaussians(16, full=True)
    sums = block_sums(steps[0], lambda frames: cepstra(listener.spectrogram[frames], 17)[..., 1:], family)
    peaks = prominent_peaks(smoothed(glr_curve(sums, 20, family), 3), prominence=0.5, spacing=15)
    pauses = 1 + np.flatnonzero(blocks[1:, 0] - blocks[:-1, 1] > 100)
    return np.union1d(steps[1][peaks + 1], pauses)


def _proposals(ratios: Floats, blocks: Ints, listener: Listener, search: Search) -> Ints:
    """Each block's column of `ratios`, or NOBODY."""
    if search.strategy == "hmm":
        return strategies.hmm(ratios, listener.acoustics.speech_odds(blocks), search.weights)
    probabilities = sigmoid(ratios)
    if search.strategy == "segments":
        changes = _changes(listener, blocks)
        return strategies.verified_segments(probabilities, changes, _SEGMENT_THRESHOLD, pruned=search.pruned)
    taken = np.column_stack(list(map(partial(strategies.swgm_by_zone, **_SWGM), probabilities.T)))
    # Each target is decided alone, so a block that several claim goes to the one whom its surroundings favour.
    likeliest = np.where(taken, smoothed(ratios, 9), -np.inf).argmax(axis=1)
    return np.where(taken.any(axis=1), likeliest, strategies.NOBODY)


def _shortlist(units: Sequence[Unit], gallery: Gallery, calibration: Calibration) -> Ints:
    """The people whom some three units in a row resemble most."""
    profiles = smoothed(np.stack([unit.segment.profile for unit in units]).reshape(len(units), -1), 3)
    ratios = calibration.log_ratios(3 * profiles.reshape(len(units), 2, -1), gallery.profiles)
    leads = (ratios - np.maximum(ratios.max(axis=1, keepdims=True), 0) + ratios).max(axis=0)
    return np.argsort(-leads)[:_SHORTLIST]


def _stretches(scorer: BlockScorer, search: Search) -> Iterator[tuple[int, Ints, Floats]]:
    """Each proposed stretch: its person, its spans and its profile."""
    units, gallery = units_of(scorer.listener), scorer.gallery
    for first in range(0, len(units), _UNITS_IN_A_ZONE):
        zone = units[first : first + _UNITS_IN_A_ZONE]
        people, blocks = (
            _shortlist(zone, gallery, scorer.calibration),
            np.concatenate([unit.blocks for unit in zone]),
        )
        columns = _proposals(scorer.log_ratios(zone, people), blocks, scorer.listener, search)
        owners = np.repeat(np.arange(len(zone)), [len(unit.blocks) for unit in zone])
        shares = np.stack([unit.segment.profile / len(unit.blocks) for unit in zone])
        for column, person in enumerate(people.tolist()):
            if gallery.names[person] in search.who:
                for start, end in cut(runs(columns == column), _LONGEST_DETECTION // BLOCK)[0]:
                    yield person, joined(blocks[start:end], 1), shares[owners[start:end]].sum(axis=0)


def detections(listener: Listener, gallery: Gallery, calibration: Calibration, search: Search) -> list[Voice]:
    """Every proposed stretch. Its confidence is the probability that its person is in the recording at
    all, judged on all their plausible stretches together, times the probability that this one is theirs."""
    streams = [stream for recogniser in search.recognisers for stream in STREAMS[recogniser]]
    proposed: dict[int, list[tuple[Ints, Floats]]] = {}
    for person, spans, profile in _stretches(BlockScorer(listener, gallery, calibration, streams), search):
        proposed.setdefault(person, []).append((spans, profile))
    found = []
    for person, stretches in proposed.items():
        profiles = np.stack([profile for _, profile in stretches])
        ratios = calibration.log_ratios(profiles, gallery.profiles[[person]])[:, 0]
        pooled = profiles[ratios >= min(ratios.max() / 2, ratios.max())].sum(axis=0, keepdims=True)
        present = open_set_probabilities(calibration.log_ratios(pooled, gallery.profiles), len(gallery.names))
        confidences = (present[0, person] * sigmoid(ratios)).tolist()
        found += [
            Voice(spans, gallery.names[person], p)
            for (spans, _), p in zip(stretches, confidences, strict=True)
        ]
    return found


def people(found: Sequence[Voice], threshold: float) -> list[Voice]:
    return merged_by_name([voice for voice in found if (voice.confidence or 0) >= threshold])
