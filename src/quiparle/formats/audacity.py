"""Audacity's labels: start, end and text, separated by tabs."""

from quiparle.formats.labels import one_line
from quiparle.formats.passages import passages_and_events
from quiparle.result import Result


def render(result: Result) -> str:
    return "".join(
        f"{p.start:.3f}\t{p.end:.3f}\t{one_line(p.label)}{': ' if p.words else ''}{p.text}\n"
        for p in passages_and_events(result)
    )
