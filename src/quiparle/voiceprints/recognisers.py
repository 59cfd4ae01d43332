"""AMIRAL's recognisers: mixtures for a voice and for the world, compared frame by frame."""

from dataclasses import dataclass

import numpy as np

from quiparle.arrays import Flags, Floats
from quiparle.audio.features import cepstra, deltas
from quiparle.result import Band
from quiparle.stats.mixture import Mixture, softmax
from quiparle.voiceprints.features import PASSBANDS, voice_features

STREAMS = {
    "adapted": ("adapted",),
    "full-covariance": ("full-covariance",),
    "sub-bands": ("low", "middle", "high"),
    "dynamic": ("dynamic",),
}
"""The feature streams of each recogniser. Each has its own world mixture."""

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
class Stream:
    world: Mixture
    selection: Floats | None = None
    """For stacked frames, the projection onto what tells speakers apart best."""

    def _selected(self, features: Floats) -> Floats:
        return features if self.selection is None else features @ self.selection

    def voice(self, features: Floats) -> Mixture:
        """With full covariances, trained by EM as in the paper; otherwise the world's means, adapted."""
        if self.world.family.full:
            return Mixture.train(features, len(self.world.weights), full=True)
        return self.world.adapted(self._selected(features), _RELEVANCE)

    def log_ratios(self, features: Floats, voices: list[Mixture]) -> Floats:
        """[frame, voice]. An adapted voice is scored on the components that the world finds best."""
        moments = self.world.family.moments(self._selected(features))
        joint = moments @ self.world.coefficients
        if self.world.family.full or joint.shape[1] <= _TOP:
            return (
                np.column_stack([softmax(moments @ voice.coefficients)[1] for voice in voices])
                - softmax(joint)[1][:, None]
            )
        top = (
            np.argpartition(joint, -_TOP, axis=1)[:, -_TOP:] + joint.shape[1] * np.arange(len(joint))[:, None]
        )
        columns = [softmax((moments @ voice.coefficients).take(top))[1] for voice in voices]
        return np.column_stack(columns) - softmax(joint.take(top))[1][:, None]
