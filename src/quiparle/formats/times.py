"""Stretches of time, and times as a clock shows them."""

from collections.abc import Iterable

from quiparle.result import Kind, Result

Span = tuple[float, float]


def union(spans: Iterable[Span]) -> list[Span]:
    """The same time as sorted spans that neither touch nor overlap."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        elif end > start:
            merged.append((start, end))
    return merged


def length(spans: Iterable[Span]) -> float:
    return sum(end - start for start, end in spans)


def heard(result: Result, kind: Kind) -> list[Span]:
    """Where there is speech, or music. The turns stand in for speech in a result without such events."""
    spans = [(event.start, event.end) for event in result.events if event.kind == kind]
    if kind == "speech" and not spans:
        spans = [(turn.start, turn.end) for turn in result.turns]
    return union(spans)


def clock(seconds: float) -> str:
    """`4:05`, or `1:04:05` from an hour on."""
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
