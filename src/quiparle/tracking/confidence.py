"""How sure a strategy's proposals are. Blocks choose among people; voiceprints rule out strangers."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from quiparle.arrays import Floats, Ints
from quiparle.diarization.report import Voice
from quiparle.stats.calibration import sigmoid
from quiparle.tracking.gallery import Gallery
from quiparle.voiceprints.comparison import Calibration, probabilities, strangers_among

_SURE = 0.8
_ROUNDS = 2
_HEARD_ELSEWHERE = 3.0
_PROPOSED = 3.0
"""The log odds that a stretch is a person's, if they are in the recording and a strategy chose them."""


class Stretch(NamedTuple):
    spans: Ints
    profile: Floats


def _presence(ratios: Floats, people: Ints, frames: Floats, speech: int) -> Floats:
    """The probability that each of `people` is the voice in their row of `ratios`, which has those frames.

    The sure names help with the others. Those people have their own voice in the recording, so they are
    unlikely as rivals. If they account for most of the speech and of the enrolled, so is a stranger.
    """
    rows, enrolled = np.arange(len(people)), ratios.shape[1]
    chances = probabilities(ratios, enrolled)[rows, people]
    for _ in range(_ROUNDS):
        if not (sure := chances >= _SURE).any():
            break
        unexplained = np.maximum(speech - frames[sure].sum() - frames, 0)
        strangers = (enrolled - sure.sum()) * (0.5 / sure.sum() + unexplained / frames[sure].sum())
        scarcity = np.minimum(strangers / strangers_among(enrolled), 1)[:, None]
        discounted = ratios - _HEARD_ELSEWHERE * np.isin(np.arange(enrolled), people[sure])
        chances = np.where(sure, chances, probabilities(discounted, enrolled, scarcity)[rows, people])
    return chances


def weighed(
    proposed: Mapping[int, Sequence[Stretch]], speech: int, gallery: Gallery, calibration: Calibration
) -> list[Voice]:
    """Each person's stretches, out of so many frames of speech.

    A confidence is the probability that the person is in the recording at all, judged on their stretches
    together, times the probability that this one is theirs.
    """
    if not proposed:
        return []
    own, pooled, frames = [], [], []
    for person, stretches in proposed.items():
        profiles = np.stack([stretch.profile for stretch in stretches])
        own.append(calibration.log_ratios(profiles, gallery.profiles[[person]])[:, 0])
        pooled.append(profiles.sum(axis=0))
        frames.append(sum(np.diff(stretch.spans).sum() for stretch in stretches))
    ratios = calibration.log_ratios(np.stack(pooled), gallery.profiles, cohort=True)
    present = _presence(ratios, np.array(list(proposed)), np.array(frames), speech)
    return [
        Voice(stretch.spans, gallery.names[person], confidence)
        for (person, stretches), chance, evidence in zip(proposed.items(), present, own, strict=True)
        for stretch, confidence in zip(
            stretches, (chance * sigmoid(evidence + _PROPOSED)).tolist(), strict=True
        )
    ]
