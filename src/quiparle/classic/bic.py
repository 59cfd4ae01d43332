"""The `bic` and `bic-fast` methods: LIUM's system for the ESTER campaign."""

from functools import partial

import numpy as np

from quiparle.audio.features import Spectrogram
from quiparle.classic.blocks import CEPSTRA, block_sums, parts_of, resegmented
from quiparle.classic.changes import glr_curve, highest_peaks
from quiparle.core.arrays import Flags, Floats, Ints, groups, renumbered, summed
from quiparle.core.frames import cut, frames_of, runs
from quiparle.core.options import SpeakerCount
from quiparle.core.threads import parallel_map
from quiparle.speakers.clusters import Cluster
from quiparle.stats.agglomeration import agglomerate, average_linkage, by_part
from quiparle.stats.gaussian import Gaussians
from quiparle.stats.mixture import Mixture

_BLOCK = 10
_HALF_WINDOW = 25
_LINEAR_PENALTY = {True: 1.3, False: 2.0}
_CLUSTER_PENALTY = {True: 3.1, False: 9.0}
"""Lambda of the two clusterings, with full and with diagonal covariances."""

_REPLAY_PENALTY = 0.3
_LINKED_FRAMES = 3500
_COMPONENTS = 8
_TRAINING_BLOCKS = 1500
_CHANGE_PENALTY = 250.0
_ZONE = 1500


def linear_clusters(segments: Floats, family: Gaussians, penalty: float) -> Ints:
    """Left to right, a segment joins the cluster before it while their BIC is negative."""
    labels, current = np.zeros(len(segments), np.int64), segments[0]
    for index in range(1, len(segments)):
        same = family.bic(current, segments[index], penalty) < 0
        labels[index] = labels[index - 1] + (not same)
        current = current + segments[index] if same else segments[index]
    return labels


def _clusters(sums: Floats, family: Gaussians, count: SpeakerCount) -> Ints:
    changes = highest_peaks(glr_curve(sums, _HALF_WINDOW, family), _HALF_WINDOW)
    labels: Ints = np.searchsorted(changes, np.arange(len(sums)), side="right")
    segments: Floats = summed(sums, labels).astype(np.float64)
    linear = linear_clusters(segments, family, _LINEAR_PENALTY[family.full])
    if linear[-1] + 1 >= count.fewest:
        labels, segments = linear[labels], summed(segments, linear)
    parts = parts_of(segments[:, 0])
    if not parts.any():
        return _hierarchical(segments, family, count)[labels]
    local = by_part(parts, lambda some: _hierarchical(segments[some], family, SpeakerCount(count.fewest)))
    return _linked(summed(segments, local), family, count)[local][labels]


def _hierarchical(segments: Floats, family: Gaussians, count: SpeakerCount) -> Ints:
    """A sound that is played again, such as an advert, is no new evidence, and counts once."""
    sounds = agglomerate(segments, partial(family.bic, penalty=_REPLAY_PENALTY), 0, count.fewest)
    once = summed(segments, sounds) / np.bincount(sounds)[:, None]
    distance = partial(family.bic, penalty=_CLUSTER_PENALTY[family.full])
    return agglomerate(once, distance, 0, count.fewest, count.most)[sounds]


def _linked(clusters: Floats, family: Gaussians, count: SpeakerCount) -> Ints:
    """The speakers of a long recording's parts. BIC parts any two sets that are large enough, so each
    cluster counts for a limited number of frames."""
    limited = clusters * np.minimum(1, _LINKED_FRAMES / clusters[:, :1])

    def distance(one: int, others: Ints) -> Floats:
        return family.bic(limited[one], limited[others], _CLUSTER_PENALTY[family.full])

    return average_linkage(distance, clusters[:, 0], count.fewest, count.most)


def _resegmented(spectrogram: Spectrogram, blocks: Ints, labels: Ints, threads: int) -> Ints:
    def mixture(members: Ints) -> Mixture:
        some = members[:: 1 + len(members) // _TRAINING_BLOCKS]
        return Mixture.train(spectrogram.cepstra(frames_of(blocks[some]), CEPSTRA), _COMPONENTS)

    mixtures = parallel_map(mixture, groups(labels).values(), threads)

    def score(here: slice, around: slice, clusters: Ints) -> Floats:
        features = spectrogram.cepstra(frames_of(blocks[here]), CEPSTRA)
        columns = parallel_map(lambda cluster: mixtures[cluster].log_likelihood(features), clusters, threads)
        lengths = np.diff(blocks[here])[:, 0]
        return np.add.reduceat(np.column_stack(columns), lengths.cumsum() - lengths)

    return resegmented(labels, score, np.full(len(labels), _CHANGE_PENALTY), _ZONE)


def diarize(
    spectrogram: Spectrogram, speech: Flags, count: SpeakerCount, threads: int, *, fast: bool
) -> list[Cluster]:
    blocks = cut(runs(speech), _BLOCK)[0]
    if not len(blocks):
        return []
    family = Gaussians(CEPSTRA, full=not fast)
    labels = _clusters(block_sums(spectrogram, blocks, family), family, count)
    if not fast:
        decoded = renumbered(_resegmented(spectrogram, blocks, labels, threads))
        labels = decoded if decoded.max() + 1 >= count.fewest else labels
    return [Cluster(blocks[members]) for members in groups(labels).values()]
