"""Figures as Markdown, with the machine that they were measured on."""

import os
import platform
import re
from collections.abc import Mapping
from pathlib import Path

from quiparle.scoring import DiarizationScore


def markdown(rows: Mapping[str, Mapping[str, str]]) -> str:
    """A line for each row, and a column for each heading that any row has."""
    headings = list(dict.fromkeys(heading for cells in rows.values() for heading in cells))
    lines = [["", *headings]]
    lines += [[name, *(cells.get(heading, "") for heading in headings)] for name, cells in rows.items()]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    return "\n".join(
        "| " + " | ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]) + " |"
        for name, *cells in lines
    )


def errors(score: DiarizationScore) -> dict[str, str]:
    rates = {
        "DER": score.der,
        "missed": score.miss_rate,
        "false alarm": score.false_alarm_rate,
        "confusion": score.confusion_rate,
    }
    cells = {name: f"{100 * (rate or 0):.1f}" for name, rate in rates.items()}
    return cells | {"exact count": f"{score.exact_counts} of {score.recordings}"}


def machine() -> str:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    details = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", details.read_text()) if details.exists() else None
    return f"{cores} cores of {model[1] if model else platform.machine()}"
