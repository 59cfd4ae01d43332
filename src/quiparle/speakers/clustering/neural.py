"""The `neural` method: from the local segmentation to speakers that hold for the whole recording.

    tracks -> one segment of each, embedded -> sure clusters -> resegmentation
           -> more segments for thin clusters -> people -> resegmentation -> overlaps

The voice model is the costly part, so cheap Gaussians do the fine work.
"""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from quiparle.core.arrays import Flags, Floats, Ints, groups, renumbered, summed, unit
from quiparle.core.frames import duration_of, frames_of
from quiparle.core.options import SpeakerCount
from quiparle.speakers.clustering.blocks import parts_of
from quiparle.speakers.clustering.linkage import (
    Evidence,
    alike,
    evidence_from,
    fewer_people,
    more_people,
    same_people,
    shared_frames,
)
from quiparle.speakers.clustering.resegmentation import Resegmenter
from quiparle.speakers.clustering.tracks import LocalSpeech, overlap_labels
from quiparle.speakers.clusters import Cluster, Embedder, Segment
from quiparle.stats.agglomeration import by_part

_SHORTEST_TRACK = 80
_SHORTEST_SPEAKER = 100, 150  # in a clip, and in anything longer
_LEAST_VOICED = 0.4
_ENOUGH_SEGMENTS = 4
_FEWEST_SEGMENTS = 8
_CROP_BLOCKS = 12
_PARTED = 0.8  # of the similarity that makes two segments surely the same
_PURE = 0.8
_ROUNDS = 2, 1


def _prints(segments: Sequence[Segment]) -> Floats:
    return np.stack([segment.profile.sum(axis=0) for segment in segments])


def _nearest(prints: Floats, clusters: Floats) -> Ints:
    return (prints[:, 1:] @ unit(clusters[:, 1:]).T).argmax(axis=1)


