"""What every method finds: clusters of speech, with the voiceprints taken on the way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from quiparle.audio.features import Spectrogram
from quiparle.core.arrays import Floats, Ints
from quiparle.core.frames import duration_of, frames_of, joined, spans_of
from quiparle.core.result import BANDS, Band
from quiparle.models.embeddings.base import Speech, VoiceModel, profiles_of
from quiparle.models.segmentation.events import SoundEvents


@dataclass(frozen=True)
class Segment:
    """Speech by one voice, and what the voice model made of it."""

    spans: Ints
    profile: Floats

    @property
    def band(self) -> Band:
        return BANDS[self.profile[:, 0].argmax()]


@dataclass(frozen=True)
class Cluster:
    spans: Ints
    """All of one speaker's speech, overlaps included."""
    segments: Sequence[Segment] = ()
    """The parts of it that were embedded."""
    name: str | None = None
    confidence: float | None = None

    @property
    def profile(self) -> Floats:
        return np.sum([segment.profile for segment in self.segments], axis=0)


@dataclass(frozen=True)
class Embedder:
    """A voice model, applied to one recording."""

    spectrogram: Spectrogram
    events: SoundEvents
    model: VoiceModel

    def _speech(self, spans: Ints) -> Speech:
        return Speech(frames := frames_of(spans), self.events.band(frames))

    def segments(self, stretches: Sequence[Ints]) -> list[Segment]:
        """Each set of spans with its profile, in the band of most of it."""
        speech = list(map(self._speech, stretches))
        prints = self.model.voiceprints(self.spectrogram, speech)
        return list(map(Segment, stretches, profiles_of(prints, [one.band for one in speech])))

    def embedded(self, clusters: Sequence[Cluster], most: int = 8) -> list[Cluster]:
        """The clusters, with up to `most` segments spread evenly over each one that had none."""

        def parts(cluster: Cluster) -> list[Ints]:
            # A turn too short for a whole frame still belongs to somebody.
            frames = frames_of(joined(cluster.spans, 1)) if duration_of(cluster.spans) else np.zeros(1, int)
            count = round(len(frames) / self.model.crop / self.model.crops_per_segment)
            return list(map(spans_of, np.array_split(frames, min(most, max(1, count)))))

        wanted = [[] if cluster.segments else parts(cluster) for cluster in clusters]
        segments = iter(self.segments([part for some in wanted for part in some]))
        return [
            replace(cluster, segments=cluster.segments or list(islice(segments, len(some))))
            for cluster, some in zip(clusters, wanted, strict=True)
        ]
