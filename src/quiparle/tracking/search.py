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
from quiparle.tracking.adaptation import Adapter
from quiparle.tracking.confidence import Stretch, weighed
from quiparle.tracking.gallery import Gallery
from quiparle.tracking.naming import PURE, merged_by_name
from quiparle.tracking.scorers import BlockScorer
from quiparle.tracking.units import BLOCK, Unit
from quiparle.voiceprints.comparison import Calibration
from quiparle.voiceprints.recognisers import STREAMS

_UNITS_IN_A_ZONE = 200
_SHORTLIST, _POOLED = 16, 4
_VOICED = 1.0  # the least log odds of speech in a block: they all passed as speech, or as song that is kept
_BEST_BLOCKS, _FIRST_BAR, _BAR = 40, 0.5, 0.2
_ROUNDS = 3
_LONGEST_STRETCH = 1500
_ACCEPTED, _FLOOR, _REJECTED = 0.55, 0.4, 0.45


@dataclass(frozen=True)
class Search:
    who: Collection[str]
    threshold: float
    strategy: str
    recognisers: Sequence[str] = ("adapted",)
    pruned: bool = False
    purity: float = PURE
    weights: strategies.Weights | None = None


def _proposals(ratios: Floats, zone: Sequence[Unit], listener: Listener, search: Search) -> Ints:
    """Each block's column of `ratios`, or NOBODY."""
    if search.strategy == "hmm":
        odds = listener.acoustics.speech_odds(np.concatenate([unit.blocks for unit in zone]))
        return strategies.hmm(ratios, odds.clip(min=_VOICED), search.weights)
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
    """The people whom a few units in a row resemble most, and more than they resemble anyone else."""
    profiles = np.stack([unit.profile for unit in units])
    pooled = _POOLED * smoothed(profiles.reshape(len(units), -1), _POOLED).reshape(profiles.shape)
    ratios = calibration.log_ratios(pooled, gallery.profiles)
    behind = ratios.max(axis=1, keepdims=True).clip(min=0) - ratios
    leads = (ratios - behind).max(axis=0)
    return np.argsort(-leads)[:_SHORTLIST]


def _stretches(
    zone: Sequence[Unit], listener: Listener, scorer: BlockScorer, search: Search
) -> Iterator[tuple[int, Stretch]]:
    """What the strategy proposes for each person, once it has heard how they sound in this zone."""
    people = _shortlist(zone, scorer.gallery, scorer.calibration)
    blocks = np.concatenate([unit.blocks for unit in zone])
    ratios, adapter = scorer.log_ratios(zone, people), Adapter(listener.spectrogram, blocks)
    # Where a person's best stretch scores high, one that scores far lower is somebody who resembles them.
    best = smoothed(ratios, _BEST_BLOCKS).max(axis=0).clip(min=0)
    columns = _proposals(ratios - _FIRST_BAR * best, zone, listener, search)
    for _ in range(_ROUNDS):
        adapted = ratios - _BAR * best + adapter.log_ratios(columns, len(people))
        columns = _proposals(adapted, zone, listener, search)
    owners = np.repeat(np.arange(len(zone)), [len(unit.blocks) for unit in zone])
    shares = np.stack([unit.profile / len(unit.blocks) for unit in zone])
    for column, person in enumerate(people.tolist()):
        for start, end in cut(runs(columns == column), _LONGEST_STRETCH // BLOCK)[0]:
            yield person, Stretch(joined(blocks[start:end], 1), shares[owners[start:end]].sum(axis=0))


def detections(
    units: Sequence[Unit], listener: Listener, gallery: Gallery, calibration: Calibration, search: Search
) -> list[Voice]:
    """Every stretch that may be one of the people sought, with its own confidence."""
    streams = [stream for recogniser in search.recognisers for stream in STREAMS[recogniser]]
    scorer = BlockScorer(listener.spectrogram, gallery, calibration, streams)
    proposed: dict[int, list[Stretch]] = {}
    for first, last in cut(np.array([[0, len(units)]]), _UNITS_IN_A_ZONE)[0]:
        for person, stretch in _stretches(units[first:last], listener, scorer, search):
            proposed.setdefault(person, []).append(stretch)
    found = weighed(proposed, int(listener.acoustics.voiced.sum()), gallery, calibration)
    return [voice for voice in found if voice.name in search.who]


def people(found: Sequence[Voice], threshold: float) -> list[Voice]:
    return merged_by_name([voice for voice in found if (voice.confidence or 0) >= threshold])
