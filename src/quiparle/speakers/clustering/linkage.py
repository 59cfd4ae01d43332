"""Which segments, and then which clusters, of one recording are the same person."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields

import numpy as np

from quiparle.core.arrays import Floats, Ints, groups, renumbered, summed, unit
from quiparle.models.embeddings.base import Linkage, similarity
from quiparle.speakers.clustering.resegmentation import FAMILY
from quiparle.stats.agglomeration import adding, agglomerate, average_linkage, by_part, merge_closest
from quiparle.stats.ivectors import cross_likelihood_ratios

_SEGMENTS_AT_ONCE = 600  # one agglomeration of them all would be quadratic


def alike(prints: Floats, least: float) -> Ints:
    """Clusters of single segments by average linkage, down to that similarity."""
    return agglomerate(prints, lambda one, others: -similarity(one, others), -least)


def _centres_apart(one: Floats, others: Floats) -> Floats:
    return ((others[:, 1:] / others[:, :1] - one[1:] / one[0]) ** 2).sum(axis=1)


def _ward(one: Floats, others: Floats) -> Floats:
    return _centres_apart(one, others) / (1 / one[0] + 1 / others[:, 0])


def fewer_people(prints: Floats, count: int) -> Ints:
    """`count` clusters by Ward's criterion, under which a stray sound does not use up a speaker."""
    return agglomerate(prints, _ward, np.inf, fewest=count)


