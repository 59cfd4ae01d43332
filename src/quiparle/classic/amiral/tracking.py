"""Tracking without diarization: a strategy proposes each person's blocks, and voiceprints weigh them.

speech    ------------------------   ----------
runs      -----------|------------   ----------   cut at pauses and at peaks of the GLR
segments  -----|-----|-----|------   ----|-----   about one crop each, embedded
blocks    ||||||||||||||||||||||||   ||||||||||   0.3 s each, scored for each person
"""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from quiparle.classic.amiral.scores import BLOCK, Adapter, BlockScorer
from quiparle.classic.amiral.strategies import NOBODY, Weights, hmm, swgm_by_zone, verified_segments
from quiparle.classic.blocks import block_sums
from quiparle.classic.changes import glr_curve, prominent_peaks
from quiparle.core.arrays import Floats, Ints, sigmoid, smoothed
from quiparle.core.frames import cut, duration_of, joined, runs
from quiparle.core.options import BLOCK_SCORERS, Options
from quiparle.models.embeddings.ubm import STREAMS
from quiparle.speakers.clusters import Cluster, Embedder, Segment
from quiparle.speakers.naming.calibration import Calibration, probabilities, strangers_among
from quiparle.speakers.naming.identification import Gallery, merged_by_name
from quiparle.stats.gaussian import Gaussians

_FAMILY = Gaussians(16, full=True)
_STEP = 10
_WINDOW, _SPACING = 20, 15  # steps
_PROMINENCE = 0.03
_PAUSE = 60

_SEGMENTS_IN_A_ZONE = 200
_SHORTLIST, _POOLED = 16, 4
_VOICED = 1.0  # the least log odds of speech in a block: they all passed as speech, or as song that is kept
_BEST_BLOCKS, _FIRST_BAR, _BAR = 40, 0.5, 0.2
_ROUNDS = 3
_LONGEST_PROPOSAL = 1500
_ACCEPTED, _FLOOR, _REJECTED = 0.55, 0.4, 0.45

_SURE = 0.8
_PRESENCE_ROUNDS = 2
_HEARD_ELSEWHERE = 3.0
_PROPOSED = 3.0
"""The log odds that a segment is a person's, if they are in the recording and a strategy chose them."""


def _changes(curve: Floats) -> Ints:
    """Of two peaks that are too close, the higher one is the change."""
    peaks, chosen = prominent_peaks(curve, _PROMINENCE, spacing=1), np.zeros(len(curve), bool)
    for peak in peaks[np.argsort(-curve[peaks])].tolist():
        chosen[peak] = not chosen[max(0, peak - _SPACING + 1) : peak + _SPACING].any()
    return np.flatnonzero(chosen)


def _runs(embedder: Embedder) -> list[Ints]:
    """The speech, cut at pauses and at peaks of the GLR: too often rather than too seldom."""
    steps = cut(runs(embedder.events.voiced), _STEP)[0]
    if not len(steps):
        return []
    peaks = _changes(
        smoothed(glr_curve(block_sums(embedder.spectrogram, steps, _FAMILY), _WINDOW, _FAMILY), 3)
    )
    pauses = 1 + np.flatnonzero(steps[1:, 0] - steps[:-1, 1] > _PAUSE)
    return [joined(some, 1) for some in np.split(steps, np.union1d(peaks, pauses))]


def _presence(ratios: Floats, people: Ints, frames: Floats, speech: int) -> Floats:
    """The probability that each of `people` is the voice in their row of `ratios`, which has those frames.

    The sure names help with the others. Those people have their own voice in the recording, so they are
    unlikely as rivals. If they account for most of the speech and of the enrolled, so is a stranger.
    """
    rows, enrolled = np.arange(len(people)), ratios.shape[1]
    chances = probabilities(ratios, enrolled)[rows, people]
    for _ in range(_PRESENCE_ROUNDS):
        if not (sure := chances >= _SURE).any():
            break
        unexplained = np.maximum(speech - frames[sure].sum() - frames, 0)
        strangers = (enrolled - sure.sum()) * (0.5 / sure.sum() + unexplained / frames[sure].sum())
        scarcity = np.minimum(strangers / strangers_among(enrolled), 1)[:, None]
        discounted = ratios - _HEARD_ELSEWHERE * np.isin(np.arange(enrolled), people[sure])
        chances = np.where(sure, chances, probabilities(discounted, enrolled, scarcity)[rows, people])
    return chances


