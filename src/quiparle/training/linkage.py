"""The recipe of a voice model's linkage, from recordings with references.

Clusters are merged as the reference allows, in the order that diarization would take. At each step the
smaller one has a choice: its own speaker's cluster, the closest wrong ones, or staying apart. At the end,
staying apart is right. The weights make the right choices likeliest.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from quiparle.audio import FRAME_RATE
from quiparle.core.arrays import Floats, Ints
from quiparle.core.frames import flagged
from quiparle.core.result import Result
from quiparle.models.segmentation.analysis import Scene
from quiparle.speakers.clustering.linkage import TERMS, Agglomeration
from quiparle.speakers.clustering.neural import EmbeddedSpeech
from quiparle.stats.logistic import fit_choices

_RIVALS = 4
_ROUNDS = 2
_PLENTY = 1000  # frames
_PULL = 0.003
_START = np.array([{"certainty": -8, "embeddings": 8, "size": 0.3}.get(term, 0) for term in TERMS], float)
_APART, _RIGHT = 0, 1


@dataclass(frozen=True)
class LabelledSpeech:
    speech: EmbeddedSpeech
    people: Ints
    """Who speaks for longest in each segment, or -1 for nobody."""
    weight: float

    @classmethod
    def of(cls, speech: EmbeddedSpeech, scene: Scene, reference: Result, weight: float) -> Self:
        talk: list[Ints] = [np.zeros(len(speech.segments), int)]
        for speaker in reference.speakers:
            spans = scene.spans(
                (turn.start, turn.end) for turn in reference.turns if turn.speaker == speaker.id
            )
            running = np.r_[0, flagged(spans, scene.events.frames).cumsum()]
            talk.append(np.bincount(speech.owners, np.diff(running[speech.local.blocks])[:, 0]))
        return cls(speech, np.argmax(talk, axis=0) - 1, weight)


def _choices(recording: LabelledSpeech, weights: Floats) -> Iterator[tuple[Floats, Floats, int, float]]:
    """For each choice: its options' terms, offsets that rule out absent ones, the right one, its weight."""
    clusters, alive = Agglomeration(recording.speech.evidence), recording.people >= 0
    same = recording.people[:, None] == recording.people
    order = np.full(same.shape, -np.inf)

    def rank(one: int) -> None:
        others = np.setdiff1d(np.flatnonzero(alive), [one])
        order[one, others] = order[others, one] = clusters.terms(one, others) @ weights

    def choice(one: int, right: list[int]) -> tuple[Floats, Floats, int, float]:
        wrong = np.flatnonzero(alive & ~same[one])
        options = np.array([*right, *wrong[np.argsort(-order[one, wrong])[:_RIVALS]]], int)
        terms, lacking = np.zeros((2 + _RIVALS, len(TERMS))), np.arange(2 + _RIVALS) > len(options)
        terms[1 : 1 + len(options)] = clusters.terms(one, options)
        size = np.sqrt(min(clusters.frames[one], _PLENTY) / FRAME_RATE)
        return terms, -1e3 * lacking, _RIGHT if right else _APART, recording.weight * size

    for one in np.flatnonzero(alive).tolist():
        rank(one)
    while (allowed := np.where(same, order, -np.inf)).max() > -np.inf:
        gone, kept = sorted(divmod(int(allowed.argmax()), len(same)), key=lambda one: clusters.frames[one])
        yield choice(gone, [kept])
        clusters.merge(kept, gone)
        alive[gone], order[gone], order[:, gone] = False, -np.inf, -np.inf
        rank(kept)
    for one in np.flatnonzero(alive).tolist():
        yield choice(one, [])


def fit_linkage(recordings: Sequence[LabelledSpeech]) -> Floats:
    weights = _START
    for _ in range(_ROUNDS):
        choices = (choice for recording in recordings for choice in _choices(recording, weights))
        terms, offsets, chosen, shares = map(np.array, zip(*choices, strict=True))
        weights = fit_choices(terms, offsets, chosen, shares, _PULL, _START)
    return weights
