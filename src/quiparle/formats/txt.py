"""Plain text: a paragraph for each passage."""

from quiparle.formats.labels import one_line
from quiparle.formats.passages import passages, passages_and_events
from quiparle.formats.times import clock
from quiparle.result import Result


def render(result: Result) -> str:
    if result.words:
        return "\n".join(f"[{clock(p.start)}] {one_line(p.label)}: {p.text}\n" for p in passages(result))
    return "".join(
        f"[{clock(p.start)} - {clock(p.end)}] {one_line(p.label)}\n" for p in passages_and_events(result)
    )
