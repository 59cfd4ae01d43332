"""Block scores: for every 0.3 s of speech, the log likelihood ratio of each person to the world."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from quiparle.arrays import Floats, Ints
from quiparle.audio.spectrogram import Spectrogram
from quiparle.parallel import parallel_map
from quiparle.result import Band
from quiparle.stats.mixture import Mixture
from quiparle.timeline import frames_of
from quiparle.tracking.gallery import Gallery
from quiparle.tracking.units import BLOCK, Unit
from quiparle.voiceprints.comparison import Calibration
from quiparle.voiceprints.gmm import Gmm
from quiparle.voiceprints.recognisers import stream_features

_CLIPPED = 6  # one odd frame must not decide a block
_SHARED, _OWN = 0.3, 1.5
"""The weights, in a block's score, of its unit's voiceprint and of its own frames."""


def enrolled_voice(voices: Gmm, stream: str, band: Band, clips: Sequence[Spectrogram]) -> Mixture:
    pieces = [piece for clip in clips for piece in np.array_split(clip[:], max(1, len(clip) // voices.crop))]
    features = [
        frames[usable] for frames, usable in (stream_features(stream, piece, band) for piece in pieces)
    ]
    return voices.worlds[band].streams[stream].voice(np.concatenate(features))


def world_ratios(
    voices: Gmm, stream: str, band: Band, spectrogram: Spectrogram, blocks: Ints, mixtures: list[Mixture]
) -> Floats:
    """[block, mixture] for a few seconds of blocks: the frames' log ratios, averaged over a whole block."""
    features, usable = stream_features(stream, spectrogram[frames_of(blocks)], band)
    ratios = np.zeros((len(features), len(mixtures)), np.float32)
    ratios[usable] = voices.worlds[band].streams[stream].log_ratios(features[usable], mixtures)
    lengths = np.diff(blocks)[:, 0]
    return np.add.reduceat(ratios.clip(-_CLIPPED, _CLIPPED), lengths.cumsum() - lengths) / BLOCK


@dataclass(frozen=True)
class BlockScorer:
    spectrogram: Spectrogram
    gallery: Gallery
    calibration: Calibration
    streams: Sequence[str]
    _mixtures: dict[tuple[int, Band], dict[str, Mixture]] = field(default_factory=dict)

    def log_ratios(self, units: Sequence[Unit], people: Ints) -> Floats:
        """[block, person] over all the units' blocks: the voiceprint's evidence and the recognisers'."""
        voices, profiles = self.calibration.voices, np.stack([unit.profile for unit in units])
        shared = _SHARED * self.calibration.log_ratios(profiles, self.gallery.profiles[people])
        ratios = np.repeat(shared, [len(unit.blocks) for unit in units], axis=0)
        if isinstance(voices, Gmm):
            bands = {unit.band for unit in units}
            # Someone who was only named in the archive has no speech to train mixtures on.
            trained = np.array([self._trained(voices, person, bands) for person in people.tolist()])
            if trained.any():
                own = parallel_map(
                    lambda unit: self._fused(voices, unit, people[trained]), units, voices.threads
                )
                ratios[:, trained] += _OWN * np.concatenate(own)
        return ratios

    def _trained(self, voices: Gmm, person: int, bands: set[Band]) -> bool:
        if wanted := [band for band in bands if (person, band) not in self._mixtures]:
            if not (clips := list(map(Spectrogram.of, self.gallery.clips(self.gallery.names[person])))):
                return False
            for band in wanted:
                mixtures = {stream: enrolled_voice(voices, stream, band, clips) for stream in self.streams}
                self._mixtures[person, band] = mixtures
        return True

    def _fused(self, voices: Gmm, unit: Unit, people: Ints) -> Floats:
        """The mean of the streams' calibrated log ratios: the geometric mean of their odds."""
        calibrated = []
        for stream in self.streams:
            mixtures = [self._mixtures[person, unit.band][stream] for person in people.tolist()]
            raw = world_ratios(voices, stream, unit.band, self.spectrogram, unit.blocks, mixtures)
            slope, offset = self.calibration.weights[stream][unit.band]
            calibrated.append(slope * raw + offset)
        return np.mean(calibrated, axis=0)
