"""The one Viterbi decoder."""

import numpy as np

from quiparle.core.arrays import Floats, Ints


def viterbi(scores: Floats, transitions: Floats, scales: Floats | None = None) -> Ints:
    """The best state of each step, given log scores [step, state] and log transitions [from, to].

    `scales` multiplies the transitions into each step, for where a change is likelier than elsewhere.
    """
    steps, states = scores.shape
    totals = np.empty((steps, states))
    totals[:1] = scores[:1]
    weights = [1.0] * steps if scales is None else scales.tolist()
    tables = {weight: transitions * weight for weight in set(weights)}
    for step in range(1, steps):
        totals[step] = scores[step] + np.maximum.reduce(totals[step - 1][:, None] + tables[weights[step]])
    path = np.empty(steps, np.int64)
    arriving: Floats | float = 0.0
    for step in reversed(range(steps)):
        path[step] = state = (totals[step] + arriving).argmax()
        arriving = tables[weights[step]][:, state]
    return path


def switching(states: int, penalty: float) -> Floats:
    """Transitions where staying is free and any change costs `penalty`."""
    return (np.eye(states) - 1) * penalty
