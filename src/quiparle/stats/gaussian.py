"""Gaussians as sums of moments, and the distances between them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from quiparle.core.arrays import Flags, Floats, Ints

_RIDGE = 1e-3  # keeps the covariance of a constant stretch (digital silence, a test tone) invertible


@dataclass(frozen=True)
class Gaussians:
    """The family of Gaussians with full or diagonal covariance in so many dimensions.

    A set of frames is summed up by the sum of their `moments`, so merging two sets is one addition
    and any stretch of a recording is the difference of two running sums.
    """

    dimension: int
    full: bool

    @cached_property
    def pairs(self) -> tuple[Ints, Ints]:
        """The rows and columns of the covariance's free entries."""
        rows, columns = np.triu_indices(self.dimension) if self.full else np.diag_indices(self.dimension)
        return rows, columns

    def moments(self, frames: Floats) -> Floats:
        """For each frame: 1, the frame, and the products of its coordinates."""
        products = frames[..., self.pairs[0]] * frames[..., self.pairs[1]] if self.full else frames**2
        return np.concatenate([np.ones_like(frames[..., :1]), frames, products], axis=-1)

    def sums(self, frames: Floats, counted: Flags) -> Floats:
        """The summed moments of each set in [set, frame, dimension], of the counted frames only."""
        kept = frames * counted[..., None]
        if self.full:
            products = (kept.transpose(0, 2, 1) @ frames)[:, self.pairs[0], self.pairs[1]]
        else:
            products = np.einsum("sfd,sfd->sd", kept, frames)
        return np.column_stack([counted.sum(axis=1, dtype=frames.dtype), kept.sum(axis=1), products])

    def estimate(self, sums: Floats) -> tuple[Floats, Floats]:
        """The mean and the covariance's free entries, from summed moments."""
        averages = sums / sums[..., :1]
        mean, (rows, columns) = averages[..., 1 : 1 + self.dimension], self.pairs
        spread = averages[..., 1 + self.dimension :] - mean[..., rows] * mean[..., columns]
        return mean, spread + _RIDGE * (rows == columns)

    def matrix(self, entries: Floats) -> Floats:
        """The symmetric matrix with those free entries."""
        matrix = np.zeros((*entries.shape[:-1], self.dimension, self.dimension))
        matrix[..., self.pairs[0], self.pairs[1]] = matrix[..., self.pairs[1], self.pairs[0]] = entries
        return matrix

    def log_determinant(self, entries: Floats) -> Floats:
        if not self.full:
            return np.log(entries).sum(axis=-1)
        return 2 * np.log(np.linalg.cholesky(self.matrix(entries)).diagonal(axis1=-2, axis2=-1)).sum(axis=-1)

    def cost(self, sums: Floats) -> Floats:
        """n log|S| / 2: what describing the frames with one Gaussian costs, less a constant per frame."""
        return sums[..., 0] * self.log_determinant(self.estimate(sums)[1]) / 2

    def glr(self, first: Floats, second: Floats) -> Floats:
        """Generalised likelihood ratio: how much better two Gaussians describe two sets than one does."""
        return self.cost(first + second) - self.cost(first) - self.cost(second)

    def bic(self, first: Floats, second: Floats, penalty: float) -> Floats:
        """The GLR less the price of a second Gaussian, counted over these two sets. Negative: one voice."""
        parameters = (self.dimension + len(self.pairs[0])) / 2
        return self.glr(first, second) - penalty * parameters * np.log(first[..., 0] + second[..., 0])
