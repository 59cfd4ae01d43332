"""Stretches of time in seconds, and times as a clock shows them. Light to import."""

import math
from collections.abc import Iterable, Iterator
from typing import TypeVar

Span = tuple[float, float]
T = TypeVar("T")
Time = TypeVar("Time", int, float)


def bridged(spans: Iterable[tuple[Time, Time]], gap: float) -> list[tuple[Time, Time]]:
    """The one interval union: the spans in order, with those less than `gap` apart made one.

    spans   ----  --      ---
              -----
    result  --------      ---
    """
    merged: list[tuple[Time, Time]] = []
    for start, end in sorted(spans):
        if merged and start - merged[-1][1] < gap:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def union(spans: Iterable[Span]) -> list[Span]:
    """The same time as sorted spans that neither touch nor overlap."""
    return bridged((span for span in spans if span[0] < span[1]), math.ulp(0))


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


def milliseconds(seconds: float) -> int:
    return round(seconds * 1000)


def clock(seconds: float) -> str:
    """`4:05`, or `1:04:05` from an hour on."""
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
