"""The one Gaussian mixture: diagonal or full, trained by EM, adapted by MAP."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from quiparle.core.arrays import Floats, Ints, softmax
from quiparle.stats.gaussian import Gaussians

_FRAMES_IN_CACHE = 1024


@dataclass(frozen=True)
class Mixture:
    weights: Floats
    means: Floats
    covariances: Floats
    """[component, free entry]: the variances, or the upper triangle of a full covariance."""

    @cached_property
    def family(self) -> Gaussians:
        dimension = self.means.shape[1]
        return Gaussians(dimension, full=self.covariances.shape[1] > dimension)

    @cached_property
    def coefficients(self) -> Floats:
        """[moment, component]: a component's weighted log density is linear in a frame's moments."""
        rows, columns = self.family.pairs
        if self.family.full:
            inverses = np.linalg.inv(self.family.matrix(self.covariances))
            linear, precisions = np.einsum("cij,cj->ci", inverses, self.means), inverses[:, rows, columns]
        else:
            linear, precisions = self.means / self.covariances, 1 / self.covariances
        volume = self.family.log_determinant(self.covariances) + self.family.dimension * np.log(2 * np.pi)
        constant = np.log(self.weights) - (volume + (linear * self.means).sum(axis=1)) / 2
        quadratic = precisions * np.where(rows == columns, -0.5, -1)
        return np.column_stack([constant, linear, quadratic]).T.astype(np.float32)

    def joint(self, frames: Floats) -> Floats:
        """log(weight × density) [frame, component]."""
        return self.family.moments(frames) @ self.coefficients

    def log_likelihood(self, frames: Floats) -> Floats:
        return softmax(self.joint(frames))[1]

    def statistics(self, frames: Floats) -> Floats:
        """The frames' moments, summed per component in proportion to its posterior probability."""
        sums = np.zeros(self.coefficients.T.shape, np.float32)
        for first in range(0, len(frames), _FRAMES_IN_CACHE):
            moments = self.family.moments(frames[first : first + _FRAMES_IN_CACHE])
            sums += softmax(moments @ self.coefficients)[0].T @ moments
        return sums

    def adapted(self, frames: Floats, relevance: float) -> "Mixture":
        """MAP: each mean moves to the frames', as if it already rested on `relevance` frames."""
        sums = self.statistics(frames)
        counts, totals = sums[:, :1], sums[:, 1 : 1 + self.family.dimension]
        return replace(self, means=(totals + relevance * self.means) / (counts + relevance))

    def _refitted(self, frames: Floats, prior: Floats) -> "Mixture":
        sums = self.statistics(frames) + prior
        return Mixture(sums[:, 0] / sums[:, 0].sum(), *self.family.estimate(sums))

    def _split(self, count: int) -> "Mixture":
        """The `count` heaviest components become two each, a little apart."""
        heaviest = np.argsort(-self.weights, kind="stable")[:count]
        variances = self.covariances[heaviest][:, np.equal(*self.family.pairs)]
        signs = np.random.default_rng(len(self.weights)).choice([-1, 1], variances.shape)
        shift = 0.3 * signs * np.sqrt(variances)
        weights, means = self.weights.copy(), self.means.copy()
        weights[heaviest] /= 2
        means[heaviest] -= shift
        return Mixture(
            np.concatenate([weights, weights[heaviest]]),
            np.concatenate([means, self.means[heaviest] + shift]),
            np.concatenate([self.covariances, self.covariances[heaviest]]),
        )

    @classmethod
    def each(cls, family: Gaussians, sums: Floats) -> "Mixture":
        """A Gaussian of weight 1 for each row of summed moments."""
        return cls(np.ones(len(sums)), *family.estimate(sums))

    @classmethod
    def train(cls, frames: Floats, components: int, *, full: bool = False, iterations: int = 4) -> "Mixture":
        """Grow a mixture by splitting, with that many rounds of EM at each size."""
        family = Gaussians(frames.shape[1], full)
        # Every component counts a few frames of the overall Gaussian, so that none can collapse.
        overall = family.moments(frames[:: 1 + len(frames) // 20_000].astype(np.float64)).mean(axis=0)
        prior = overall * (family.dimension if full else 1)
        mixture = cls.each(family, overall[None])
        while (size := len(mixture.weights)) < components:
            mixture = mixture._split(min(size, components - size))
            enough = frames[:: 1 + len(frames) // (2000 * len(mixture.weights))]
            for _ in range(iterations):
                mixture = mixture._refitted(enough, prior)
        return mixture

    @classmethod
    def pooled(cls, mixtures: Sequence["Mixture"]) -> "Mixture":
        return cls(
            np.concatenate([mixture.weights for mixture in mixtures]) / len(mixtures),
            np.concatenate([mixture.means for mixture in mixtures]),
            np.concatenate([mixture.covariances for mixture in mixtures]),
        )


def held_out_scores(family: Gaussians, by_fold: Floats, blocks: Floats, folds: Ints, prior: Floats) -> Floats:
    """The log likelihood [block, class] under one Gaussian a class, fitted without the block's own fold.

    A block's neighbours would vouch for its errors, so they share its fold:

        fold     0 0 1 1 2 2 0 0 1 1 2 2
        judged   # #         # #
        fitted       # # # #     # # # #

    `blocks`, `by_fold` [fold, class] and `prior`, which each class starts from, are summed moments.
    """
    totals = by_fold.sum(axis=0, dtype=np.float64)
    scores = np.empty((len(blocks), len(totals)), np.float32)
    for fold, own in enumerate(by_fold):
        sums = totals - own + prior
        scores[folds == fold] = blocks[folds == fold] @ Mixture.each(family, sums).coefficients
    return scores
