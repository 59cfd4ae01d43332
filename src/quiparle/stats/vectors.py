"""Directions: voiceprints are compared by the angle between them."""

import numpy as np

from quiparle.arrays import Floats, Ints
from quiparle.stats.agglomeration import summed


def unit(vectors: Floats) -> Floats:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12)


def discriminants(vectors: Floats, classes: Ints) -> tuple[Floats, Floats]:
    """Linear discriminant analysis: a projection that whitens the scatter within classes, and each of
    its axes' variance between classes, largest first."""
    counts = np.bincount(classes)
    deviations = vectors - (summed(vectors, classes) / np.maximum(counts, 1)[:, None])[classes]
    within = deviations.T @ deviations / max(len(vectors) - int(np.count_nonzero(counts)), 1)
    within += 1e-4 * np.trace(within) / len(within) * np.eye(len(within))
    whitening = np.linalg.inv(np.linalg.cholesky(within)).T
    totals, axes = np.linalg.eigh(whitening.T @ np.cov(vectors.T) @ whitening)
    return whitening @ axes[:, ::-1], np.maximum(totals[::-1] - 1, 1e-3)


def rotation(source: Floats, target: Floats) -> Floats:
    """The rotation that brings the rows of `source` closest to those of `target`."""
    left, _, right = np.linalg.svd(source.T @ target)
    return left @ right
