"""Logistic regression, between two choices or more."""

import numpy as np

from quiparle.core.arrays import Flags, Floats, Ints, softmax


def fit_choices(
    terms: Floats, offsets: Floats, chosen: Ints, shares: Floats, pull: float, start: Floats
) -> Floats:
    """Weights under which each trial's `chosen` option is likeliest, by Newton's method.

    An option's log odds are `terms` [trial, option, term] @ weights + `offsets`. A trial counts for its
    share, and `pull` holds the weights near `start` where the trials say little.
    """
    rows = np.arange(len(chosen))

    def loss(weights: Floats) -> float:
        odds = terms @ weights + offsets
        return shares @ (softmax(odds)[1] - odds[rows, chosen]) + pull * ((weights - start) ** 2).sum() / 2

    weights = start
    for _ in range(40):
        fitted = softmax(terms @ weights + offsets)[0]
        centred = terms - np.einsum("to,tod->td", fitted, terms)[:, None]
        gradient = pull * (weights - start) - shares @ centred[rows, chosen]
        scaled = (centred * np.sqrt(fitted * shares[:, None])[..., None]).reshape(-1, len(weights))
        step, before = (
            np.linalg.solve(scaled.T @ scaled + pull * np.eye(len(weights)), gradient),
            loss(weights),
        )
        while loss(weights - step) > before + 1e-12:
            step /= 2
        weights = weights - step
        if np.abs(step).max() < 1e-4:
            break
    return weights


def fit_log_ratios(terms: Floats, targets: Flags, prior: float, start: Floats) -> Floats:
    """Weights that make `terms @ weights` a log likelihood ratio, at its best around that `prior`."""
    shares = np.where(targets, prior / targets.sum(), (1 - prior) / (~targets).sum())
    options, offsets = np.stack([0 * terms, terms], axis=1), np.log([1 - prior, prior])
    return fit_choices(options, offsets, targets.astype(int), shares, 0.02 * prior / targets.sum(), start)
