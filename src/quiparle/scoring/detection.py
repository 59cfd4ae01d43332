"""Measures of a detector and its DET plot, from each trial's score and whether it was a target."""

import io
from collections.abc import Mapping
from itertools import cycle
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from quiparle.core.arrays import Floats
from quiparle.core.errors import UsageError
from quiparle.core.text import one_line
from quiparle.scoring.report import needs


class Curve(NamedTuple):
    """The rates when scores from each threshold up are accepted, from accepting none to accepting all."""

    false_alarm: Floats
    miss: Floats
    threshold: Floats


def _shares(targets: ArrayLike, weights: ArrayLike) -> tuple[Floats, Floats]:
    """Each trial's share of the targets, and of the others."""
    is_target, weight = np.asarray(targets, bool), np.asarray(weights, float)
    ours, others = weight * is_target, weight * ~is_target
    if not (ours.any() and others.any()):
        raise UsageError("a detector is measured on both target and non-target trials; one kind is missing")
    return ours / ours.sum(), others / others.sum()


def det_curve(scores: ArrayLike, targets: ArrayLike, weights: ArrayLike = 1.0) -> Curve:
    """A trial counts `weights` times. Equal scores are accepted together."""
    negated, rank = np.unique(-np.asarray(scores, float), return_inverse=True)
    hits, alarms = (np.bincount(rank, shares).cumsum() for shares in _shares(targets, weights))
    return Curve(np.r_[0, alarms / alarms[-1]], np.r_[1, 1 - hits / hits[-1]], np.r_[np.inf, -negated])


def eer(scores: ArrayLike, targets: ArrayLike, weights: ArrayLike = 1.0) -> float:
    """The rate at which misses equal false alarms, on the straight line between two thresholds."""
    false_alarm, miss, _ = det_curve(scores, targets, weights)
    return float(np.interp(0, false_alarm - miss, false_alarm))


def cllr(log_ratios: ArrayLike, targets: ArrayLike, weights: ArrayLike = 1.0) -> float:
    """The cost in bits of natural-log likelihood ratios: 0 is perfect, and 1 is that of saying nothing."""
    ours, others = _shares(targets, weights)
    ratios = np.asarray(log_ratios, float)
    costs = np.logaddexp(0, np.where(np.asarray(targets, bool), -ratios, ratios))
    return float((ours + others) @ costs / (2 * np.log(2)))


IMAGE_FORMATS = ("svg", "png")
_PERCENTS = np.array([0.001, 0.01, 0.1, 0.5, 2, 5, 10, 20, 40, 60, 80])


def draw_det(curves: Mapping[str, Curve], format: str) -> bytes:
    """An SVG or PNG image with a line for each name. Rates of 0 are drawn on the edge."""
    probit = needs("scipy.special").ndtri
    across, up = _PERCENTS[:-2], _PERCENTS[2:]
    figure = needs("matplotlib.figure").Figure(figsize=(6.4, 4.8), layout="constrained")
    axes = figure.subplots()
    lines = []
    for curve, style in zip(curves.values(), cycle(["-", "--", "-.", ":"])):
        x = probit(curve.false_alarm.clip(across[0] / 100, 1 - 1e-9))
        y = probit(curve.miss.clip(up[0] / 100, 1 - 1e-9))
        # The dot is the hypothesis as it stands, with every claim accepted.
        lines += axes.plot(x, y, linestyle=style, marker="o", markevery=slice(-1, None))
    for axis, percents, title in (axes.xaxis, across, "False alarm (%)"), (axes.yaxis, up, "Miss (%)"):
        axis.set_ticks(probit(percents / 100), [f"{percent:g}" for percent in percents])
        axis.set_label_text(title)
    axes.set_xlim(probit(across[[0, -1]] / 100) + np.array([-0.05, 0]))
    axes.set_ylim(probit(up[[0, -1]] / 100) + np.array([-0.05, 0]))
    axes.grid(color="0.9")
    # Names are set afterwards, since a legend drops those with a leading underscore and typesets `$`.
    legend = axes.legend(lines, ["name"] * len(lines), loc="upper right")
    for text, name in zip(legend.get_texts(), curves, strict=True):
        text.set(text=one_line(name), parse_math=False)
    image = io.BytesIO()
    with needs("matplotlib").rc_context({"svg.hashsalt": "quiparle", "svg.fonttype": "none"}):
        figure.savefig(image, format=format, dpi=150, metadata={"Date": None})  # the same bytes every time
    return image.getvalue()
