"""Local segmentation: up to three speakers, overlaps included, within each 10 s window.

Windows overlap. Each one decides its middle alone, and its ends only say who carries on in the next:

    window 0   ..########..
    window 1           ..########..
"""

from pathlib import Path

import numpy as np

from quiparle.audio import FRAME_RATE, SAMPLE_RATE
from quiparle.audio.features import HOP
from quiparle.core.arrays import Flags, Floats
from quiparle.models.hub import ModelFile
from quiparle.models.runtime import onnx_network

NAME = "pyannote-segmentation-3.0"
FILE = ModelFile(
    "onnx-community/pyannote-segmentation-3.0",
    "733a93b6473d019a773298e08cefa686894b1854",
    "onnx/model.onnx",
    "057ee564753071c0b09b5b611648b50ac188d50846bff5f01e9f7bbf1591ea25",
)
WINDOW = 10 * FRAME_RATE
WINDOW_STEP = 8 * FRAME_RATE
CONTEXT = (WINDOW - WINDOW_STEP) // 2
BATCH = 8

# The network scores sets of speakers: nobody, each one alone, each pair.
_SETS = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], np.float32)
# Its 589 outputs lie 270 samples apart, the first centred on sample 495.
_NEAREST_OUTPUT = np.clip(np.rint(((np.arange(WINDOW) + 0.5) * HOP - 495) / 270), 0, 588).astype(int)


class Segmenter:
    def __init__(self, path: Path, threads: int) -> None:
        self._network = onnx_network(path, (BATCH, 1, 10 * SAMPLE_RATE), threads)

    def activity(self, samples: Floats) -> Flags:
        """[window, frame, local speaker] for samples that have their context at both ends."""
        size, firsts = WINDOW * HOP, range(0, len(samples) - 2 * CONTEXT * HOP, WINDOW_STEP * HOP)
        # A last, short window is filled by repetition: silence would upset the network's normalisation.
        windows = np.stack([np.resize(samples[first : first + size], size) for first in firsts])
        windows /= windows.std(axis=1, keepdims=True) + 1e-9
        probabilities = np.exp(self._network.in_batches([BATCH], windows[:, None])[0]) @ _SETS
        return (probabilities > 0.5)[:, _NEAREST_OUTPUT]
