"""Block scores: for every 0.3 s of speech, the log likelihood ratio of each person to the world."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from quiparle.arrays import Floats, Ints
from quiparle.audio.spectrogram import Spectrogram
from quiparle.diarization.clusters import Listener, Segment
from quiparle.parallel import parallel_map
from quiparle.result import Band
from quiparle.stats.mixture import Mixture
from quiparle.timeline import frames_of
from quiparle.tracking.gallery import Gallery
from quiparle.voiceprints.comparison import Calibration
from quiparle.voiceprints.gmm import Gmm
from quiparle.voiceprints.recognisers import stream_features

BLOCK = 30

_CLIPPED = 6  # one odd frame must not decide a block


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
class Unit:
    """Neighbouring blocks that make up one crop of the voice model."""

    blocks: Ints
    segment: Segment

    @property
    def band(self) -> Band:
        return "wide" if self.segment.profile[0, 0] else "narrow"


@dataclass(frozen=True)
class BlockScorer:
    listener: Listener
    gallery: Gallery
    calibration: Calibration
    streams: Sequence[str]
    _mixtures: dict[tuple[int, str, Band], Mixture] = field(default_factory=dict)

    def log_ratios(self, units: Sequence[Unit], people: Ints) -> Floats:
        """[block, person] over all the units' blocks."""
        voices = self.listener.voices
        # Without enrolled audio there is no mixture to compare with.
        if isinstance(voices, Gmm) and all(self._enrol(voices, person, units) for person in people.tolist()):
            return np.concatenate(
                parallel_map(lambda unit: self._fused(voices, unit, people), units, voices.threads)
            )
        profiles = np.stack([unit.segment.profile for unit in units])
        shared = self.calibration.log_ratios(profiles, self.gallery.profiles[people])
        return np.repeat(shared, [len(unit.blocks) for unit in units], axis=0)

    def _enrol(self, voices: Gmm, person: int, units: Sequence[Unit]) -> bool:
        wanted = {
            (person, stream, unit.band) for unit in units for stream in self.streams
        } - self._mixtures.keys()
        clips = (
            [Spectrogram.of(clip) for clip in self.gallery.clips(self.gallery.names[person])]
            if wanted
            else []
        )
        for key in wanted if clips else ():
            self._mixtures[key] = enrolled_voice(voices, key[1], key[2], clips)
        return bool(clips) or not wanted

    def _fused(self, voices: Gmm, unit: Unit, people: Ints) -> Floats:
        """The mean of the streams' calibrated log ratios: the geometric mean of their odds."""
        calibrated = []
        for stream in self.streams:
            mixtures = [self._mixtures[person, stream, unit.band] for person in people.tolist()]
            raw = world_ratios(voices, stream, unit.band, self.listener.spectrogram, unit.blocks, mixtures)
            slope, offset = self.calibration.weights[stream][unit.band]
            calibrated.append(slope * raw + offset)
        return np.mean(calibrated, axis=0)
