"""A space in which to compare voiceprints that come from different recordings."""

from dataclasses import dataclass

import numpy as np

from quiparle.arrays import Floats
from quiparle.stats.vectors import unit

_CROWDED, _EVEN = 0.3, 0.5
_FEW_CLIPS = 20


def _scatter(rows: Floats) -> Floats:
    """Scaled to a mean variance of 1."""
    scatter = rows.T @ rows
    return scatter / (np.trace(scatter) / len(scatter) + 1e-12)


@dataclass(frozen=True)
class Metric:
    centre: Floats
    whitening: Floats
    """Shrinks the directions that rooms and microphones move, and those that many people share."""

    strangers: Floats
    """The covariance of many people's whitened voiceprints."""

    def placed(self, directions: Floats) -> Floats:
        """Vectors whose products have a variance of 1 between strangers: a common voice counts for less."""
        vectors = unit((unit(directions) - self.centre) @ self.whitening)
        variances = np.einsum("pd,pd->p", vectors @ self.strangers, vectors)
        return vectors / (variances[:, None] + 1e-12) ** 0.25

    @classmethod
    def train(cls, recorded: Floats, degraded: Floats, weights: Floats) -> "Metric":
        """From the directions of some clips, as they were recorded and through other channels."""
        both, scales = unit(np.stack([recorded, degraded])), np.sqrt(weights / weights.sum())[:, None]
        centre = np.average(both.mean(axis=0), axis=0, weights=weights)
        nuisance = _scatter((both[0] - both[1]) * scales) + _EVEN * np.eye(len(centre))
        nuisance += _CROWDED * _scatter(np.concatenate((both - centre) * scales))
        whitening = np.linalg.inv(np.linalg.cholesky(nuisance)).T
        crowd = np.concatenate(unit((both - centre) @ whitening) * scales)
        # A direction that few clips happened to miss is not a rare one.
        doubt = _FEW_CLIPS / (_FEW_CLIPS + len(weights))
        strangers = (1 - doubt) * crowd.T @ crowd / 2 + doubt * np.eye(len(centre)) / len(centre)
        return cls(*(part.astype(np.float32) for part in (centre, whitening, strangers)))

    def turned(self, rotation: Floats) -> "Metric":
        """The same, for directions that were multiplied by `rotation`."""
        return Metric(self.centre @ rotation, rotation.T @ self.whitening, self.strangers)
