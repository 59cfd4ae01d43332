"""The events model: how likely speech, music, a woman's voice and a telephone are, every 0.1 s."""

from pathlib import Path

import numpy as np

from quiparle.arrays import Floats
from quiparle.audio.features import BANDS
from quiparle.audio.spectrogram import Spectrogram
from quiparle.networks.network import Network
from quiparle.parallel import parallel_map

STEP = 10
"""Frames in one step of the model's output."""

CLASSES = ("speech", "music", "female", "narrow")
BUNDLED = Path(__file__).parents[1] / "weights" / "events.onnx"

_STRETCH = 4000
_CONTEXT = 300


class EventsModel:
    def __init__(self, path: Path, threads: int) -> None:
        self._network = Network(path, (1, _STRETCH + 2 * _CONTEXT, BANDS), threads)
        self._threads = threads

    def logits(self, spectrogram: Spectrogram) -> Floats:
        """Log odds [step, class]."""
        length = len(spectrogram)

        def stretch(start: int) -> Floats:
            # Past either end the recording is mirrored, so that its edges sound like its middle.
            frames = np.arange(start - _CONTEXT, start + _STRETCH + _CONTEXT) % (2 * length)
            energies = spectrogram[np.minimum(frames, 2 * length - 1 - frames)]
            return self._network(energies[None])[0, _CONTEXT // STEP : -_CONTEXT // STEP]

        parts = parallel_map(stretch, range(0, length, _STRETCH), self._threads)
        return np.concatenate([np.empty((0, len(CLASSES)), np.float32), *parts])[: -(-length // STEP)]
