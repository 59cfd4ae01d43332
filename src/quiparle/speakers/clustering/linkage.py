"""The odds that two clusters of one recording are one person: a logistic model for each voice model.

What the voices say is multiplied by a certainty that grows from 0 to 1 with the speech behind both, so more
evidence makes a decision surer, either way. With little of it, the prior decides.
"""

import json
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np

from quiparle.core.arrays import Floats, Ints, groups, summed, unit
from quiparle.core.options import SpeakerCount
from quiparle.models import WEIGHTS
from quiparle.models.embeddings.base import VoiceModel
from quiparle.speakers.clustering.tracks import LocalSpeech
from quiparle.stats.agglomeration import by_part, merge_closest

TERMS = ("certainty", "embeddings", "cepstra", "one_track", "two_tracks", "prior", "size")
"""The columns of `Agglomeration.terms`, and the keys of a file of weights."""

_HALF_CERTAIN = 2.0  # crops
_USUAL_COHERENCE = 0.55
_REPLAYED = 0.93
_SEGMENTS_AT_ONCE = 300  # one agglomeration of them all would be quadratic


def read_linkage(model: VoiceModel) -> Floats:
    """The bundled weights, which also serve a user's own model of that kind."""
    stored = json.loads((WEIGHTS / f"linkage-{model.name}.json").read_bytes())
    return np.array([stored[term] for term in TERMS])


