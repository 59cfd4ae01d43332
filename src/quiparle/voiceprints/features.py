"""The features of the `gmm` voice model."""

import numpy as np

from quiparle.arrays import Flags, Floats
from quiparle.audio.features import BANDS, band_at, cepstra, deltas
from quiparle.result import Band

PASSBANDS: dict[Band, slice] = {"wide": slice(0, BANDS), "narrow": slice(band_at(280), band_at(3500))}
_CEPSTRA: dict[Band, tuple[int, int]] = {"wide": (30, 20), "narrow": (22, 16)}  # static, deltas


def voice_features(energies: Floats, band: Band) -> tuple[Floats, Flags]:
    """Cepstra and deltas of one voice's frames, and which frames are loud enough to use."""
    energies, (static, moving) = energies[:, PASSBANDS[band]], _CEPSTRA[band]
    peaks = energies.max(axis=1)
    quiet, loud = np.quantile(peaks, [0.3, 0.9]).astype(np.float32)
    usable = peaks >= min(quiet, loud - 5)
    coefficients = cepstra(np.maximum(energies, loud - 15), static + 1)
    features = np.hstack([coefficients[:, 1:], deltas(coefficients[:, :moving])])
    # The mean spectrum is part voice and part microphone. Removing half of it tells people apart best
    # both within a recording and across recordings.
    features[:, :static] -= features[usable, :static].mean(axis=0) / 2
    return features, usable
