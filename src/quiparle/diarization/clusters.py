"""What every method finds: clusters of speech, with the voiceprints taken on the way."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from quiparle.acoustics.classes import Acoustics
from quiparle.arrays import Floats, Ints
from quiparle.audio.spectrogram import Spectrogram
from quiparle.parallel import parallel_map
from quiparle.voiceprints.model import Speech, VoiceModel
from quiparle.voiceprints.profile import profiles_of


@dataclass(frozen=True)
class Segment:
    frames: Ints
    profile: Floats


@dataclass(frozen=True)
class Cluster:
    spans: Ints
    """All of one speaker's speech, overlaps included."""

    segments: Sequence[Segment] = ()
    """The parts of it that the voice model has heard."""

    @property
    def profile(self) -> Floats:
        return np.sum([segment.profile for segment in self.segments], axis=0)


@dataclass(frozen=True)
class Listener:
    """A voice model, applied to one recording."""

    spectrogram: Spectrogram
    acoustics: Acoustics
    voices: VoiceModel

    def segments(self, stretches: Sequence[Ints], looks: int = 1) -> list[Segment]:
        """Each stretch of frames with its profile, in the band of most of it."""
        speech = [Speech(frames, self.acoustics.band(frames)) for frames in stretches]
        prints = self.voices.voiceprints(self.spectrogram, speech, looks)
        return list(map(Segment, stretches, profiles_of(prints, [stretch.band for stretch in speech])))

    def shifts(self, stretches: Sequence[Ints]) -> Floats:
        def of(frames: Ints) -> Floats:
            return self.voices.shifts(self.spectrogram, Speech(frames, self.acoustics.band(frames)))

        return np.stack(parallel_map(of, stretches, self.voices.threads))

    def samples(self, stretches: Sequence[Ints], most: int) -> list[list[Segment]]:
        """For each stretch, up to `most` segments of one look each, spread evenly over it."""
        parts = [
            np.array_split(
                frames, min(most, max(1, round(len(frames) / self.voices.crop / self.voices.glance)))
            )
            for frames in stretches
        ]
        segments = iter(self.segments([part for some in parts for part in some]))
        return [list(islice(segments, len(some))) for some in parts]
