"""The `compact` voice model: a small network from `quiparle train voices`. It ships with the package."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from quiparle.audio.features import MEL_BINS, Spectrogram
from quiparle.core.arrays import Floats, Ints, unit
from quiparle.core.result import Band
from quiparle.models import WEIGHTS
from quiparle.models.embeddings.base import VoiceModel
from quiparle.models.runtime import onnx_network

PRODUCER = "quiparle compact"
_GENDER_CROPS = 6


class Compact(VoiceModel):
    name = "compact"
    dimension = 128
    crop = 200
    batch = 8
    crops_per_segment = 3
    segments_per_minute = 24
    noise = 150

    def __init__(self, path: Path, threads: int) -> None:
        super().__init__(path, threads)
        self._network = onnx_network(path, (self.batch, self.crop, MEL_BINS), threads)

    @classmethod
    def standard_file(cls) -> Path:
        return WEIGHTS / "compact.onnx"

    @classmethod
    def reads(cls, head: bytes) -> bool:
        return PRODUCER.encode() in head

    def embed(self, crops: Sequence[Floats], band: Band) -> Floats:
        return unit(self._network.in_batches([self.batch], self.filled(crops))[0])

    def female_odds(self, spectrogram: Spectrogram, voices: Sequence[Ints]) -> Floats:
        """For the frames of each voice, the log odds that it is a woman's, from crops spread over them."""
        crops = [self._crops(frames, _GENDER_CROPS) for frames in voices]
        filled = self.filled([spectrogram[crop] for some in crops for crop in some])
        odds, counts = self._network.in_batches([self.batch], filled)[1], list(map(len, crops))
        return np.bincount(np.repeat(np.arange(len(crops)), counts), odds) / counts
