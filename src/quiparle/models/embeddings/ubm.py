"""Universal background models (UBM): mixtures of everybody's speech, each over one stream of features."""

from dataclasses import dataclass

import numpy as np

from quiparle.audio.features import MEL_BINS, cepstra, deltas, mel_bin
from quiparle.core.arrays import Flags, Floats, softmax
from quiparle.core.result import Band
from quiparle.stats.mixture import Mixture

PASSBANDS: dict[Band, slice] = {"wide": slice(0, MEL_BINS), "narrow": slice(mel_bin(280), mel_bin(3500))}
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


STREAMS = {
    "adapted": ("adapted",),
    "full-covariance": ("full-covariance",),
    "sub-bands": ("low", "middle", "high"),
    "dynamic": ("dynamic",),
}
"""The feature streams of each of AMIRAL's block scorers. Each has its own UBM."""

_TOP = 20
_RELEVANCE = 8
_CONTEXT = np.arange(-6, 7, 2)


def stream_features(stream: str, energies: Floats, band: Band) -> tuple[Floats, Flags]:
    """A stream's features for a few seconds of speech, and which frames are loud enough to use."""
    features, usable = voice_features(energies, band)
    if stream == "full-covariance":
        features = features[:, :16]
    elif stream == "dynamic":
        neighbours = (np.arange(len(features))[:, None] + _CONTEXT).clip(0, len(features) - 1)
        features = features[neighbours, :16].reshape(len(features), -1)
    elif stream != "adapted":
        passed = energies[:, PASSBANDS[band]]
        width = passed.shape[1] // 2
        first = STREAMS["sub-bands"].index(stream) * width // 2
        shape = cepstra(passed[:, first : first + width], 13)
        features = np.hstack([shape[:, 1:] - shape[usable, 1:].mean(axis=0) / 2, deltas(shape[:, :8])])
    return features, usable


@dataclass(frozen=True)
class Ubm:
    mixture: Mixture
    selection: Floats | None = None
    """For stacked frames, the projection onto what tells speakers apart best."""

    def _selected(self, features: Floats) -> Floats:
        return features if self.selection is None else features @ self.selection

    def adapted(self, features: Floats) -> Mixture:
        """With full covariances, trained by EM as in the paper; otherwise the UBM's means, adapted."""
        if self.mixture.family.full:
            return Mixture.train(features, len(self.mixture.weights), full=True)
        return self.mixture.adapted(self._selected(features), _RELEVANCE)

    def log_ratios(self, features: Floats, speakers: list[Mixture]) -> Floats:
        """[frame, voice]. An adapted voice is scored on the components that the UBM finds best."""
        moments = self.mixture.family.moments(self._selected(features))
        joint = moments @ self.mixture.coefficients
        if self.mixture.family.full or joint.shape[1] <= _TOP:
            return (
                np.column_stack([softmax(moments @ speaker.coefficients)[1] for speaker in speakers])
                - softmax(joint)[1][:, None]
            )
        top = (
            np.argpartition(joint, -_TOP, axis=1)[:, -_TOP:] + joint.shape[1] * np.arange(len(joint))[:, None]
        )
        columns = [softmax((moments @ speaker.coefficients).take(top))[1] for speaker in speakers]
        return np.column_stack(columns) - softmax(joint.take(top))[1][:, None]
