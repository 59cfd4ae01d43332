"""Grouping voiceprints into people."""

import numpy as np

from quiparle.arrays import Floats, Ints
from quiparle.stats.agglomeration import agglomerate, by_part, summed
from quiparle.voiceprints.model import similarity


def alike(prints: Floats, least: float) -> Ints:
    """Clusters of single looks by average linkage, down to that similarity."""
    return agglomerate(prints, lambda one, others: -similarity(one, others), -least)


def so_many_people(prints: Floats, count: int) -> Ints:
    """`count` clusters by Ward's criterion, under which a stray sound does not use up a speaker."""

    def distance(one: Floats, others: Floats) -> Floats:
        gaps = others[:, 1:] / others[:, :1] - one[1:] / one[0]
        return (gaps**2).sum(axis=1) * one[0] * others[:, 0] / (one[0] + others[:, 0])

    parts = np.arange(len(prints)) // 600  # one agglomeration of them all would be quadratic
    labels = by_part(parts, lambda some: agglomerate(prints[some], distance, np.inf, fewest=max(count, 100)))
    return agglomerate(summed(prints, labels), distance, np.inf, fewest=count)[labels]
