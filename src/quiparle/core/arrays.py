"""The array types, and the small operations on them that NumPy lacks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]


def groups(labels: Ints) -> dict[int, Ints]:
    """For each label, in order, where it stands."""
    order = np.argsort(labels, kind="stable")
    values, firsts = np.unique(labels[order], return_index=True)
    return dict(zip(values.tolist(), np.split(order, firsts)[1:], strict=True))


def renumbered(labels: Ints) -> Ints:
    """The same groups as 0, 1, ... with no number left out."""
    return np.unique(labels, return_inverse=True)[1]


def summed(statistics: Floats, labels: Ints, count: int | None = None) -> Floats:
    """The statistics of each cluster."""
    rows = labels.max(initial=-1) + 1 if count is None else count
    sums = np.zeros((rows, *statistics.shape[1:]), statistics.dtype)
    for label, members in groups(labels).items():
        sums[label] = statistics[members].sum(axis=0)
    return sums


def unit(vectors: Floats) -> Floats:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12)


def smoothed(values: Floats, width: int) -> Floats:
    """The mean of the `width` values around each one, or of as many as the ends leave."""
    sums = np.concatenate([np.zeros((1, *values.shape[1:])), np.cumsum(values, axis=0, dtype=np.float64)])
    starts = np.arange(len(values)) - width // 2
    starts, ends = np.maximum(starts, 0), np.minimum(starts + width, len(values))
    return ((sums[ends] - sums[starts]).T / (ends - starts)).T.astype(np.float32)


def sigmoid(logits: Floats) -> Floats:
    return 0.5 + np.tanh(logits / 2) / 2


_NEGLIGIBLE = -30.0  # exp() of less would give denormal numbers, which slow every product that they enter


def softmax(logs: Floats) -> tuple[Floats, Floats]:
    """Shares of the sum of exp(logs) along the last axis, and the log of that sum."""
    top = logs.max(axis=-1, keepdims=True)
    shares = np.exp(np.maximum(logs - top, _NEGLIGIBLE))
    total = shares.sum(axis=-1, keepdims=True)
    shares /= total
    return shares, (top + np.log(total))[..., 0]
