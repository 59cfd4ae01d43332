"""Whisper's log-mel spectrogram, whose window, scale and filters all differ from Kaldi's."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from quiparle.arrays import Floats
from quiparle.audio import SAMPLE_RATE
from quiparle.audio.features import HOP, WINDOW

_TAPER = np.hanning(WINDOW + 1)[:-1].astype(np.float32)


@cache
def _filters(bands: int) -> Floats:
    """Weights [frequency, band] of equal area on Slaney's scale: linear up to 1 kHz, logarithmic above."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(SAMPLE_RATE / 2000) / step, bands + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp((mels - 15) * step))
    hertz = np.fft.rfftfreq(WINDOW, 1 / SAMPLE_RATE)
    triangles = [np.interp(hertz, edges[band : band + 3], [0, 1, 0]) for band in range(bands)]
    return (np.transpose(triangles) * 2 / (edges[2:] - edges[:-2])).astype(np.float32)


def log_mel(samples: Floats, bands: int) -> Floats:
    """Features [band, frame], 10 ms apart, over a range of 80 dB."""
    windows = sliding_window_view(np.pad(samples, WINDOW // 2, "reflect"), WINDOW)[:-1:HOP]
    spectrum = np.fft.rfft(windows * _TAPER, norm="forward") * WINDOW
    energies = np.einsum("fb,tf->bt", _filters(bands), spectrum.real**2 + spectrum.imag**2)
    logs = np.log10(np.maximum(energies, 1e-10))
    return (np.maximum(logs, logs.max() - 8) + 4) / 4
