"""Block scores: for every 0.3 s of speech, the log likelihood ratio of each person to somebody else."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from quiparle.audio.features import Spectrogram
from quiparle.classic.blocks import block_sums
from quiparle.core.arrays import Floats, Ints, summed
from quiparle.core.frames import frames_of
from quiparle.core.result import Band
from quiparle.core.threads import parallel_map
from quiparle.models.embeddings.base import VoiceModel
from quiparle.models.embeddings.ubm import stream_features
from quiparle.speakers.clusters import Segment
from quiparle.speakers.naming.calibration import Calibration
from quiparle.speakers.naming.identification import Gallery
from quiparle.stats.gaussian import Gaussians
from quiparle.stats.mixture import Mixture, held_out_scores

BLOCK = 30
_CLIPPED_FRAME = 6  # one odd frame must not decide a block
_SHARED, _OWN = 0.3, 1.5
"""The weights, in a block's score, of its segment's voiceprint and of its own frames."""

_FAMILY = Gaussians(20, full=True)
_FOLDS, _FOLD_BLOCKS = 5, 20
_PRIOR_FRAMES = 300
_CLIPPED_BLOCK = 3
_TRUSTED = 3  # frames of a block that count as independent


def enrolled_mixture(model: VoiceModel, stream: str, band: Band, clips: Sequence[Spectrogram]) -> Mixture:
    crops = [crop for clip in clips for crop in np.array_split(clip[:], max(1, len(clip) // model.crop))]
    features = [frames[usable] for frames, usable in (stream_features(stream, crop, band) for crop in crops)]
    return model.ubms[band][stream].adapted(np.concatenate(features))


def ubm_ratios(
    model: VoiceModel,
    stream: str,
    band: Band,
    spectrogram: Spectrogram,
    blocks: Ints,
    mixtures: list[Mixture],
) -> Floats:
    """[block, mixture] for a few seconds of blocks: the frames' log ratios, averaged over a whole block."""
    features, usable = stream_features(stream, spectrogram[frames_of(blocks)], band)
    ratios = np.zeros((len(features), len(mixtures)), np.float32)
    ratios[usable] = model.ubms[band][stream].log_ratios(features[usable], mixtures)
    lengths = np.diff(blocks)[:, 0]
    return np.add.reduceat(ratios.clip(-_CLIPPED_FRAME, _CLIPPED_FRAME), lengths.cumsum() - lengths) / BLOCK


@dataclass(frozen=True)
class BlockScorer:
    """Scores segments whose spans are blocks."""

    spectrogram: Spectrogram
    gallery: Gallery
    calibration: Calibration
    streams: Sequence[str]
    _mixtures: dict[tuple[int, Band], dict[str, Mixture]] = field(default_factory=dict)

    def log_ratios(self, segments: Sequence[Segment], people: Ints) -> Floats:
        """[block, person]: the evidence of the voiceprint and, if the model has UBMs, of each stream."""
        model, profiles = self.calibration.model, np.stack([segment.profile for segment in segments])
        shared = _SHARED * self.calibration.log_ratios(profiles, self.gallery.profiles[people])
        ratios = np.repeat(shared, [len(segment.spans) for segment in segments], axis=0)
        if model.ubms:
            bands = {segment.band for segment in segments}
            # Someone who was only named in the archive has no speech to train mixtures on.
            trained = np.array([self._trained(person, bands) for person in people.tolist()])
            if trained.any():
                own = parallel_map(
                    lambda segment: self._fused(segment, people[trained]), segments, model.threads
                )
                ratios[:, trained] += _OWN * np.concatenate(own)
        return ratios

    def _trained(self, person: int, bands: set[Band]) -> bool:
        if wanted := [band for band in bands if (person, band) not in self._mixtures]:
            if not (clips := list(map(Spectrogram.of, self.gallery.clips(person)))):
                return False
            for band in wanted:
                self._mixtures[person, band] = {
                    stream: enrolled_mixture(self.calibration.model, stream, band, clips)
                    for stream in self.streams
                }
        return True

    def _fused(self, segment: Segment, people: Ints) -> Floats:
        """The mean of the streams' calibrated log ratios: the geometric mean of their odds."""
        calibrated = []
        for stream in self.streams:
            mixtures = [self._mixtures[person, segment.band][stream] for person in people.tolist()]
            raw = ubm_ratios(
                self.calibration.model, stream, segment.band, self.spectrogram, segment.spans, mixtures
            )
            slope, offset = self.calibration.weights[stream][segment.band]
            calibrated.append(slope * raw + offset)
        return np.mean(calibrated, axis=0)


class Adapter:
    """What a first pass has learnt: how each person sounds in this very recording."""

    def __init__(self, spectrogram: Spectrogram, blocks: Ints) -> None:
        self._sums = block_sums(spectrogram, blocks, _FAMILY)
        self._folds = np.arange(len(blocks)) // _FOLD_BLOCKS % _FOLDS

    def log_ratios(self, labels: Ints, people: int) -> Floats:
        """[block, person]: how much better the Gaussian of a person's blocks fits than that of the
        blocks with a negative label, and that of all blocks.
        """
        cells = self._folds * (1 + people) + np.where(labels < 0, people, labels)
        by_fold = summed(self._sums.astype(np.float64), cells, _FOLDS * (1 + people)).reshape(
            _FOLDS, 1 + people, -1
        )
        by_fold = np.concatenate([by_fold, by_fold.sum(axis=1, keepdims=True)], axis=1)
        overall = by_fold[:, -1].sum(axis=0)
        scores = held_out_scores(
            _FAMILY, by_fold, self._sums, self._folds, _PRIOR_FRAMES * overall / overall[0]
        )
        ratios = scores[:, :people] - scores[:, people:].max(axis=1, keepdims=True)
        return _TRUSTED * (ratios / BLOCK).clip(-_CLIPPED_BLOCK, _CLIPPED_BLOCK)