def more_people(prints: Floats, people: Ints, count: int) -> Ints:
    """`count` clusters of segments, none of which mixes two of the `people` that they were given to.

    Mass does not count: a brief, odd voice is a likelier extra speaker than half of a main one.
    """
    parts = renumbered(people * len(people) + np.arange(len(people)) // _SEGMENTS_AT_ONCE)
    spare = count - people.max()
    labels = by_part(parts, lambda some: agglomerate(prints[some], _centres_apart, np.inf, fewest=spare))
    rows, owners = summed(prints, labels), people[np.unique(labels, return_index=True)[1]]

    def within_a_person(one: int, others: Ints) -> Floats:
        return np.where(owners[others] == owners[one], _centres_apart(rows[one], rows[others]), np.inf)

    return merge_closest(len(rows), within_a_person, adding(rows), np.inf, fewest=count)[labels]


_UNRELATED = 0.1  # clusters less similar than this are not worth weighing
_USUAL_COHERENCE = 0.55
_USUAL_FRAMES, _PLENTY_OF_FRAMES = 500, 3000
_RELEVANCE = 8
_REPLAYED = 0.87


@dataclass
class Evidence:
    """A row for each cluster. The rows of two clusters add up."""

    prints: Floats
    squares: Floats
    """Over its segments' voiceprints, the summed squares of their masses, and of their lengths."""

    spectra: Floats
    """The summed moments of its cepstra."""

    baum_welch: Floats
    shared: Floats
    """For each other cluster, the frames for which both lie in one track, less those in two of a window."""

    def merge(self, kept: int, gone: int) -> None:
        for field in fields(self):
            getattr(self, field.name)[kept] += getattr(self, field.name)[gone]
        self.shared[:, kept] += self.shared[:, gone]
        self.prints[gone] = 0

    def coherence(self, clusters: Ints | int) -> Floats:
        """The mean similarity between a cluster's segments, counting one pair of the usual."""
        prints, squares = self.prints[clusters], self.squares[clusters]
        products = (prints[..., 1:] ** 2).sum(axis=-1) - squares[..., 1]
        return (products + _USUAL_COHERENCE) / (prints[..., 0] ** 2 - squares[..., 0] + 1)

    def spectral_distance(self, one: int, others: Ints) -> Floats:
        """Squared, between the means, under the covariance that both have around them."""
        (mean, spread), (means, spreads) = map(FAMILY.estimate, (self.spectra[one], self.spectra[others]))
        frames, counts, gaps = self.spectra[one, 0], self.spectra[others, :1], means - mean
        within = FAMILY.matrix((frames * spread + counts * spreads) / (frames + counts))
        return (gaps * np.linalg.solve(within, gaps[..., None])[..., 0]).sum(axis=1)

    def scores(self, one: int, others: Ints, weights: Linkage, least: float = _UNRELATED) -> Floats:
        similarities = similarity(self.prints[one], self.prints[others])
        close = others[similarities > least]
        shorter = np.minimum(self.spectra[one, 0], self.spectra[close, 0])
        terms = weights.bias + weights.coherence * (self.coherence(one) + self.coherence(close))
        terms += weights.duration * np.log(np.minimum(shorter, _PLENTY_OF_FRAMES) / _USUAL_FRAMES)
        terms += weights.shared_tracks * (self.shared[one, close] / (shorter + 100)).clip(0, 1)
        if weights.spectrum:
            terms += weights.spectrum * np.log(self.spectral_distance(one, close) + 1e-6)
        if weights.cross_ratio:
            ratios = cross_likelihood_ratios(self.baum_welch[one], self.baum_welch[close], _RELEVANCE)
            terms += weights.cross_ratio * ratios
        scores = np.full(len(others), weights.unrelated, float)
        scores[similarities > least] = similarities[similarities > least] + terms
        return scores


def evidence_from(
    segments: Sequence[Floats], spectra: Floats, baum_welch: Floats, shared: Floats
) -> Evidence:
    """`segments` has the voiceprints of each cluster's segments.

    A sound that is played again, such as an advert, is no new evidence, and counts once.
    """
    fresh = []
    for some in segments:
        directions = unit(some[:, 1:])
        fresh.append(some[~np.tril(directions @ directions.T > _REPLAYED, -1).any(axis=1)])
    prints = np.stack([some.sum(axis=0) for some in fresh])
    shares = prints[:, :1] / np.array([some[:, :1].sum(axis=0) for some in segments])
    squares = np.array([[(some[:, 0] ** 2).sum(), (some[:, 1:] ** 2).sum()] for some in fresh])
    return Evidence(
        prints,
        squares,
        spectra * shares,
        baum_welch * shares[..., None],
        shared * np.minimum(shares, shares.T),
    )


def shared_frames(tracks: Ints, lengths: Ints, labels: Ints) -> Floats:
    """`Evidence.shared`, from the track, length and cluster of each block.

    window   |          |          |
    track 0  |AAAABBBB  |AAAA      |   A and B in one track: evidence that they are one person
    track 1  |          |     CCCC |   A and C in two tracks of a window: evidence that they are not
    """
    shared = np.zeros((labels.max() + 1,) * 2)
    for blocks in groups(tracks // 3).values():
        present, rows = np.unique(labels[blocks], return_inverse=True)
        frames = np.bincount(3 * rows + tracks[blocks] % 3, lengths[blocks], 3 * len(present)).reshape(-1, 3)
        together = np.minimum(frames[:, None], frames).sum(axis=2)
        apart = np.minimum.outer(frames.sum(axis=1), frames.sum(axis=1)) - together
        shared[np.ix_(present, present)] += together - apart
    return shared


def _merged(evidence: Evidence, weights: Linkage) -> tuple[Ints, list[Floats]]:
    """A person for each cluster of one part, and each person's row of the evidence."""
    people = merge_closest(
        len(evidence.prints), lambda one, others: -evidence.scores(one, others, weights), evidence.merge, 0
    )
    left = np.flatnonzero(evidence.prints[:, 0])
    left = left[np.argsort(people[left])]
    return people, [
        evidence.prints[left],
        evidence.squares[left],
        evidence.spectra[left],
        evidence.baum_welch[left],
    ]


def same_people(parts: Ints, evidence_of: Callable[[Ints], Evidence], weights: Linkage) -> Ints:
    """A person for each cluster, given the part of the recording that it lies in."""
    found: list[list[Floats]] = []

    def within(clusters: Ints) -> Ints:
        people, rows = _merged(evidence_of(clusters), weights)
        found.append(rows)
        return people

    people = by_part(parts, within)
    if len(found) == 1:
        return people
    prints, squares, spectra, baum_welch = map(np.concatenate, zip(*found, strict=True))
    found.clear()
    whole = Evidence(prints, squares, spectra, baum_welch, np.broadcast_to(0.0, (len(prints),) * 2))
    return average_linkage(
        lambda one, others: -whole.scores(one, others, weights, weights.linkable), spectra[:, 0]
    )[people]
