"""Grouping voiceprints into people."""

import numpy as np

from quiparle.arrays import Floats, Ints
from quiparle.diarization.refinement import FAMILY
from quiparle.stats.agglomeration import agglomerate, agglomerate_in_parts, summed
from quiparle.voiceprints.model import VoiceModel, similarity

_LARGEST_DIVERGENCE = 5


def surely_same(prints: Floats, voices: VoiceModel) -> Ints:
    """Clusters of single looks by average linkage, too many rather than too few."""

    def part(span: slice) -> Ints:
        return agglomerate(prints[span], lambda one, others: -similarity(one, others), -voices.surely_same)

    return agglomerate_in_parts(len(prints), part)


def same_people(prints: Floats, spectra: Floats, voices: VoiceModel) -> Ints:
    """A person for each cluster, from its voiceprint and the summed moments of its cepstra."""
    width = prints.shape[1]

    def distance(one: Floats, others: Floats) -> Floats:
        scores = similarity(one[:width], others[:, :width]) + voices.doubt * (1 / one[0] + 1 / others[:, 0])
        if voices.spectral_weight:
            close = scores > voices.same
            scores[close] -= voices.spectral_weight * _divergence(one[width:], others[close, width:])
        return -scores

    return agglomerate(np.hstack([prints, spectra], dtype=np.float64), distance, -voices.same)


def _divergence(one: Floats, others: Floats) -> Floats:
    """The GLR less what chance gives, scaled so as not to grow with the amount of speech."""
    excess = FAMILY.glr(one, others) - 2 * len(one)
    return (excess * (1 / one[0] + 1 / others[:, 0])).clip(0, _LARGEST_DIVERGENCE)


def so_many_people(prints: Floats, count: int) -> Ints:
    """`count` clusters by Ward's criterion, under which a stray sound does not use up a speaker."""

    def distance(one: Floats, others: Floats) -> Floats:
        gaps = others[:, 1:] / others[:, :1] - one[1:] / one[0]
        return (gaps**2).sum(axis=1) * one[0] * others[:, 0] / (one[0] + others[:, 0])

    labels = agglomerate_in_parts(
        len(prints), lambda span: agglomerate(prints[span], distance, np.inf, fewest=max(count, 100))
    )
    return agglomerate(summed(prints, labels), distance, np.inf, fewest=count)[labels]
