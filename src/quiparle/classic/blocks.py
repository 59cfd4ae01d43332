"""Speech cut into short blocks, and the search for each block's speaker among those nearby."""

from collections.abc import Callable, Iterator

import numpy as np

from quiparle.audio.features import Spectrogram
from quiparle.core.arrays import Floats, Ints
from quiparle.stats.gaussian import Gaussians
from quiparle.stats.viterbi import switching, viterbi

CEPSTRA = 20
_BLOCKS_IN_CACHE = 256
_PART = 8 * 60 * 100


def parts_of(durations: Floats | Ints) -> Ints:
    """For each of a sequence of stretches, which of the equal parts of about 8 minutes it lies in.

    Each part is clustered alone, and the parts' speakers are then linked. That keeps the cost linear, and
    keeps a speaker's moods from gathering, over hours, enough evidence to pass for several people.
    """
    starts = durations.cumsum() - durations
    return (starts * max(1, round(durations.sum() / _PART)) // durations.sum()).astype(np.int64)


def block_sums(spectrogram: Spectrogram, blocks: Ints, family: Gaussians) -> Floats:
    """The summed moments of each span's cepstra."""
    sums = np.empty((len(blocks), 1 + family.dimension + len(family.pairs[0])), np.float32)
    for first in range(0, len(blocks), _BLOCKS_IN_CACHE):
        starts, ends = blocks[first : first + _BLOCKS_IN_CACHE].T[:, :, None]
        frames = starts + np.arange((ends - starts).max())
        cepstra = spectrogram.cepstra(np.minimum(frames, ends - 1), family.dimension)
        sums[first : first + len(frames)] = family.sums(cepstra, frames < ends)
    return sums


def zones(labels: Ints, size: int) -> Iterator[tuple[slice, slice, Ints]]:
    """Each zone of blocks, that zone with its two neighbours, and the clusters heard in the three.

    Deciding among those alone keeps the cost from growing with a long recording's cast.
    """
    for first in range(0, len(labels), size):
        around = slice(max(0, first - size), first + 2 * size)
        yield slice(first, first + size), around, np.unique(labels[around])


def resegmented(
    labels: Ints, score: Callable[[slice, slice, Ints], Floats], penalties: Floats, zone: int
) -> Ints:
    """The best labels by Viterbi, where a change before each block costs its penalty.

    `score` gives the log likelihoods [block, cluster] for one of the `zones`.
    """
    decoded = labels.copy()
    for here, around, clusters in zones(labels, zone):
        if len(clusters) > 1:
            scores = score(here, around, clusters)
            if here.start:
                scores[0, clusters != decoded[here.start - 1]] -= penalties[here.start]
            decoded[here] = clusters[viterbi(scores, switching(len(clusters), 1), penalties[here])]
    return decoded