@dataclass(frozen=True)
class Evidence:
    """A row for each cluster. The rows of two clusters add up."""

    prints: Floats
    squares: Floats
    """Over its segments' voiceprints, the summed squares of their masses, and of their lengths."""
    cepstra: Floats
    """Its frames, and their summed cepstra."""
    pairs: Ints
    shared: Floats
    """For the `pairs` of clusters that meet in a window: their frames in one track, and in two."""
    coherence: float
    """The usual similarity between segments of one voice in this recording. A bad room lowers it."""

    @classmethod
    def of(cls, prints: Floats, sums: Floats, local: LocalSpeech, owners: Ints) -> Self:
        """For segments, given their voiceprints, and each block's cepstral sums and segment.

        window   |          |          |
        track 0  |AAAABBBB  |AAAA      |   A and B in one track: the segmentation heard one person
        track 1  |          |     CCCC |   A and C in two tracks of a window: it heard two
        """
        pairs, shared = [], []
        for blocks in groups(local.tracks // 3).values():
            present, rows = np.unique(owners[blocks], return_inverse=True)
            frames = (
                np.bincount(3 * rows + local.tracks[blocks] % 3, local.lengths[blocks], 3 * len(present))
                .reshape(-1, 3)
                .tolist()
            )
            for (one, ours), (other, theirs) in combinations(zip(present.tolist(), frames, strict=True), 2):
                together = sum(map(min, ours, theirs))
                pairs.append((one, other))
                shared.append((together, min(sum(ours), sum(theirs)) - together))
        met, times = np.array(pairs, int).reshape(-1, 2), np.array(shared).reshape(-1, 2)
        first, second = prints[met[times[:, 0] > 0].T].astype(np.float64)
        coherence = ((first[:, 1:] * second[:, 1:]).sum() + _USUAL_COHERENCE) / (
            first[:, 0] @ second[:, 0] + 1
        )
        squares = np.column_stack([prints[:, 0] ** 2, (prints[:, 1:] ** 2).sum(axis=1)])
        return cls(prints, squares, summed(sums, owners), met, times, max(coherence, 0.1))

    def grouped(self, labels: Ints) -> Self:
        """The evidence of the clusters that these rows make up. A negative label leaves its row out."""
        kept, pairs = labels >= 0, labels[self.pairs]
        prints, squares, cepstra = (
            summed(rows[kept], labels[kept]) for rows in (self.prints, self.squares, self.cepstra)
        )
        met = (pairs >= 0).all(axis=1)
        return replace(
            self, prints=prints, squares=squares, cepstra=cepstra, pairs=pairs[met], shared=self.shared[met]
        )


class Agglomeration:
    """Clusters that are being merged, each under the number of one of its rows of evidence."""

    def __init__(self, evidence: Evidence) -> None:
        self._prints, self._squares = evidence.prints.copy(), evidence.squares.copy()
        self._cepstra, self._usual = evidence.cepstra.copy(), evidence.coherence
        self._shared = np.zeros((len(self._prints), len(self._prints), 2), np.float32)
        for pairs in evidence.pairs, evidence.pairs[:, ::-1]:
            np.add.at(self._shared, tuple(pairs.T), evidence.shared)

    @property
    def frames(self) -> Floats:
        return self._cepstra[:, 0]

    def merge(self, kept: int, gone: int) -> None:
        for rows in self._prints, self._squares, self._cepstra, self._shared, self._shared.swapaxes(0, 1):
            rows[kept] += rows[gone]

    def _coherence(self, prints: Floats, squares: Floats) -> Floats:
        """The mean similarity between a cluster's segments, counting two pairs of the usual.

        It is never less than the usual, or a mixture of people would come to resemble everybody.
        """
        products = np.einsum("...d,...d->...", prints[..., 1:], prints[..., 1:]) - squares[..., 1]
        return np.maximum(
            (products + 2 * self._usual) / (prints[..., 0] ** 2 - squares[..., 0] + 2), self._usual
        )

    def terms(self, one: int, others: Ints) -> Floats:
        """[other, term]."""
        ours, theirs = self._prints[one], self._prints[others]
        certainty = 1 / (1 + _HALF_CERTAIN * (1 / ours[0] + 1 / theirs[:, 0]))
        # The cosine that the two would have with unlimited speech, and so without the noise of short crops.
        within = self._coherence(ours, self._squares[one]) * self._coherence(theirs, self._squares[others])
        cosine = theirs[:, 1:] @ ours[1:] / (theirs[:, 0] * ours[0] * np.sqrt(within))
        own, frames = self.frames[one], self.frames[others]
        gaps = ((self._cepstra[others, 1:] / frames[:, None] - self._cepstra[one, 1:] / own) ** 2).sum(axis=1)
        columns = (
            certainty,
            certainty * -np.log(np.maximum(1.08 - cosine, 0.05)),
            certainty * -np.log(gaps / (1 + 100 / own + 100 / frames) + 0.02),
            *np.minimum(self._shared[one, others].T / (np.minimum(own, frames) + 50), 1),
            np.ones(len(others)),
            np.log(np.maximum(own, frames) / 500),  # whoever has said much is likelier to have said this too
        )
        return np.column_stack(columns)


def _merged(evidence: Evidence, weights: Floats, count: SpeakerCount) -> Ints:
    clusters = Agglomeration(evidence)

    def distance(one: int, others: Ints) -> Floats:
        return -clusters.terms(one, others) @ weights

    return merge_closest(len(evidence.prints), distance, clusters.merge, 0, count.fewest, count.most)


def _in_parts(evidence: Evidence, weights: Floats, count: SpeakerCount) -> Ints:
    """A long recording is clustered in parts, and then their clusters are."""
    rows = np.arange(len(evidence.prints))
    if not (parts := rows * -(-len(rows) // _SEGMENTS_AT_ONCE) // len(rows)).any():
        return _merged(evidence, weights, count)

    def within(some: Ints) -> Ints:
        labels = np.where(parts == parts[some[0]], rows - some[0], -1)
        return _merged(evidence.grouped(labels), weights, SpeakerCount(count.fewest))

    local = by_part(parts, within)
    return _merged(evidence.grouped(local), weights, count)[local]


def _first_hearings(prints: Floats) -> Ints:
    """For each segment, the first that is the very same sound: usually itself."""
    directions = unit(prints[:, 1:])
    parts = np.array_split(directions, 1 + len(prints) // _SEGMENTS_AT_ONCE)
    firsts = np.concatenate([(part @ directions.T > _REPLAYED).argmax(axis=1) for part in parts])
    firsts = np.where(directions.any(axis=1), firsts, np.arange(len(firsts)))
    while (firsts != firsts[firsts]).any():
        firsts = firsts[firsts]
    return firsts


def people_of(evidence: Evidence, weights: Floats, count: SpeakerCount) -> Ints:
    """A person for each segment. A sound that is played again, such as an advert, is no new evidence."""
    originals, places = np.unique(firsts := _first_hearings(evidence.prints), return_inverse=True)
    if len(originals) < count.fewest:
        return _in_parts(evidence, weights, count)
    fresh = evidence.grouped(np.where(firsts == np.arange(len(firsts)), places, -1))
    return _in_parts(fresh, weights, count)[places]
