"""The DET plot: miss against false alarm, on axes where normally distributed scores give straight lines."""

import io
from collections.abc import Mapping
from itertools import cycle

import numpy as np

from quiparle.formats.labels import one_line
from quiparle.scoring.detection import Curve
from quiparle.scoring.report import needs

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
