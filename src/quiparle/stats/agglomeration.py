"""The one agglomeration, over any statistics that merge by addition."""

from collections.abc import Callable

import numpy as np

from quiparle.core.arrays import Floats, Ints, groups, renumbered

Distance = Callable[[Floats, Floats], Floats]
"""From one cluster's statistics to each of several others'."""


def merge_closest(
    count: int,
    distance: Callable[[int, Ints], Floats],
    merge: Callable[[int, int], None],
    limit: float,
    fewest: int = 1,
    most: int | None = None,
) -> Ints:
    """Labels 0, 1, ... after merging the closest pair, again and again, until none is closer than `limit`.

    Clusters go by number, and `merge` adds its second to its first. Merging stops early at `fewest`
    clusters, and goes on past the limit down to `most`.
    """
    rows = np.arange(count)
    labels, alive = rows.copy(), np.ones(count, bool)
    table = np.full((count, count), np.inf, np.float32)
    for row in range(1, count):
        table[row, :row] = table[:row, row] = distance(row, rows[:row])
    nearest = table.argmin(axis=1) if count else labels
    for remaining in range(count, max(fewest, 1), -1):
        gaps = table[rows, nearest]
        kept = int(gaps.argmin())
        if gaps[kept] >= limit and (most is None or remaining <= most):
            break
        gone = int(nearest[kept])
        merge(kept, gone)
        labels[labels == gone] = kept
        alive[gone] = False
        table[gone] = table[:, gone] = np.inf
        others = rows[alive & (rows != kept)]
        table[kept, others] = table[others, kept] = distance(kept, others)
        stale = alive & ((nearest == kept) | (nearest == gone))
        nearest[table[kept] < gaps] = kept
        nearest[stale] = table[stale].argmin(axis=1)
    return renumbered(labels)


def adding(rows: Floats) -> Callable[[int, int], None]:
    """A `merge` for clusters that are those rows."""

    def merge(kept: int, gone: int) -> None:
        rows[kept] += rows[gone]

    return merge


def agglomerate(
    statistics: Floats, distance: Distance, limit: float, fewest: int = 1, most: int | None = None
) -> Ints:
    """`merge_closest` for clusters that are each one row of statistics."""
    rows = statistics.copy()
    return merge_closest(
        len(rows), lambda one, others: distance(rows[one], rows[others]), adding(rows), limit, fewest, most
    )


def average_linkage(
    distance: Callable[[int, Ints], Floats], weights: Floats, fewest: int = 1, most: int | None = None
) -> Ints:
    """`merge_closest` while the weighted mean distance between two clusters' members is negative."""
    weights, rows = weights.astype(np.float32), np.arange(len(weights))
    sums = np.zeros((len(rows), len(rows)), np.float32)
    for row in rows[1:].tolist():
        sums[row, :row] = sums[:row, row] = distance(row, rows[:row]) * weights[row] * weights[:row]

    def merge(kept: int, gone: int) -> None:
        sums[:, kept] = sums[kept] = sums[kept] + sums[gone]
        weights[kept] += weights[gone]

    return merge_closest(
        len(rows),
        lambda one, others: sums[one, others] / weights[one] / weights[others],
        merge,
        0,
        fewest,
        most,
    )


def by_part(parts: Ints, cluster: Callable[[Ints], Ints]) -> Ints:
    """Labels from clustering the members of each part on their own. No label spans two parts."""
    labels, taken = np.empty(len(parts), np.int64), 0
    for members in groups(parts).values():
        labels[members] = taken + cluster(members)
        taken = labels[members].max() + 1
    return labels
