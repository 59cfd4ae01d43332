"""Which clusters of one recording are the same person. `Linkage` describes the terms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields

import numpy as np

from quiparle.arrays import Floats, Ints
from quiparle.diarization.refinement import FAMILY
from quiparle.stats.agglomeration import average_linkage, by_part, groups, merge_closest
from quiparle.stats.subspace import cross_likelihood_ratios
from quiparle.stats.vectors import unit
from quiparle.voiceprints.model import Linkage, similarity

_UNRELATED = 0.1  # clusters less similar than this are not worth a closer look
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

    shifts: Floats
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
            ratios = cross_likelihood_ratios(self.shifts[one], self.shifts[close], _RELEVANCE)
            terms += weights.cross_ratio * ratios
        scores = np.full(len(others), weights.unrelated, float)
        scores[similarities > least] = similarities[similarities > least] + terms
        return scores


def evidence_from(looks: Sequence[Floats], spectra: Floats, shifts: Floats, shared: Floats) -> Evidence:
    """`looks` has the voiceprints of each cluster's segments.

    A sound that is played again, such as an advert, is no new evidence, and counts once.
    """
    fresh = []
    for some in looks:
        directions = unit(some[:, 1:])
        fresh.append(some[~np.tril(directions @ directions.T > _REPLAYED, -1).any(axis=1)])
    prints = np.stack([some.sum(axis=0) for some in fresh])
    shares = prints[:, :1] / np.array([some[:, :1].sum(axis=0) for some in looks])
    squares = np.array([[(some[:, 0] ** 2).sum(), (some[:, 1:] ** 2).sum()] for some in fresh])
    return Evidence(
        prints, squares, spectra * shares, shifts * shares[..., None], shared * np.minimum(shares, shares.T)
    )


def shared_frames(tracks: Ints, lengths: Ints, labels: Ints) -> Floats:
    """`Evidence.shared`, from the track, length and cluster of each block."""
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
        evidence.shifts[left],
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
    prints, squares, spectra, shifts = map(np.concatenate, zip(*found, strict=True))
    found.clear()
    whole = Evidence(prints, squares, spectra, shifts, np.broadcast_to(0.0, (len(prints),) * 2))
    return average_linkage(
        lambda one, others: -whole.scores(one, others, weights, weights.linkable), spectra[:, 0]
    )[people]
