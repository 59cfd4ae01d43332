"""Grouping voiceprints into people."""

import numpy as np

from quiparle.arrays import Floats, Ints
from quiparle.diarization.refinement import FAMILY
from quiparle.stats.agglomeration import agglomerate, agglomerate_in_parts, renumbered, summed
from quiparle.voiceprints.model import VoiceModel, similarity

_RIVALRY = 0.3
"""Twice what two tracks of one window lose in similarity: the segmentation heard two people."""

_LARGEST_DIVERGENCE = 5
_CORNERS = np.array([[1, 0], [-0.5, 0.75**0.5], [-0.5, -(0.75**0.5)]], np.float32)


def _with_rivalry(prints: Floats, tracks: Ints) -> Floats:
    """Each shared window adds a plane, in which its tracks point away from each other."""
    windows = renumbered(tracks // 3)
    shared = np.flatnonzero(np.bincount(windows)[windows] > 1)
    planes = np.zeros((len(prints), len(shared) // 2, 2), np.float32)
    planes[shared, renumbered(windows[shared])] = (
        _CORNERS[tracks[shared] % 3] * prints[shared, :1] * _RIVALRY**0.5
    )
    return np.hstack([prints, planes.reshape(len(prints), -1)])


def surely_same(prints: Floats, tracks: Ints, voices: VoiceModel) -> Ints:
    """Clusters of tracks by average linkage, too many rather than too few."""

    def part(span: slice) -> Ints:
        rows = _with_rivalry(prints[span], tracks[span])
        return agglomerate(rows, lambda one, others: -similarity(one, others), -voices.surely_same)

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
