"""Stretches of time, and times as a clock shows them."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from quiparle.result import Event, Kind, Result, Turn, Word

Span = tuple[float, float]
T = TypeVar("T")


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


def sweep(*layers: Iterable[tuple[float, float, T]]) -> Iterator[tuple[float, float, list[tuple[T, ...]]]]:
    """Cut time at every start and end. Each piece has, for each layer, the labels in it, oldest first.

    layer   a--------a
                 b--------b
    pieces  |a   |a,b|b   |
    """
    changes = [
        change
        for index, layer in enumerate(layers)
        for start, end, label in layer
        if end > start
        for change in ((start, 1, index, label), (end, -1, index, label))
    ]
    changes.sort(key=lambda change: change[0])
    active: list[dict[T, int]] = [{} for _ in layers]
    before = None
    for time, step, index, label in changes:
        if before is not None and time > before:
            yield before, time, [tuple(counts) for counts in active]
        before, counts = time, active[index]
        counts[label] = counts.get(label, 0) + step
        if not counts[label]:
            del counts[label]


def extent(result: Result) -> float:
    """The recording's duration, or the end of whatever goes on past it."""
    items: list[Turn | Event | Word] = [*result.turns, *result.events, *result.words]
    return max([result.recording.duration, *(item.end for item in items)])


def heard(result: Result, kind: Kind) -> list[Span]:
    """Where there is speech, or music. The turns stand in for speech in a result without such events."""
    spans = [(event.start, event.end) for event in result.events if event.kind == kind]
    if kind == "speech" and not spans:
        spans = [(turn.start, turn.end) for turn in result.turns]
    return union(spans)


def milliseconds(seconds: float) -> int:
    return round(seconds * 1000)


def clock(seconds: float) -> str:
    """`4:05`, or `1:04:05` from an hour on."""
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