class _Diarizer:
    """Its labels give the cluster of each block."""

    def __init__(self, local: LocalSpeech, embedder: Embedder) -> None:
        self._local, self._embedder, self._model = local, embedder, embedder.model
        self._resegmenter = Resegmenter(embedder.spectrogram, local)
        self._parts = parts_of(local.lengths)
        self._segments: list[Segment] = []

    def _embed(self, longest: int) -> Ints:
        """A segment for each piece, of at most so many blocks, of each chain. Gives each block's piece."""
        tracks = groups(self._resegmenter.chains(self._model.windows_per_segment)).values()
        pieces = [piece for blocks in tracks for piece in np.array_split(blocks, -(-len(blocks) // longest))]
        self._segments = self._embedder.segments([self._local.blocks[piece] for piece in pieces])
        return np.repeat(np.arange(len(pieces)), list(map(len, pieces)))[np.argsort(np.concatenate(pieces))]

    def segments(self, labels: Ints) -> list[list[Segment]]:
        """For each cluster, the segments that lie almost wholly in it."""
        found: list[list[Segment]] = [[] for _ in range(labels.max() + 1)]
        starts = np.ascontiguousarray(self._local.blocks[:, 0])
        for segment in self._segments:
            votes = np.bincount(
                labels[np.searchsorted(starts, frames_of(segment.spans)[::5], side="right") - 1]
            )
            if votes.max() >= _PURE * votes.sum():
                found[votes.argmax()].append(segment)
        return found

    def _first_guess(self) -> Ints:
        """Tracks long enough to be trusted are clustered; the others join the nearest cluster."""
        # A short recording can afford several segments a track, and has no other way to outvote a bad one.
        pieces = self._embed(max(_CROP_BLOCKS, len(self._local.blocks) // _FEWEST_SEGMENTS))
        prints = _prints(self._segments)
        durations = np.array([duration_of(segment.spans) for segment in self._segments])

        def within(some: Ints) -> Ints:
            trusted = durations[some] >= min(_SHORTEST_TRACK, durations[some].max())
            clusters = alike(prints[some[trusted]], self._model.surely_same)
            labels = _nearest(prints[some], summed(prints[some[trusted]], clusters))
            labels[trusted] = clusters
            return labels

        return by_part(self._part_of_each(pieces), within)[pieces]

    def _part_of_each(self, labels: Ints) -> Ints:
        return self._parts[[blocks[len(blocks) // 2] for blocks in groups(labels).values()]]

    def _embed_more(self, labels: Ints) -> tuple[Ints, list[Floats]]:
        """The voiceprints of each cluster's segments, taken anew where it has too few.

        New segments that disagree reveal two people whom the segmentation took for one, and are parted.
        """
        found, members, labels = self.segments(labels), groups(labels), labels.copy()
        crops = np.bincount(labels, self._local.lengths) / self._model.crop
        enough = min(
            _ENOUGH_SEGMENTS, 2 + len(labels) // 500
        )  # a clip's tracks were already embedded closely
        wanted = np.minimum(enough * self._model.crops_per_segment, crops / 1.5)
        masses = [_prints(some)[:, 0].sum() if some else 0 for some in found]
        counts = np.rint(crops).clip(1, (enough + 1) * self._model.crops_per_segment).astype(int)
        thin = np.flatnonzero(masses < wanted).tolist()
        pieces = {label: np.array_split(members[label], counts[label]) for label in thin}
        again = iter(
            self._embedder.segments([self._local.blocks[piece] for some in pieces.values() for piece in some])
        )
        for label, some in pieces.items():
            segments = list(islice(again, len(some)))
            for part, places in groups(alike(_prints(segments), _PARTED * self._model.surely_same)).items():
                own = len(found) if part else label
                found[own : own + 1] = [[segments[place] for place in places.tolist()]]
                labels[np.concatenate([some[place] for place in places.tolist()])] = own
        self._segments = [segment for some in found for segment in some]
        return labels, list(map(_prints, found))

    def _people(self, labels: Ints) -> tuple[Ints, Floats]:
        """Clusters of one person are merged. Those too brief, or made of pauses, join the nearest one."""
        (labels, voiceprints), lengths = self._embed_more(labels), self._local.lengths
        prints = np.stack([some.sum(axis=0) for some in voiceprints])
        members = groups(labels)

        def evidence(some: Ints) -> Evidence:
            blocks = np.concatenate([members[label] for label in some.tolist()])
            own = np.searchsorted(some, labels[blocks])
            return evidence_from(
                [voiceprints[label] for label in some.tolist()],
                summed(self._resegmenter.sums[blocks], own).astype(np.float64),
                self._embedder.baum_welch([self._local.blocks[members[label]] for label in some.tolist()]),
                shared_frames(self._local.tracks[blocks], lengths[blocks], own),
            )

        people = same_people(self._part_of_each(labels), evidence, self._model.linkage)
        durations = np.bincount(people[labels], lengths)
        is_voiced = self._embedder.events.voiced[self._local.blocks[:, 0]]
        voiced = np.bincount(people[labels], lengths * is_voiced)
        shortest = np.clip(durations.sum() / 30, *_SHORTEST_SPEAKER)
        real = (durations >= shortest) & (voiced >= _LEAST_VOICED * durations)
        real[voiced.argmax()] = True
        merged = summed(prints, people)
        people = renumbered(_nearest(merged, merged[real])[people])
        return people[labels], summed(prints, people)

    def labels(self, count: SpeakerCount) -> Ints:
        labels = self._resegmenter.labels(self._first_guess(), _ROUNDS[0])
        for label, (start, end) in enumerate(self._resegmenter.strangers(labels), labels.max() + 1):
            labels[start:end] = label
        labels, prints = self._people(renumbered(labels))
        if count.most and len(prints) > count.most:
            durations = np.bincount(labels, self._local.lengths)
            labels = fewer_people(prints * (durations / prints[:, 0])[:, None], count.most)[labels]
        elif len(prints) < count.fewest:
            pieces = self._embed(_CROP_BLOCKS)
            people = np.array([np.bincount(labels[blocks]).argmax() for blocks in groups(pieces).values()])
            labels = more_people(_prints(self._segments), renumbered(people), count.fewest)[pieces]
        resegmented = renumbered(self._resegmenter.labels(labels, _ROUNDS[1]))
        return resegmented if resegmented.max() + 1 >= count.fewest else labels


def diarize(activity: Flags, embedder: Embedder, count: SpeakerCount) -> list[Cluster]:
    local = LocalSpeech.of(activity)
    if not len(local.blocks):
        return []
    diarizer = _Diarizer(local, embedder)
    labels = diarizer.labels(count)
    spans = np.concatenate([local.blocks, local.overlaps])
    everyone = groups(np.concatenate([labels, overlap_labels(local, labels)]))
    return [Cluster(spans[everyone[label]], some) for label, some in enumerate(diarizer.segments(labels))]
