"""What the clustering and the tracking need of a voice model.

A voiceprint is a row `[mass, *direction]`. Voiceprints of one person add up, and the mass grows with
the speech that they rest on.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from quiparle.arrays import Floats, Ints
from quiparle.audio.spectrogram import Spectrogram
from quiparle.parallel import parallel_map
from quiparle.result import Band
from quiparle.stats.agglomeration import summed
from quiparle.stats.vectors import unit


@dataclass(frozen=True)
class Speech:
    """Frames of one voice, in one band."""

    frames: Ints
    band: Band


def similarity(one: Floats, others: Floats) -> Floats:
    """The mean cosine between the crops of one voiceprint and those of each other one.

    Unlike the cosine of the sums, it does not grow with the amount of speech.
    """
    return others[..., 1:] @ one[1:] / (others[..., 0] * one[0])


@dataclass(frozen=True)
class Linkage:
    """Two clusters are one person if their similarity plus these terms, weighted, is over 0."""

    bias: float
    coherence: float
    """The similarity within each cluster, summed. A bad room lowers it, and that between them with it."""

    duration: float
    """The log of the shorter one's duration: what little speech says is less to be trusted."""

    unrelated: float
    """The score of clusters that are too unlike to be worth these terms."""

    linkable: float
    """The least similarity that is worth them between parts of a long recording, where pairs are many."""

    spectrum: float = 0.0
    """The log of the squared Mahalanobis distance between their mean cepstra."""

    shared_tracks: float = 0.0
    """The share of the shorter one that the segmentation heard as the other's voice, not as another."""

    cross_ratio: float = 0.0
    """The cross-likelihood ratio of their adapted mixtures."""


class VoiceModel(ABC):
    name: str
    fingerprint: str
    """Voiceprints may be compared only if their models have the same fingerprint."""

    dimension: int
    crop: int
    """Frames that the model hears at once."""

    batch: int
    glance: int
    """Crops that one look at a stretch of speech may cost."""

    reach: int
    """Windows of the segmentation that one look may stand for, while one speaker holds the floor."""

    noise: int
    """The length of a crop in which the voice weighs as much as what happens to be said."""

    surely_same: float
    """The similarity above which two glances at one recording are of one person."""

    linkage: Linkage

    def __init__(self, threads: int) -> None:
        self.threads = threads

    @abstractmethod
    def encode(self, crops: Sequence[Floats], band: Band) -> Floats:
        """A unit vector for each crop of log energies."""

    def shifts(self, spectrogram: Spectrogram, speech: Speech) -> Floats:
        """How the speech shifts the model's world mixtures (`stats.subspace.shifts`), if it has any."""
        return np.zeros((0, 1), np.float32)

    def placed(self, directions: Floats, band: Band) -> Floats:
        """Vectors whose products say how alike voiceprints from different recordings are."""
        return unit(directions)

    def _crops(self, frames: Ints, most: int) -> list[Ints]:
        count = max(1, round(len(frames) / self.crop))
        parts = np.array_split(frames, min(count, most))
        return [part[max(0, len(part) - self.crop) // 2 :][: self.crop] for part in parts]

    def voiceprints(self, spectrogram: Spectrogram, stretches: Sequence[Speech], looks: int = 1) -> Floats:
        """One voiceprint for each stretch, from crops spread evenly over it."""
        jobs: dict[Band, list[tuple[int, Ints]]] = {"wide": [], "narrow": []}
        for owner, speech in enumerate(stretches):
            jobs[speech.band] += [(owner, crop) for crop in self._crops(speech.frames, looks * self.glance)]
        batches = [
            (band, crops[first : first + self.batch])
            for band, crops in jobs.items()
            for first in range(0, len(crops), self.batch)
        ]
        if not batches:
            return np.empty((0, 1 + self.dimension), np.float32)
        vectors = parallel_map(
            lambda batch: self.encode([spectrogram[crop] for _, crop in batch[1]], batch[0]),
            batches,
            self.threads,
        )
        owners, lengths = np.array([(owner, len(crop)) for _, crops in batches for owner, crop in crops]).T
        # A short crop says less, and its cosine with the true voice is lower by a known factor.
        weights = lengths / self.crop
        fidelity = np.sqrt(weights * (self.crop + self.noise) / (lengths + self.noise))
        rows = np.column_stack([fidelity, np.concatenate(vectors)]) * weights[:, None]
        return summed(rows.astype(np.float32), owners)
