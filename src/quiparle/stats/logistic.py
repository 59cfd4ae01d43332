"""Logistic regression, from scores to log likelihood ratios."""

import numpy as np

from quiparle.core.arrays import Flags, Floats, sigmoid


def fit_log_ratios(terms: Floats, targets: Flags, prior: float, start: Floats | None = None) -> Floats:
    """Weights that make `terms @ weights` a log likelihood ratio, by logistic regression.

    The fit is best around trials with that `prior`. Where trials say little, it stays near `start`.
    """
    start = np.zeros(terms.shape[1]) if start is None else start
    shares = np.where(targets, prior / targets.sum(), (1 - prior) / (~targets).sum())
    signs, odds = np.where(targets, -1, 1), np.log(prior / (1 - prior))
    pull = 0.02 * prior / targets.sum()

    def loss(weights: Floats) -> float:
        return (
            shares @ np.logaddexp(0, signs * (terms @ weights + odds))
            + pull * ((weights - start) ** 2).sum() / 2
        )

    weights = start
    for _ in range(40):
        fitted = sigmoid(terms @ weights + odds)
        gradient = terms.T @ (shares * (fitted - targets)) + pull * (weights - start)
        curvature = (terms.T * (shares * fitted * (1 - fitted))) @ terms + pull * np.eye(len(weights))
        step, before = np.linalg.solve(curvature, gradient), loss(weights)
        while loss(weights - step) > before + 1e-12:
            step /= 2
        weights = weights - step
        if np.abs(step).max() < 1e-4:
            break
    return weights
