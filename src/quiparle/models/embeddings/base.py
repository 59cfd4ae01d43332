"""What clustering and naming need of a voice model.

An *embedding* is the unit vector that a model gives for one crop of speech. A *voiceprint* is a row
`[mass, *summed embeddings]`: those of one person add up, and the mass grows with the speech behind them.
A *profile* is a voiceprint for each band, of mass 0 where the voice was not heard.
"""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import MappingProxyType

import numpy as np

from quiparle.audio.features import MEL_BINS, Spectrogram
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


class VoiceModel(ABC):
    """A new one implements the abstract methods, and takes its place in `loader.VOICE_MODELS`."""

    name: str

    dimension: int
    crop: int
    """Frames that the model hears at once."""

    batch: int
    crops_per_segment: int
    """Crops that are embedded for one segment."""

    segments_per_minute: int
    """How many the clustering can afford, for each minute of speech."""

    noise: int
    """The length of a crop in which the voice weighs as much as what happens to be said."""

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

    def normalised(self, directions: Floats, band: Band) -> Floats:
        """Vectors whose products say how alike voiceprints from different recordings are."""
        return unit(directions)

    @cached_property
    def fingerprint(self) -> str:
        """Voiceprints may be compared only if their models have the same fingerprint."""
        return f"{self.name}-{hashlib.sha256(self.path.read_bytes()).hexdigest()[:12]}"

    def filled(self, crops: Sequence[Floats]) -> Floats:
        """[crop, frame, bin]. Shorter speech is repeated to fill a crop."""
        return np.stack([np.resize(crop, (self.crop, MEL_BINS)) for crop in crops])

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