class Tracker:
    """One recording, cut and embedded once for any number of searches."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder, parts, owners = embedder, [], []
        for number, spans in enumerate(_runs(embedder)):
            blocks = cut(spans, BLOCK)[0]
            parts += np.array_split(
                blocks, count := max(1, round(len(blocks) / (embedder.model.crop / BLOCK)))
            )
            owners += [number] * count
        self._segments, self._runs = embedder.segments(parts), np.array(owners)

    def detections(
        self, gallery: Gallery, calibration: Calibration, options: Options, weights: Weights | None = None
    ) -> list[Cluster]:
        """Every stretch that may be somebody's, with its own confidence.

        That is the probability that the person is in the recording at all, judged on their stretches
        together, times the probability that this one is theirs.
        """
        streams = [stream for name in options.recognisers or BLOCK_SCORERS[:1] for stream in STREAMS[name]]
        scorer = BlockScorer(self._embedder.spectrogram, gallery, calibration, streams)
        proposed: dict[int, list[Segment]] = {}
        for first, last in cut(np.array([[0, len(self._segments)]]), _SEGMENTS_IN_A_ZONE)[0]:
            for person, segment in self._proposals(slice(first, last), scorer, options, weights):
                proposed.setdefault(person, []).append(segment)
        if not proposed:
            return []
        profiles = [np.stack([segment.profile for segment in segments]) for segments in proposed.values()]
        frames = np.array([sum(duration_of(one.spans) for one in segments) for segments in proposed.values()])
        ratios = calibration.log_ratios(
            np.stack([own.sum(axis=0) for own in profiles]), gallery.profiles, rivals=True
        )
        present = _presence(ratios, np.array(list(proposed)), frames, int(self._embedder.events.voiced.sum()))
        found = []
        for (person, segments), own, chance in zip(proposed.items(), profiles, present, strict=True):
            evidence = calibration.log_ratios(own, gallery.profiles[[person]])[:, 0]
            for segment, confidence in zip(
                segments, (chance * sigmoid(evidence + _PROPOSED)).tolist(), strict=True
            ):
                found.append(Cluster(segment.spans, [segment], gallery.names[person], confidence))
        return found

    def _proposals(
        self, zone: slice, scorer: BlockScorer, options: Options, weights: Weights | None
    ) -> Iterator[tuple[int, Segment]]:
        """What the strategy proposes for each person, once it has heard how they sound in this zone."""
        segments = self._segments[zone]
        blocks = np.concatenate([segment.spans for segment in segments])
        owners = np.repeat(np.arange(len(segments)), [len(segment.spans) for segment in segments])
        people = _shortlist(segments, scorer.gallery, scorer.calibration)
        odds = self._embedder.events.speech_odds(blocks).clip(min=_VOICED)
        changes = 1 + np.flatnonzero(np.diff(self._runs[zone][owners]))
        ratios, adapter = scorer.log_ratios(segments, people), Adapter(self._embedder.spectrogram, blocks)
        # Where a person's best stretch scores high, one that scores far lower is somebody who resembles them.
        best = smoothed(ratios, _BEST_BLOCKS).max(axis=0).clip(min=0)
        columns = _decided(ratios - _FIRST_BAR * best, odds, changes, options, weights)
        for _ in range(_ROUNDS):
            adapted = ratios - _BAR * best + adapter.log_ratios(columns, len(people))
            columns = _decided(adapted, odds, changes, options, weights)
        shares = np.stack([segment.profile / len(segment.spans) for segment in segments])
        for column, person in enumerate(people.tolist()):
            for start, end in cut(runs(columns == column), _LONGEST_PROPOSAL // BLOCK)[0]:
                yield person, Segment(joined(blocks[start:end], 1), shares[owners[start:end]].sum(axis=0))


def _shortlist(segments: Sequence[Segment], gallery: Gallery, calibration: Calibration) -> Ints:
    """The people whom a few segments in a row resemble most, and more than they resemble anyone else."""
    profiles = np.stack([segment.profile for segment in segments])
    pooled = _POOLED * smoothed(profiles.reshape(len(segments), -1), _POOLED).reshape(profiles.shape)
    ratios = calibration.log_ratios(pooled, gallery.profiles)
    behind = ratios.max(axis=1, keepdims=True).clip(min=0) - ratios
    leads = (ratios - behind).max(axis=0)
    return np.argsort(-leads)[:_SHORTLIST]


def _decided(
    ratios: Floats, speech_odds: Floats, changes: Ints, options: Options, weights: Weights | None
) -> Ints:
    """Each block's column of `ratios`, or NOBODY."""
    if options.strategy == "hmm":
        return hmm(ratios, speech_odds, weights)
    chances = sigmoid(ratios)
    if options.strategy == "segments":
        return verified_segments(chances, changes, _ACCEPTED, pruned=options.fusion == "pruned")
    taken = np.column_stack([swgm_by_zone(one, _ACCEPTED, _FLOOR, _REJECTED) for one in chances.T])
    # Each target is decided alone, so a block that several claim goes to the one whom its neighbours favour.
    likeliest = np.where(taken, smoothed(ratios, 9), -np.inf).argmax(axis=1)
    return np.where(taken.any(axis=1), likeliest, NOBODY)


def accepted(detections: Sequence[Cluster], who: Collection[str], threshold: float) -> list[Cluster]:
    """A cluster for each of those people who was surely found."""
    return merged_by_name(
        [one for one in detections if one.name in who and (one.confidence or 0) >= threshold]
    )
