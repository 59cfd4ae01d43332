"""Stretches of time in frames of 10 ms: as a flag per frame, as frame numbers, or as spans [start, end)."""

import numpy as np

from quiparle.core.arrays import Flags, Ints
from quiparle.core.timeline import bridged


def runs(flags: Flags) -> Ints:
    """[run, (start, end)] of the raised flags.

    ..###.#.  ->  [[2, 5], [6, 7]]
    """
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def joined(spans: Ints, gap: int) -> Ints:
    """The spans in order, with those that overlap or lie less than `gap` apart made one."""
    return np.array(bridged(spans.tolist(), gap), spans.dtype).reshape(-1, 2)


def flagged(spans: Ints, length: int) -> Flags:
    """The inverse of `runs`."""
    flags = np.zeros(length, bool)
    for start, end in spans.tolist():
        flags[max(start, 0) : end] = True
    return flags


def tidied(flags: Flags, gap: int = 0, shortest: int = 0) -> Flags:
    """Gaps under `gap` frames are filled, then runs under `shortest` are dropped.

    ##.##...#..  ->  #####......   (gap 2, shortest 2)
    """
    spans = joined(runs(flags), gap)
    return flagged(spans[spans[:, 1] - spans[:, 0] >= shortest], len(flags))


def frames_of(spans: Ints) -> Ints:
    """[[2, 5], [6, 7]]  ->  [2, 3, 4, 6]"""
    lengths = spans[:, 1] - spans[:, 0]
    return np.arange(lengths.sum()) + np.repeat(spans[:, 1] - lengths.cumsum(), lengths)


def spans_of(frames: Ints) -> Ints:
    """The inverse of `frames_of`, for increasing frames."""
    apart = np.diff(frames, prepend=-2, append=-2) != 1
    return np.column_stack([frames[apart[:-1]], frames[apart[1:]] + 1])


def duration_of(spans: Ints) -> int:
    return int(np.diff(spans).sum())


def cut(spans: Ints, longest: int) -> tuple[Ints, Ints]:
    """Each span in equal parts of at most `longest` frames, and the span that each part came from."""
    lengths = spans[:, 1] - spans[:, 0]
    counts = -(-lengths // longest)
    owners = np.repeat(np.arange(len(spans)), counts)
    ranks = np.arange(len(owners)) - (counts.cumsum() - counts)[owners]
    edges = (ranks[:, None] + np.arange(2)) * lengths[owners, None] // counts[owners, None]
    return spans[owners, :1] + edges, owners
