"""Grouping voiceprints into people."""

import numpy as np

from quiparle.arrays import Floats, Ints
from quiparle.stats.agglomeration import agglomerate, agglomerate_in_parts, summed
from quiparle.voiceprints.model import VoiceModel, similarity


def surely_same(prints: Floats, voices: VoiceModel) -> Ints:
    """Clusters of single looks by average linkage, too many rather than too few."""

    def part(span: slice) -> Ints:
        return agglomerate(prints[span], lambda one, others: -similarity(one, others), -voices.surely_same)

    return agglomerate_in_parts(len(prints), part)


def so_many_people(prints: Floats, count: int) -> Ints:
    """`count` clusters by Ward's criterion, under which a stray sound does not use up a speaker."""

    def distance(one: Floats, others: Floats) -> Floats:
        gaps = others[:, 1:] / others[:, :1] - one[1:] / one[0]
        return (gaps**2).sum(axis=1) * one[0] * others[:, 0] / (one[0] + others[:, 0])

    labels = agglomerate_in_parts(
        len(prints), lambda span: agglomerate(prints[span], distance, np.inf, fewest=max(count, 100))
    )
    return agglomerate(summed(prints, labels), distance, np.inf, fewest=count)[labels]
