"""The one feature extractor: Kaldi's 80-bin log-mel filter bank, a recording's whole, and cepstra."""

import threading
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from quiparle.audio import FRAME_RATE, SAMPLE_RATE
from quiparle.core.arrays import Floats, Ints

MEL_BINS = 80
HOP = SAMPLE_RATE // FRAME_RATE
FRAME_LENGTH = 400
_FFT = 512
EMPHASIS = 0.97
_FRAMES_IN_CACHE = 250
_TAPER = (np.hanning(FRAME_LENGTH) ** 0.85).astype(np.float32)


def _mel(hertz: Floats | float) -> Floats:
    return 1127 * np.log1p(np.asarray(hertz) / 700)


_EDGES = np.linspace(_mel(20), _mel(SAMPLE_RATE / 2), MEL_BINS + 2)


MEL_CENTRES = 700 * np.expm1(_EDGES[1:-1] / 1127)
"""In hertz."""


def mel_bin(hertz: float) -> int:
    """The first bin whose centre lies above that frequency."""
    return int(np.searchsorted(_EDGES[1:-1], _mel(hertz)))


def _triangles(centres: Floats, positions: Floats) -> Floats:
    """Weights [position, filter] of evenly spaced triangular filters."""
    distance = np.abs(positions[:, None] - centres) / (centres[1] - centres[0])
    return np.maximum(1 - distance, 0).astype(np.float32)


_FILTERS = _triangles(_EDGES[1:-1], _mel(np.fft.rfftfreq(_FFT, 1 / SAMPLE_RATE)))


@cache
def slaney_filters(bins: int) -> Floats:
    """Weights [frequency, bin] of equal area on Slaney's scale: linear up to 1 kHz, logarithmic above."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(SAMPLE_RATE / 2000) / step, bins + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp((mels - 15) * step))
    hertz = np.fft.rfftfreq(FRAME_LENGTH, 1 / SAMPLE_RATE)
    triangles = [np.interp(hertz, edges[mel : mel + 3], [0, 1, 0]) for mel in range(bins)]
    return (np.transpose(triangles) * 2 / (edges[2:] - edges[:-2])).astype(np.float32)


def filter_bank(samples: Floats) -> Floats:
    """Log energies [frame, bin] of every whole 25 ms window, 10 ms apart."""
    count = max(0, (len(samples) - FRAME_LENGTH) // HOP + 1)
    energies = np.empty((count, MEL_BINS), np.float32)
    if not count:
        return energies
    # Pre-emphasis is done once for all windows: the taper zeroes the only sample where that differs.
    emphasised = np.array(samples, np.float32)
    emphasised[1:] -= np.float32(EMPHASIS) * samples[:-1]
    windows = sliding_window_view(emphasised, FRAME_LENGTH)[::HOP]
    offsets = np.einsum("fs->f", sliding_window_view(samples, FRAME_LENGTH)[::HOP]) * (
        (1 - EMPHASIS) / FRAME_LENGTH
    )
    padded = np.zeros((_FRAMES_IN_CACHE, _FFT), np.float32)
    for first in range(0, count, _FRAMES_IN_CACHE):
        part = slice(first, first + _FRAMES_IN_CACHE)
        frames = padded[: len(offsets[part])]
        np.multiply(windows[part] - offsets[part, None], _TAPER, out=frames[:, :FRAME_LENGTH])
        # With NumPy's default scale, the integer 1, the transform would run in double precision.
        spectrum = np.fft.rfft(frames, norm="forward")
        np.matmul(spectrum.real**2 + spectrum.imag**2, _FILTERS, out=energies[part])
    return np.log(energies * _FFT**2 + np.float32(1e-24))


@cache
def _cosines(bins: int, count: int) -> Floats:
    angles = np.pi / bins * np.outer(np.arange(bins) + 0.5, np.arange(count))
    return (np.sqrt(2 / bins) * np.cos(angles)).astype(np.float32)


def cepstra(energies: Floats, count: int) -> Floats:
    """The first `count` cepstral coefficients of log energies; coefficient 0 stands for loudness."""
    return energies @ _cosines(energies.shape[-1], count)


def deltas(features: Floats) -> Floats:
    """Slope of each feature over five frames."""
    padded = np.concatenate([features[:1], features[:1], features, features[-1:], features[-1:]])
    return (padded[3:-1] - padded[1:-3] + 2 * (padded[4:] - padded[:-4])) / 10


MARGIN = (FRAME_LENGTH - HOP) // 2
"""Samples that a frame's window needs on each side of its own 10 ms."""

FLOOR = float(np.log(np.finfo(np.float32).eps))
"""Kaldi's floor, which the voice model was trained with."""

_LOUD = 2.0  # where the loud frames of every recording are put: about -20 dB of full scale
_STEP = 1 / 12  # 0.36 dB, far below the frame-to-frame scatter of a bin


@dataclass(frozen=True)
class Spectrogram:
    """A whole recording's filter bank, in 30 MB an hour and independent of its loudness.

    Each frame is its strongest bin, and one byte per bin for how far below that it lies.
    """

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
        """Log energies [..., bin] of those frames."""
        energies = self.depths[frames] * np.float32(-_STEP)
        energies += (self.peaks[frames] + self._gain)[..., None]
        return np.maximum(energies, FLOOR, out=energies)

    def cepstra(self, frames: Ints, count: int) -> Floats:
        """What a speaker's Gaussians describe. Loudness is left out: it varies most within a speaker."""
        return cepstra(self[frames], 1 + count)[..., 1:]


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
        depths = np.frombuffer(self._depths, np.uint8).reshape(-1, MEL_BINS)
        return Spectrogram(np.frombuffer(self._peaks, np.float32), depths)
