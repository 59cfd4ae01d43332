"""I-vectors: a short description of how some frames shift the means of a mixture."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from quiparle.arrays import Floats
from quiparle.stats.mixture import Mixture

_BATCH = 256


def shifts(world: Mixture, frames: Floats) -> Floats:
    """[component, 1 + dimension]: each component's count, then its frames' summed standardised offsets."""
    sums = world.statistics(frames)[:, : 1 + world.family.dimension]
    sums[:, 1:] = (sums[:, 1:] - sums[:, :1] * world.means) / np.sqrt(world.covariances)
    return sums


def cross_likelihood_ratios(one: Floats, others: Floats, relevance: float) -> Floats:
    """From `shifts`: the mean log ratio to the world of each set's frames under the other's adapted means."""
    products = np.einsum("ocd,cd->oc", others[..., 1:], one[:, 1:])

    def one_way(voice: Floats, heard: Floats) -> Floats:
        steps = 1 / (voice[..., 0] + relevance)
        norms = np.einsum("...d,...d->...", voice[..., 1:], voice[..., 1:])
        return (steps * (products - heard[..., 0] * norms * steps / 2)).sum(axis=-1) / heard[..., 0].sum(
            axis=-1
        )

    return one_way(one, others) + one_way(others, one)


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
        """One i-vector for each entry of a stack of `shifts`."""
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
