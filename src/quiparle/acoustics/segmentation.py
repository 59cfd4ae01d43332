"""Local segmentation: up to three speakers, overlaps included, within each 10 s window."""

from pathlib import Path

import numpy as np

from quiparle.arrays import Flags, Floats
from quiparle.audio import FRAME_RATE, SAMPLE_RATE
from quiparle.audio.features import HOP
from quiparle.networks.network import Network

NAME = "pyannote-segmentation-3.0"
WINDOW = 10 * FRAME_RATE
BATCH = 8

# The network scores sets of speakers: nobody, each one alone, each pair.
_SETS = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], np.float32)
# Its 589 outputs lie 270 samples apart, the first centred on sample 495.
_NEAREST_OUTPUT = np.clip(np.rint(((np.arange(WINDOW) + 0.5) * HOP - 495) / 270), 0, 588).astype(int)


class Segmenter:
    def __init__(self, path: Path, threads: int) -> None:
        self._network = Network(path, (BATCH, 1, 10 * SAMPLE_RATE), threads)

    def activity(self, samples: Floats) -> Flags:
        """[frame, local speaker]. A column is one person within a window, and anyone in the next."""
        size = WINDOW * HOP
        # A last, short window is filled by repetition: silence would upset the network's normalisation.
        windows = np.stack(
            [np.resize(samples[first : first + size], size) for first in range(0, len(samples), size)]
        )
        windows /= windows.std(axis=1, keepdims=True) + 1e-9
        probabilities = np.exp(self._network(windows[:, None])) @ _SETS
        return (probabilities > 0.5)[:, _NEAREST_OUTPUT].reshape(-1, 3)[: len(samples) // HOP]
