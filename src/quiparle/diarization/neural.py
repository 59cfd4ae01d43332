"""The `neural` method: from the local segmentation to speakers that hold for the whole recording.

The voice model is the costly part, so each track gets one look. Cheap Gaussians then correct the
blocks, and only the clusters that rest on few crops are looked at again.
"""

import numpy as np

from quiparle.acoustics.classes import Acoustics
from quiparle.arrays import Flags, Floats, Ints
from quiparle.audio.spectrogram import Spectrogram
from quiparle.diarization.clustering import same_people, so_many_people, surely_same
from quiparle.diarization.count import Count
from quiparle.diarization.local import LocalSpeech
from quiparle.diarization.refinement import Refiner
from quiparle.stats.agglomeration import groups, renumbered, summed
from quiparle.stats.vectors import unit
from quiparle.timeline import frames_of
from quiparle.voiceprints.model import Speech, VoiceModel

_SHORTEST_TRACK = 80
_SHORTEST_SPEAKER = 100
_ENOUGH_CROPS = 5
_PURE = 0.8
_ROUNDS = 2, 1


class _Diarizer:
    def __init__(
        self, spectrogram: Spectrogram, acoustics: Acoustics, local: LocalSpeech, voices: VoiceModel
    ) -> None:
        self._spectrogram, self._acoustics, self._local, self._voices = spectrogram, acoustics, local, voices
        self._refiner = Refiner(spectrogram, local)
        self._tracks = list(groups(local.tracks).values())
        self._track_of = renumbered(local.tracks)
        self._durations = np.bincount(self._track_of, local.lengths)
        self._prints = self._voiceprints(self._tracks, looks=1)

    def _voiceprints(self, block_sets: list[Ints], looks: int) -> Floats:
        """Of each set of blocks, in the band of most of it."""
        stretches = [frames_of(self._local.blocks[blocks]) for blocks in block_sets]
        speech = [Speech(frames, self._acoustics.band(frames)) for frames in stretches]
        return self._voices.voiceprints(self._spectrogram, speech, looks)

    def _first_guess(self) -> Ints:
        """Tracks long enough to be trusted are clustered; the others join the nearest cluster."""
        trusted = self._durations >= min(_SHORTEST_TRACK, self._durations.max())
        tracks = np.unique(self._local.tracks)[trusted]
        clusters = surely_same(self._prints[trusted], tracks, self._voices)
        labels = _nearest(self._prints, summed(self._prints[trusted], clusters))
        labels[trusted] = clusters
        return labels[self._track_of]

    def _cluster_prints(self, labels: Ints) -> Floats:
        """From the tracks that lie whole in each cluster or, where those are few, from a second look."""
        majority = np.array([np.bincount(labels[members]).argmax() for members in self._tracks])
        agreed = np.bincount(self._track_of, self._local.lengths * (labels == majority[self._track_of]))
        pure = agreed >= _PURE * self._durations
        prints = summed(self._prints[pure], majority[pure], labels.max() + 1)
        available = np.bincount(labels, self._local.lengths) / self._voices.crop
        thin = np.flatnonzero(prints[:, 0] < np.minimum(_ENOUGH_CROPS * self._voices.glance, available / 1.5))
        members = groups(labels)
        prints[thin] = self._voiceprints([members[label] for label in thin], looks=_ENOUGH_CROPS + 1)
        return prints

    def _people(self, labels: Ints) -> tuple[Ints, Floats]:
        """Clusters of one person are merged, and those too brief to be a speaker join the nearest one."""
        prints = self._cluster_prints(labels)
        people = same_people(prints, summed(self._refiner.sums, labels), self._voices)
        durations = np.bincount(people[labels], self._local.lengths)
        kept = np.flatnonzero(durations >= min(_SHORTEST_SPEAKER, durations.max()))
        merged = summed(prints, people)
        people = _nearest(merged, merged[kept])[people]
        return people[labels], summed(prints, people)

    def _split(self, count: int) -> Ints:
        """`count` clusters, from every crop: more people are wanted than the first look told apart."""
        size = self._voices.crop // 25
        pieces = [
            part for members in self._tracks for part in np.array_split(members, -(-len(members) // size))
        ]
        return _labelled(pieces, so_many_people(self._voiceprints(pieces, looks=1), count))

    def labels(self, count: Count) -> Ints:
        """The speaker of each block."""
        labels = self._refiner.refined(self._first_guess(), _ROUNDS[0])
        for label, (start, end) in enumerate(self._refiner.strangers(labels), labels.max() + 1):
            labels[start:end] = label
        labels, prints = self._people(renumbered(labels))
        if count.most and len(prints) > count.most:
            durations = np.bincount(labels, self._local.lengths)
            labels = so_many_people(prints * (durations / prints[:, 0])[:, None], count.most)[labels]
        elif len(prints) < count.fewest:
            labels = self._split(count.fewest)
        refined = renumbered(self._refiner.refined(labels, _ROUNDS[1]))
        return refined if refined.max() + 1 >= count.fewest else labels


def _labelled(pieces: list[Ints], labels: Ints) -> Ints:
    """For each block, the label of the piece that holds it."""
    return np.repeat(labels, [len(piece) for piece in pieces])[np.argsort(np.concatenate(pieces))]


def _nearest(prints: Floats, clusters: Floats) -> Ints:
    return (prints[:, 1:] @ unit(clusters[:, 1:]).T).argmax(axis=1)


def _overlap_labels(local: LocalSpeech, labels: Ints) -> Ints:
    """Someone who speaks over another is who their track is nearby; failing that, the nearest other person."""
    chosen = np.full(len(local.overlaps), -1)
    centres, members = local.blocks.mean(axis=1), groups(local.tracks)
    # Tracks with the most speech of their own choose first.
    for index in np.argsort(
        [-len(members.get(track, ())) for track in local.overlap_tracks.tolist()], kind="stable"
    ):
        (start, end), track = local.overlaps[index], local.overlap_tracks[index]
        others = slice(max(0, index - 3), index + 4)
        taken = chosen[others][(local.overlaps[others, 0] < end) & (local.overlaps[others, 1] > start)]
        place = np.searchsorted(centres, start)
        near = np.arange(max(0, place - 500), min(len(centres), place + 500))
        near = near[(labels[near, None] != taken).all(axis=1)]
        if len(near):
            distances = np.abs(centres[near] - (start + end) / 2) + 1e9 * (local.tracks[near] != track)
            chosen[index] = labels[near[distances.argmin()]]
    return chosen


def diarize(
    spectrogram: Spectrogram, acoustics: Acoustics, activity: Flags, voices: VoiceModel, count: Count
) -> list[Ints]:
    local = LocalSpeech.of(activity)
    if not len(local.blocks):
        return []
    labels = _Diarizer(spectrogram, acoustics, local, voices).labels(count)
    spans = np.concatenate([local.blocks, local.overlaps])
    everyone = groups(np.concatenate([labels, _overlap_labels(local, labels)]))
    return [spans[members] for label, members in everyone.items() if label >= 0]
