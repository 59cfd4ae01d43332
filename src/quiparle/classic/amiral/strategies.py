"""AMIRAL's decisions over the probabilities of 0.3 s blocks, and the table of weights that `hmm` takes."""

import math
import re

import numpy as np

from quiparle.core import StrPath
from quiparle.core.arrays import Flags, Floats, Ints, smoothed
from quiparle.core.errors import FormatError
from quiparle.core.frames import runs, tidied
from quiparle.core.tables import read_table
from quiparle.core.text import one_line
from quiparle.stats.viterbi import viterbi

NOBODY = -1

PAPER_WEIGHTS = ((5.0, 1.0, 5.0, 5.0), (5.0, 1.0, 5.0, 5.0), (5.0, 1.0, 12.0, 1.0))
"""From speech, non-speech and a target; to speech, non-speech, the same target and another one."""

Weights = tuple[tuple[float, ...], ...]

_STAY = 0.99
_PRUNED = 0.3


def fused(probabilities: Floats, *, pruned: bool) -> Floats:
    """Each person's mean over the blocks of [block, person]; `pruned` leaves out those that say least."""
    if pruned:
        telling = np.argsort(np.abs(probabilities - 0.5), axis=0)[int(_PRUNED * len(probabilities)) :]
        probabilities = np.take_along_axis(probabilities, telling, axis=0)
    return probabilities.mean(axis=0)


def verified_segments(probabilities: Floats, changes: Ints, threshold: float, *, pruned: bool) -> Ints:
    """Each segment between two changes goes to its likeliest person, if their fused score passes."""
    people = np.full(len(probabilities), NOBODY)
    for segment, decided in zip(np.split(probabilities, changes), np.split(people, changes), strict=True):
        if len(segment) and (scores := fused(segment, pruned=pruned)).max() >= threshold:
            decided[:] = scores.argmax()
    return people


def swgm(probabilities: Floats, threshold: float, floor: float = 0.0, doubt: float = 0.1) -> Flags:
    """One target's blocks in one zone, by the sorted weighted geometric mean.

    The best n blocks score their geometric mean times doubt^(1/n). Blocks are taken up to the best
    score and on for as long as it stays at the threshold, but none under `floor`.
    """
    order = np.argsort(-probabilities, kind="stable")
    logs = np.log(np.maximum(probabilities[order], 1e-12))
    scores = np.exp((logs.cumsum() + np.log(doubt)) / np.arange(1, len(logs) + 1))
    taken = np.zeros(len(order), bool)
    if scores.max() >= threshold:
        taken[order[: np.flatnonzero(scores >= threshold)[-1] + 1]] = True
    return taken & (probabilities >= floor)


def swgm_by_zone(
    probabilities: Floats, threshold: float, floor: float, rejection: float, width: int = 5
) -> Flags:
    """Zones lie between the stretches of `width` blocks whose mean is under `rejection`."""
    taken = np.zeros(len(probabilities), bool)
    for start, end in runs(smoothed(probabilities, width) >= rejection):
        taken[start:end] = tidied(swgm(probabilities[start:end], threshold, floor), gap=width - 1)
    return taken


def transition_matrix(targets: int, weights: Weights | None) -> Floats:
    """Probabilities [from, to] over speech, non-speech, then each target.

    Without weights, every state is left equally seldom and for any other equally often, however many
    targets there are.
    """
    states = targets + 2
    if weights is None:
        return np.where(np.eye(states, dtype=bool), _STAY, (1 - _STAY) / (states - 1))
    table = np.array(weights)[np.minimum(np.arange(states), 2)]
    matrix = np.hstack([table[:, :2], np.repeat(table[:, 3:], targets, axis=1)])
    matrix[np.arange(2, states), np.arange(2, states)] = table[2:, 2]
    return matrix / matrix.sum(axis=1, keepdims=True)


def hmm(log_ratios: Floats, speech_odds: Floats, weights: Weights | None) -> Ints:
    """Each block's person, given their log ratios to generic speech, and its log odds over non-speech."""
    scores = np.column_stack([speech_odds, np.zeros(len(speech_odds)), log_ratios + speech_odds[:, None]])
    transitions = np.log(np.maximum(transition_matrix(log_ratios.shape[1], weights), 1e-300))
    return np.maximum(viterbi(scores, transitions) - 2, NOBODY)


_ROWS = ("speech", "non-speech", "target")
_COLUMNS = ("speech", "non-speech", "same target", "another target")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


def read_weights(path: StrPath) -> Weights:
    """From a file, or the published ones for "paper"."""
    if path == "paper":
        return PAPER_WEIGHTS
    rows: dict[str, tuple[float, ...]] = {}
    for line, row in read_table(path, required=["from", *_COLUMNS]):
        state = row["from"].lower().removeprefix("a ")
        if state not in _ROWS or state in rows:
            raise FormatError(
                f'{path}, line {line}: "{one_line(row["from"])}" is not a row; '
                f"give each of {', '.join(_ROWS)} once"
            )
        if unclear := [row[column] for column in _COLUMNS if _THOUSANDS.fullmatch(row[column])]:
            raise FormatError(
                f"{path}, line {line}: {unclear[0]} can be read in two ways; "
                "write it without the separator, or with a fourth decimal"
            )
        try:
            rows[state] = weights = tuple(float(row[column].replace(",", ".")) for column in _COLUMNS)
        except ValueError:
            raise FormatError(f"{path}, line {line}: every weight must be a number") from None
        if not all(0 <= weight < math.inf for weight in weights) or not (weights[0] or weights[1]):
            raise FormatError(
                f"{path}, line {line}: weights must be 0 or more, and not both 0 for speech and non-speech"
            )
    if missing := [state for state in _ROWS if state not in rows]:
        raise FormatError(f'{path} has no row "{missing[0]}"; add it')
    return tuple(rows[state] for state in _ROWS)
