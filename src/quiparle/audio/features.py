"""The one feature extractor: Kaldi's 80-band log-mel filter bank, and cepstra derived from it."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from quiparle.arrays import Floats
from quiparle.audio import FRAME_RATE, SAMPLE_RATE

BANDS = 80
HOP = SAMPLE_RATE // FRAME_RATE
WINDOW = 400
_FFT = 512
_EMPHASIS = 0.97
_FRAMES_IN_CACHE = 250
_TAPER = (np.hanning(WINDOW) ** 0.85).astype(np.float32)


def _mel(hertz: Floats | float) -> Floats:
    return 1127 * np.log1p(np.asarray(hertz) / 700)


_EDGES = np.linspace(_mel(20), _mel(SAMPLE_RATE / 2), BANDS + 2)


def band_at(hertz: float) -> int:
    """The first band whose centre lies above that frequency."""
    return int(np.searchsorted(_EDGES[1:-1], _mel(hertz)))


def _triangles(centres: Floats, positions: Floats) -> Floats:
    """Weights [position, filter] of evenly spaced triangular filters."""
    distance = np.abs(positions[:, None] - centres) / (centres[1] - centres[0])
    return np.maximum(1 - distance, 0).astype(np.float32)


_FILTERS = _triangles(_EDGES[1:-1], _mel(np.fft.rfftfreq(_FFT, 1 / SAMPLE_RATE)))


def filter_bank(samples: Floats) -> Floats:
    """Log energies [frame, band] of every whole 25 ms window, 10 ms apart."""
    count = max(0, (len(samples) - WINDOW) // HOP + 1)
    energies = np.empty((count, BANDS), np.float32)
    if not count:
        return energies
    # Pre-emphasis is done once for all windows: the taper zeroes the only sample where that differs.
    emphasised = np.array(samples, np.float32)
    emphasised[1:] -= np.float32(_EMPHASIS) * samples[:-1]
    windows = sliding_window_view(emphasised, WINDOW)[::HOP]
    offsets = np.einsum("fs->f", sliding_window_view(samples, WINDOW)[::HOP]) * ((1 - _EMPHASIS) / WINDOW)
    padded = np.zeros((_FRAMES_IN_CACHE, _FFT), np.float32)
    for first in range(0, count, _FRAMES_IN_CACHE):
        part = slice(first, first + _FRAMES_IN_CACHE)
        frames = padded[: len(offsets[part])]
        np.multiply(windows[part] - offsets[part, None], _TAPER, out=frames[:, :WINDOW])
        # With NumPy's default scale, the integer 1, the transform would run in double precision.
        spectrum = np.fft.rfft(frames, norm="forward")
        np.matmul(spectrum.real**2 + spectrum.imag**2, _FILTERS, out=energies[part])
    return np.log(energies * _FFT**2 + np.float32(1e-24))


@cache
def _cosines(bands: int, count: int) -> Floats:
    angles = np.pi / bands * np.outer(np.arange(bands) + 0.5, np.arange(count))
    return (np.sqrt(2 / bands) * np.cos(angles)).astype(np.float32)


def cepstra(energies: Floats, count: int) -> Floats:
    """The first `count` cepstral coefficients of log energies; coefficient 0 stands for loudness."""
    return energies @ _cosines(energies.shape[-1], count)


def deltas(features: Floats) -> Floats:
    """Slope of each feature over five frames."""
    padded = np.concatenate([features[:1], features[:1], features, features[-1:], features[-1:]])
    return (padded[3:-1] - padded[1:-3] + 2 * (padded[4:] - padded[:-4])) / 10
