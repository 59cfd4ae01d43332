"""What clustering and naming need of a voice model.

An *embedding* is the unit vector that a model gives for one crop of speech. A *voiceprint* is a row
`[mass, *summed embeddings]`: those of one person add up, and the mass grows with the speech behind them.
A *profile* is a voiceprint for each band, of mass 0 where the voice was not heard.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType

import numpy as np

from quiparle.audio.features import Spectrogram
from quiparle.core.arrays import Floats, Ints, summed, unit
from quiparle.core.result import BANDS, Band
from quiparle.core.threads import parallel_map
from quiparle.models.embeddings.ubm import Ubm
from quiparle.models.hub import ModelFile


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
    """A new one implements the abstract methods, and takes its place in `loader.VOICE_MODELS`."""

    name: str
    fingerprint: str
    """Voiceprints may be compared only if their models have the same fingerprint."""

    dimension: int
    crop: int
    """Frames that the model hears at once."""

    batch: int
    crops_per_segment: int
    """Crops that are embedded for one segment."""

    windows_per_segment: int
    """Windows of the segmentation that one segment may span, while one speaker holds the floor."""

    noise: int
    """The length of a crop in which the voice weighs as much as what happens to be said."""

    surely_same: float
    """The similarity above which two segments of one recording are of one person."""

    linkage: Linkage

    ubms: Mapping[Band, Mapping[str, Ubm]] = MappingProxyType({})
    """The UBM of each stream of features, if the model has any. AMIRAL's block scorers use them."""

    def __init__(self, path: Path, threads: int) -> None:
        self.path, self.threads = path, threads

    @classmethod
    @abstractmethod
    def standard_file(cls) -> Path | ModelFile:
        """What the model's name stands for: a file in the package, or on the hub."""

    @classmethod
    @abstractmethod
    def reads(cls, head: bytes) -> bool:
        """Whether a user's file that begins with these bytes is for this class to load."""

    @abstractmethod
    def embed(self, crops: Sequence[Floats], band: Band) -> Floats:
        """A unit vector for each crop of log energies."""

    def baum_welch(self, spectrogram: Spectrogram, speech: Speech) -> Floats:
        """The statistics of the speech under the model's UBMs, for `Linkage.cross_ratio`."""
        return np.zeros((0, 1), np.float32)

    def normalised(self, directions: Floats, band: Band) -> Floats:
        """Vectors whose products say how alike voiceprints from different recordings are."""
        return unit(directions)

    def _crops(self, frames: Ints, most: int) -> list[Ints]:
        count = max(1, round(len(frames) / self.crop))
        parts = np.array_split(frames, min(count, most))
        return [part[max(0, len(part) - self.crop) // 2 :][: self.crop] for part in parts]

    def voiceprints(self, spectrogram: Spectrogram, stretches: Sequence[Speech], segments: int = 1) -> Floats:
        """One voiceprint for each stretch, from as many crops as that many segments get, spread evenly."""
        jobs: dict[Band, list[tuple[int, Ints]]] = {"wide": [], "narrow": []}
        for owner, speech in enumerate(stretches):
            jobs[speech.band] += [
                (owner, crop) for crop in self._crops(speech.frames, segments * self.crops_per_segment)
            ]
        batches = [
            (band, crops[first : first + self.batch])
            for band, crops in jobs.items()
            for first in range(0, len(crops), self.batch)
        ]
        if not batches:
            return np.empty((0, 1 + self.dimension), np.float32)
        vectors = parallel_map(
            lambda batch: self.embed([spectrogram[crop] for _, crop in batch[1]], batch[0]),
            batches,
            self.threads,
        )
        owners, lengths = np.array([(owner, len(crop)) for _, crops in batches for owner, crop in crops]).T
        # A short crop says less, and its cosine with the true voice is lower by a known factor.
        weights = lengths / self.crop
        fidelity = np.sqrt(weights * (self.crop + self.noise) / (lengths + self.noise))
        rows = np.column_stack([fidelity, np.concatenate(vectors)]) * weights[:, None]
        return summed(rows.astype(np.float32), owners)


def profiles_of(prints: Floats, bands: Sequence[Band]) -> Floats:
    """A profile for each voiceprint."""
    profiles = np.zeros((len(prints), len(BANDS), prints.shape[1]), np.float32)
    profiles[np.arange(len(prints)), [BANDS.index(band) for band in bands]] = prints
    return profiles
