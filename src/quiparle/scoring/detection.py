"""Measures of a detector, from a score for each trial and whether the trial was a target."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from quiparle.arrays import Floats
from quiparle.errors import UsageError


class Curve(NamedTuple):
    """The rates when scores from each threshold up are accepted, from accepting none to accepting all."""

    false_alarm: Floats
    miss: Floats
    threshold: Floats


def _shares(targets: ArrayLike, weights: ArrayLike) -> tuple[Floats, Floats]:
    """Each trial's share of the targets, and of the others."""
    is_target, weight = np.asarray(targets, bool), np.asarray(weights, float)
    ours, others = weight * is_target, weight * ~is_target
    if not (ours.any() and others.any()):
        raise UsageError("a detector is measured on both target and non-target trials; one kind is missing")
    return ours / ours.sum(), others / others.sum()


def det_curve(scores: ArrayLike, targets: ArrayLike, weights: ArrayLike = 1.0) -> Curve:
    """A trial counts `weights` times. Equal scores are accepted together."""
    negated, rank = np.unique(-np.asarray(scores, float), return_inverse=True)
    hits, alarms = (np.bincount(rank, shares).cumsum() for shares in _shares(targets, weights))
    return Curve(np.r_[0, alarms / alarms[-1]], np.r_[1, 1 - hits / hits[-1]], np.r_[np.inf, -negated])


def eer(scores: ArrayLike, targets: ArrayLike, weights: ArrayLike = 1.0) -> float:
    """The rate at which misses equal false alarms, on the straight line between two thresholds."""
    false_alarm, miss, _ = det_curve(scores, targets, weights)
    return float(np.interp(0, false_alarm - miss, false_alarm))


def cllr(log_ratios: ArrayLike, targets: ArrayLike, weights: ArrayLike = 1.0) -> float:
    """The cost in bits of natural-log likelihood ratios: 0 is perfect, and 1 is that of saying nothing."""
    ours, others = _shares(targets, weights)
    ratios = np.asarray(log_ratios, float)
    costs = np.logaddexp(0, np.where(np.asarray(targets, bool), -ratios, ratios))
    return float((ours + others) @ costs / (2 * np.log(2)))
