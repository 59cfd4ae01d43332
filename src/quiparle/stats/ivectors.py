"""I-vectors, which say how some frames move the means of a UBM, and the projections that compare them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from quiparle.core.arrays import Floats, Ints, summed, unit
from quiparle.stats.mixture import Mixture

_BATCH = 256


def baum_welch(ubm: Mixture, frames: Floats) -> Floats:
    """Baum-Welch statistics [component, 1 + dimension]: a count, then summed standardised offsets."""
    sums = ubm.statistics(frames)[:, : 1 + ubm.family.dimension]
    sums[:, 1:] = (sums[:, 1:] - sums[:, :1] * ubm.means) / np.sqrt(ubm.covariances)
    return sums


@dataclass(frozen=True)
class Subspace:
    directions: Floats
    """[component, dimension, rank]: the total variability matrix."""

    @cached_property
    def _grams(self) -> Floats:
        return (self.directions.transpose(0, 2, 1) @ self.directions).reshape(len(self.directions), -1)

    def _equations(self, statistics: Floats) -> tuple[Floats, Floats]:
        """The posterior precision of each i-vector, and that precision times its mean."""
        rank = self.directions.shape[2]
        precisions = (np.ascontiguousarray(statistics[:, :, 0]) @ self._grams).reshape(-1, rank, rank)
        projections = statistics[:, :, 1:].reshape(len(statistics), -1) @ self.directions.reshape(-1, rank)
        return precisions + np.eye(rank, dtype=np.float32), projections[:, :, None]

    def vectors(self, statistics: Floats) -> Floats:
        """One i-vector for each entry of a stack of `baum_welch` statistics."""
        batches = (statistics[first : first + _BATCH] for first in range(0, len(statistics), _BATCH))
        return np.concatenate([np.linalg.solve(*self._equations(batch))[:, :, 0] for batch in batches])

    def _refitted(self, statistics: Floats) -> "Subspace":
        components, dimension, rank = self.directions.shape
        seconds = np.zeros((components, rank * rank), np.float32)
        crosses = np.zeros((components * dimension, rank), np.float32)
        spread = np.zeros((rank, rank))
        for first in range(0, len(statistics), _BATCH):
            batch = statistics[first : first + _BATCH]
            precisions, projections = self._equations(batch)
            covariances = np.linalg.inv(precisions)
            means = covariances @ projections
            second = covariances + means * means.transpose(0, 2, 1)
            seconds += np.ascontiguousarray(batch[:, :, 0].T) @ second.reshape(len(batch), -1)
            crosses += batch[:, :, 1:].reshape(len(batch), -1).T @ means[:, :, 0]
            spread += second.sum(axis=0) / len(statistics)
        solved = np.linalg.solve(
            seconds.reshape(-1, rank, rank) + 1e-3 * np.eye(rank),
            crosses.reshape(components, dimension, rank).transpose(0, 2, 1),
        )
        # Minimum divergence: rescaling to a standard prior makes a few rounds enough.
        return Subspace((solved.transpose(0, 2, 1) @ np.linalg.cholesky(spread)).astype(np.float32))

    @classmethod
    def train(cls, statistics: Floats, rank: int, iterations: int = 5) -> "Subspace":
        _, components, width = statistics.shape
        start = np.random.default_rng(0).standard_normal((components, width - 1, rank), np.float32)
        subspace = cls(start / 100)
        for remaining in reversed(range(iterations)):
            # The first rounds only find the rough directions, which a share of the data shows as well.
            subspace = subspace._refitted(statistics[:: 1 if remaining < 2 else 3])
        return subspace


def discriminants(vectors: Floats, classes: Ints, shrinkage: float = 1e-4) -> tuple[Floats, Floats]:
    """Linear discriminant analysis: a projection that whitens the scatter within classes, and each of
    its axes' variance between classes, largest first."""
    counts = np.bincount(classes)
    deviations = vectors - (summed(vectors, classes) / np.maximum(counts, 1)[:, None])[classes]
    within = deviations.T @ deviations / max(len(vectors) - int(np.count_nonzero(counts)), 1)
    within += shrinkage * np.trace(within) / len(within) * np.eye(len(within))
    whitening = np.linalg.inv(np.linalg.cholesky(within)).T
    totals, axes = np.linalg.eigh(whitening.T @ np.cov(vectors.T) @ whitening)
    return whitening @ axes[:, ::-1], np.maximum(totals[::-1] - 1, 1e-3)


def rotation(source: Floats, target: Floats) -> Floats:
    """The rotation that brings the rows of `source` closest to those of `target`."""
    left, _, right = np.linalg.svd(source.T @ target)
    return left @ right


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

    def normalised(self, directions: Floats) -> Floats:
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
