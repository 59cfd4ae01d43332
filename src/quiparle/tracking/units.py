"""Speech in blocks of 0.3 s, and the blocks in units that one voice probably speaks."""

from dataclasses import dataclass

import numpy as np

from quiparle.arrays import Floats, Ints
from quiparle.audio.features import cepstra
from quiparle.diarization.blocks import block_sums
from quiparle.diarization.changes import glr_curve, prominent_peaks
from quiparle.diarization.clusters import Listener
from quiparle.result import Band
from quiparle.stats.gaussian import Gaussians
from quiparle.timeline import cut, frames_of, joined, runs, smoothed

BLOCK = 30

_FAMILY = Gaussians(16, full=True)
_STEP = 10
_WINDOW, _SPACING = 20, 15  # steps
_PROMINENCE = 0.03
_PAUSE = 60


@dataclass(frozen=True)
class Unit:
    """Neighbouring blocks that make up about one crop of the voice model."""

    blocks: Ints
    profile: Floats
    segment: int
    """How many possible changes of voice come before it."""

    @property
    def band(self) -> Band:
        return "wide" if self.profile[0, 0] else "narrow"


def _changes(curve: Floats) -> Ints:
    """Of two peaks that are too close, the higher one is the change."""
    peaks, chosen = prominent_peaks(curve, _PROMINENCE, spacing=1), np.zeros(len(curve), bool)
    for peak in peaks[np.argsort(-curve[peaks])].tolist():
        chosen[peak] = not chosen[max(0, peak - _SPACING + 1) : peak + _SPACING].any()
    return np.flatnonzero(chosen)


def _segments(listener: Listener) -> list[Ints]:
    """The speech, cut at pauses and at peaks of the GLR: too often rather than too seldom."""
    steps = cut(runs(listener.acoustics.voiced), _STEP)[0]
    if not len(steps):
        return []
    sums = block_sums(
        steps, lambda frames: cepstra(listener.spectrogram[frames], 1 + _FAMILY.dimension)[..., 1:], _FAMILY
    )
    peaks = _changes(smoothed(glr_curve(sums, _WINDOW, _FAMILY), 3))
    pauses = 1 + np.flatnonzero(steps[1:, 0] - steps[:-1, 1] > _PAUSE)
    return [joined(some, 1) for some in np.split(steps, np.union1d(peaks, pauses))]


def units_of(listener: Listener) -> list[Unit]:
    size, parts, owners = listener.voices.crop / BLOCK, [], []
    for number, spans in enumerate(_segments(listener)):
        blocks = cut(spans, BLOCK)[0]
        parts += np.array_split(blocks, count := max(1, round(len(blocks) / size)))
        owners += [number] * count
    heard = listener.segments([frames_of(part) for part in parts])
    return list(map(Unit, parts, (segment.profile for segment in heard), owners))
