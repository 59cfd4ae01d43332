"""Speaker changes as peaks of the GLR between two adjacent windows."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from quiparle.core.arrays import Floats, Ints
from quiparle.stats.gaussian import Gaussians

_PLACES_AT_ONCE = 2000


def glr_curve(sums: Floats, width: int, family: Gaussians) -> Floats:
    """At the start of each block, the GLR between the `width` blocks before and after; 0 near the ends."""
    curve = np.zeros(len(sums))
    for first in range(0, len(sums) - 2 * width + 1, _PLACES_AT_ONCE):
        part = sums[first : first + _PLACES_AT_ONCE + 2 * width - 1]
        running = np.concatenate([np.zeros((1, part.shape[1])), part.cumsum(axis=0, dtype=np.float64)])
        windows = running[width:] - running[:-width]
        costs = family.cost(windows)  # each window serves twice: as a left half, and as a right one
        joint = family.cost(windows[:-width] + windows[width:])
        curve[first + width : first + width + len(joint)] = joint - costs[:-width] - costs[width:]
    return curve


def _maxima(curve: Floats) -> Ints:
    return 1 + np.flatnonzero((curve[1:-1] > curve[:-2]) & (curve[1:-1] >= curve[2:]))


def _spaced(places: Ints, spacing: int) -> Ints:
    kept = [-spacing]
    for place in places.tolist():
        if place - kept[-1] >= spacing:
            kept.append(place)
    return np.array(kept[1:], np.int64)


def highest_peaks(curve: Floats, spacing: int) -> Ints:
    """LIUM's rule: maxima that no higher score follows within `spacing`, at least that far apart."""
    ahead = sliding_window_view(np.pad(curve, (0, spacing)), spacing + 1).max(axis=1)
    peaks = _maxima(curve)
    return _spaced(peaks[curve[peaks] >= ahead[peaks]], spacing)


def prominent_peaks(curve: Floats, prominence: float, spacing: int) -> Ints:
    """AMIRAL's rule: maxima that stand `prominence` standard deviations above the minima on both sides."""
    peaks = _maxima(curve)
    valleys = np.minimum.reduceat(curve, np.r_[0, peaks])
    rises = curve[peaks] - np.maximum(valleys[:-1], valleys[1:])
    return _spaced(peaks[rises > prominence * curve.std()], spacing)
