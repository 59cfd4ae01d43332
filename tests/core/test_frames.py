"""Seeded properties of timelines, each against sets of frames."""

import numpy as np
import pytest

from quiparle.core.arrays import smoothed
from quiparle.core.frames import cut, flagged, frames_of, joined, runs, spans_of, tidied

pytestmark = pytest.mark.parametrize("seed", range(25))


def some_flags(seed):
    random = np.random.default_rng(seed)
    count = random.integers(30)
    return np.repeat(random.random(count) < random.random(), random.integers(1, 6, count))


def test_flags_spans_and_frames_say_the_same(seed):
    flags = some_flags(seed)
    spans = runs(flags)
    assert np.array_equal(flagged(spans, len(flags)), flags)
    assert np.array_equal(frames_of(spans), np.flatnonzero(flags))
    assert np.array_equal(spans_of(np.flatnonzero(flags)), spans)


def test_joining_any_spans_gives_their_union_in_order(seed):
    random = np.random.default_rng(seed)
    starts = random.integers(0, 100, random.integers(12))
    spans = np.column_stack([starts, starts + random.integers(1, 20, len(starts))])
    assert np.array_equal(joined(spans, 1), runs(flagged(spans, 120)))


def test_tidying_leaves_no_short_gap_or_run_and_keeps_the_long_runs(seed):
    flags = some_flags(seed)
    tidy = tidied(flags, gap=3, shortest=4)
    spans = runs(tidy)
    assert (np.diff(spans) >= 4).all()
    assert (spans[1:, 0] - spans[:-1, 1] >= 3).all()
    assert all(tidy[start:end].all() for start, end in runs(flags) if end - start >= 4)


def test_cutting_loses_no_frame(seed):
    spans = runs(some_flags(seed))
    parts, owners = cut(spans, 3)
    assert np.array_equal(frames_of(parts), frames_of(spans))
    assert set(np.diff(parts).ravel()) <= {1, 2, 3}
    assert (parts[:, 0] >= spans[owners, 0]).all()
    assert (parts[:, 1] <= spans[owners, 1]).all()


def test_smoothing_is_the_mean_of_the_neighbours(seed):
    values = np.random.default_rng(seed).random(1 + seed)
    expected = [values[max(0, index - 2) : index + 3].mean() for index in range(len(values))]
    assert smoothed(values, 5) == pytest.approx(expected, abs=1e-6)
