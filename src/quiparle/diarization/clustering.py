"""Grouping voiceprints into people."""

import numpy as np

from quiparle.arrays import Floats, Ints
from quiparle.stats.agglomeration import adding, agglomerate, by_part, merge_closest, renumbered, summed
from quiparle.voiceprints.model import similarity

_LOOKS_AT_ONCE = 600  # one agglomeration of them all would be quadratic


def alike(prints: Floats, least: float) -> Ints:
    """Clusters of single looks by average linkage, down to that similarity."""
    return agglomerate(prints, lambda one, others: -similarity(one, others), -least)


def _centres_apart(one: Floats, others: Floats) -> Floats:
    return ((others[:, 1:] / others[:, :1] - one[1:] / one[0]) ** 2).sum(axis=1)


def _ward(one: Floats, others: Floats) -> Floats:
    return _centres_apart(one, others) / (1 / one[0] + 1 / others[:, 0])


def fewer_people(prints: Floats, count: int) -> Ints:
    """`count` clusters by Ward's criterion, under which a stray sound does not use up a speaker."""
    return agglomerate(prints, _ward, np.inf, fewest=count)


def more_people(prints: Floats, people: Ints, count: int) -> Ints:
    """`count` clusters of looks, none of which mixes two of the `people` that they were given to.

    Mass does not count: a brief, odd voice is a likelier extra speaker than half of a main one.
    """
    parts = renumbered(people * len(people) + np.arange(len(people)) // _LOOKS_AT_ONCE)
    spare = count - people.max()
    labels = by_part(parts, lambda some: agglomerate(prints[some], _centres_apart, np.inf, fewest=spare))
    rows, owners = summed(prints, labels), people[np.unique(labels, return_index=True)[1]]

    def within_a_person(one: int, others: Ints) -> Floats:
        return np.where(owners[others] == owners[one], _centres_apart(rows[one], rows[others]), np.inf)

    return merge_closest(len(rows), within_a_person, adding(rows), np.inf, fewest=count)[labels]
