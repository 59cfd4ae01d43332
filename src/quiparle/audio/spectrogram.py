"""A whole recording's filter bank, in 30 MB an hour and independent of its loudness."""

import threading
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from quiparle.arrays import Floats, Ints
from quiparle.audio.features import BANDS, HOP, WINDOW, filter_bank

MARGIN = (WINDOW - HOP) // 2
"""Samples that a frame's window needs on each side of its own 10 ms."""

FLOOR = float(np.log(np.finfo(np.float32).eps))
"""Kaldi's floor, which the voice model was trained with."""

_LOUD = 2.0  # where the loud frames of every recording are put: about -20 dB of full scale
_STEP = 1 / 12  # 0.36 dB, far below the frame-to-frame scatter of a band


@dataclass(frozen=True)
class Spectrogram:
    """Each frame is its strongest band, and one byte per band for how far below that it lies."""

    peaks: Floats
    depths: NDArray[np.uint8]

    @classmethod
    def of(cls, samples: Floats, *, with_margins: bool = False) -> "Spectrogram":
        """Frame i stands for the i-th 10 ms of the samples, not counting their margins if they have any."""
        energies = filter_bank(samples if with_margins else np.pad(samples, MARGIN))
        peaks = energies.max(axis=1)
        return cls(peaks, np.minimum((peaks[:, None] - energies) / _STEP + 0.5, 255).astype(np.uint8))

    def __len__(self) -> int:
        return len(self.peaks)

    @cached_property
    def _gain(self) -> np.float32:
        # Frames 45 dB under the loudest are left out, or a long silence would set the level.
        audible = self.peaks[self.peaks >= np.quantile(self.peaks, 0.999) - 10]
        return np.float32(min(_LOUD - float(np.quantile(audible, 0.95)), -1.5 * FLOOR))

    def __getitem__(self, frames: slice | Ints) -> Floats:
        """Log energies [..., band] of those frames."""
        energies = self.depths[frames] * np.float32(-_STEP)
        energies += (self.peaks[frames] + self._gain)[..., None]
        return np.maximum(energies, FLOOR, out=energies)


class SpectrogramBuilder:
    """Takes numbered parts from any thread. It grows in place: joining them would double the memory."""

    def __init__(self) -> None:
        self._peaks, self._depths = bytearray(), bytearray()
        self._early: dict[int, Spectrogram] = {}
        self._next, self._lock = 0, threading.Lock()

    def add(self, number: int, part: Spectrogram) -> None:
        with self._lock:
            self._early[number] = part
            while self._next in self._early:
                part = self._early.pop(self._next)
                self._peaks += part.peaks.data
                self._depths += part.depths.data
                self._next += 1

    def whole(self) -> Spectrogram:
        depths = np.frombuffer(self._depths, np.uint8).reshape(-1, BANDS)
        return Spectrogram(np.frombuffer(self._peaks, np.float32), depths)
