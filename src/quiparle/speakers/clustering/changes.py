"""Where to cut the speech before it is embedded, since the segmentation misses many changes of speaker.

Embeddings are costly and cepstra are cheap, so chains are cut where their mean cepstra differ most, again
and again. A cut too many costs one embedding; a cut too few loses a speaker.

    chain   aaaaaaaaaaaaaaaaaaaaaaaaaaaa
    first   -----------------|----------
    then    --------|--------|----------
"""

import heapq

import numpy as np

from quiparle.audio.features import Spectrogram
from quiparle.core.arrays import Floats, Ints, groups
from quiparle.core.frames import frames_of
from quiparle.speakers.clustering.tracks import LocalSpeech

_CEPSTRA = 40
_BLOCKS_AT_ONCE = 2000
_SHORTEST = 60
_AT_A_PAUSE = 1.5
_WORTH_A_CUT = 600
"""Hotelling's T² plus the length in frames: a long stretch is cut though it shows no change."""


def cepstral_sums(spectrogram: Spectrogram, local: LocalSpeech) -> Floats:
    """For each block, its frames and their summed cepstra, on axes along which one voice varies alike."""
    sums = []
    for first in range(0, len(local.blocks), _BLOCKS_AT_ONCE):
        some = slice(first, first + _BLOCKS_AT_ONCE)
        cepstra, lengths = spectrogram.cepstra(frames_of(local.blocks[some]), _CEPSTRA), local.lengths[some]
        sums.append(np.add.reduceat(cepstra, lengths.cumsum() - lengths))
    totals = np.concatenate(sums, dtype=np.float64)
    means = totals / local.lengths[:, None]
    # Blocks half a second apart in one chain differ by what is said, and seldom by who says it.
    steps = (means[2:] - means[:-2])[local.chains[2:] == local.chains[:-2]]
    scatter = steps.T @ steps / max(len(steps), 1)
    scatter += (np.trace(scatter) / _CEPSTRA * 6 / (20 + len(steps)) + 1e-2) * np.eye(_CEPSTRA)
    return np.column_stack([local.lengths, totals @ np.linalg.inv(np.linalg.cholesky(scatter)).T])


def _best_cut(blocks: Ints, sums: Floats, local: LocalSpeech) -> tuple[float, int]:
    """How much those blocks ask to be cut, and before which of them; 0 if they are too short."""
    running = sums[blocks].cumsum(axis=0)
    before, after, frames = running[:-1], running[-1] - running[:-1], running[-1, 0]
    if not (allowed := np.minimum(before[:, 0], after[:, 0]) >= _SHORTEST).any():
        return 0, 0
    gaps = ((before[:, 1:] / before[:, :1] - after[:, 1:] / after[:, :1]) ** 2).sum(axis=1)
    paused = local.blocks[blocks[1:], 0] > local.blocks[blocks[:-1], 1]
    scores = allowed * gaps * before[:, 0] * after[:, 0] / frames * np.where(paused, _AT_A_PAUSE, 1)
    return scores.max() + frames, 1 + int(scores.argmax())


def segment_blocks(local: LocalSpeech, sums: Floats, fewest: int, most: float) -> list[Ints]:
    """The blocks of each segment, in order of time. The likeliest changes are cut first."""
    queue: list[tuple[float, int, int, Ints]] = []

    def add(blocks: Ints) -> None:
        worth, place = _best_cut(blocks, sums, local)
        heapq.heappush(queue, (-worth, blocks[0], place, blocks))

    for chain in groups(local.chains).values():
        add(chain)
    while -queue[0][0] > (0 if len(queue) < fewest else _WORTH_A_CUT) and len(queue) < max(most, fewest):
        _, _, place, blocks = heapq.heappop(queue)
        add(blocks[:place])
        add(blocks[place:])
    return [blocks for _, _, _, blocks in sorted(queue, key=lambda item: item[1])]
