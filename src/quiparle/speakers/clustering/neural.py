"""The `neural` method: from the local segmentation to speakers that hold for the whole recording.

chains -> segments, cut at likely changes -> embedded -> merged into people -> overlaps
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from quiparle.audio import FRAME_RATE
from quiparle.core.arrays import Flags, Floats, Ints, groups, unit
from quiparle.core.options import SpeakerCount
from quiparle.speakers.clustering.changes import cepstral_sums, segment_blocks
from quiparle.speakers.clustering.linkage import Evidence, people_of
from quiparle.speakers.clustering.tracks import LocalSpeech, overlap_labels
from quiparle.speakers.clusters import Cluster, Embedder, Segment

_FREE_SEGMENTS = 60  # they cost less than starting up does
_LEAST_VOICED = 0.4


@dataclass(frozen=True)
class EmbeddedSpeech:
    """One recording's speech in segments, ready to be clustered."""

    local: LocalSpeech
    segments: Sequence[Segment]
    owners: Ints
    """The segment of each block."""
    evidence: Evidence
    voiced: Ints
    """For each segment, the frames that the events model hears as speech too."""

    @classmethod
    def of(cls, activity: Flags, embedder: Embedder, fewest: int = 1) -> Self | None:
        """None if nobody speaks."""
        local = LocalSpeech.of(activity, embedder.events.removed)
        if not len(local.blocks):
            return None
        sums = cepstral_sums(embedder.spectrogram, local)
        most = _FREE_SEGMENTS + embedder.model.segments_per_minute * local.lengths.sum() / FRAME_RATE / 60
        members = segment_blocks(local, sums, fewest, most)
        segments = embedder.segments([local.blocks[blocks] for blocks in members])
        owners = np.repeat(np.arange(len(members)), list(map(len, members)))[
            np.argsort(np.concatenate(members))
        ]
        evidence = Evidence.of(
            np.stack([segment.profile.sum(axis=0) for segment in segments]), sums, local, owners
        )
        voiced = np.bincount(owners, local.lengths * embedder.events.voiced[local.blocks[:, 0]])
        return cls(local, segments, owners, evidence, voiced)

    def _without_noise(self, people: Ints, fewest: int) -> Ints:
        """A cluster of breaths, laughs and knocks is nobody. It joins the person whom it resembles most."""
        voiced, found = np.bincount(people, self.voiced), self.evidence.grouped(people)
        real = voiced >= _LEAST_VOICED * np.bincount(people[self.owners], self.local.lengths)
        real[np.argsort(-voiced)[:fewest]] = True
        nearest = (found.prints[:, 1:] @ unit(found.prints[real, 1:]).T).argmax(axis=1)
        return np.where(real, real.cumsum() - 1, nearest)[people]

    def clusters(self, linkage: Floats, count: SpeakerCount) -> list[Cluster]:
        people = self._without_noise(people_of(self.evidence, linkage, count), count.fewest)
        labels, spans = people[self.owners], np.concatenate([self.local.blocks, self.local.overlaps])
        everyone = groups(np.concatenate([labels, overlap_labels(self.local, labels)]))
        return [
            Cluster(spans[everyone[person]], [self.segments[place] for place in places.tolist()])
            for person, places in groups(people).items()
        ]


def diarize(activity: Flags, embedder: Embedder, linkage: Floats, count: SpeakerCount) -> list[Cluster]:
    speech = EmbeddedSpeech.of(activity, embedder, count.fewest)
    return speech.clusters(linkage, count) if speech else []
