"""NIST's UEM: the stretches of each recording that are to be scored."""

from pathlib import Path

from quiparle.formats.lines import escape, records
from quiparle.result import Result


def render(result: Result) -> str:
    return f"{escape(result.recording.name)} 1 0.000 {result.recording.duration:.3f}\n"


def read_regions(path: Path) -> dict[str, list[tuple[float, float]]]:
    regions: dict[str, list[tuple[float, float]]] = {}
    for line in records(path):
        line.expect(4, 4, "recording 1 start end")
        regions.setdefault(line.name(0), []).append(line.start_and_end(2))
    return regions
