"""Finding the changes that the segmentation missed, with one Gaussian for each speaker."""

from functools import partial

import numpy as np

from quiparle.arrays import Floats, Ints
from quiparle.audio.spectrogram import Spectrogram
from quiparle.diarization.blocks import CEPSTRA, block_sums, redecoded, speaker_cepstra, zones
from quiparle.diarization.local import LocalSpeech
from quiparle.stats.agglomeration import renumbered, summed
from quiparle.stats.gaussian import Gaussians
from quiparle.stats.mixture import Mixture
from quiparle.timeline import runs, smoothed, tidied

FAMILY = Gaussians(CEPSTRA, full=True)
_ZONE = 1200
_FOLDS = 5
_PRIOR_FRAMES = 100
_ENOUGH_FRAMES = 300
_CHAIN_PENALTY = 1.1
_STRANGE = 0.0
_STRANGE_BLOCKS = 10
_LOYALTY = 0.5
"""Log likelihood per frame in favour of the cluster that a block's voiceprint chose."""


class Refiner:
    def __init__(self, spectrogram: Spectrogram, local: LocalSpeech) -> None:
        self._local = local
        self._penalties = local.penalties()
        self.sums = block_sums(local.blocks, partial(speaker_cepstra, spectrogram), FAMILY)
        self._folds = local.tracks // 3 % _FOLDS

    def chains(self, longest: int) -> Ints:
        """Each block's track, where up to that many which plainly carry one voice across windows are one."""
        blocks, windows = self._local.blocks, self._local.tracks // 3
        tracks = renumbered(self._local.tracks)
        edges = np.flatnonzero((np.diff(windows) == 1) & (blocks[1:, 0] == blocks[:-1, 1]))
        sums = summed(self.sums, tracks).astype(np.float64)
        pairs = np.column_stack([tracks[edges], tracks[edges + 1]])
        pairs = pairs[sums[pairs, 0].min(axis=1) >= _PRIOR_FRAMES]
        firsts, lengths = np.arange(len(sums)), np.ones(len(sums), int)
        for before, after in pairs[FAMILY.bic(sums[pairs[:, 0]], sums[pairs[:, 1]], _CHAIN_PENALTY) < 0]:
            if lengths[before] < longest:
                firsts[after], lengths[after] = firsts[before], lengths[before] + 1
        return firsts[tracks]

    def _scores(self, labels: Ints, here: slice, around: slice, clusters: Ints) -> Floats:
        """A block is judged by Gaussians fitted without its own window, which would vouch for its errors."""
        cells = self._folds[around] * len(clusters) + np.searchsorted(clusters, labels[around])
        by_fold = summed(self.sums[around], cells, _FOLDS * len(clusters)).reshape(_FOLDS, len(clusters), -1)
        totals = by_fold.sum(axis=0, dtype=np.float64)
        prior = _PRIOR_FRAMES * totals.sum(axis=0) / totals[:, 0].sum()
        scores = np.empty((len(labels[here]), len(clusters)), np.float32)
        for fold, own in enumerate(by_fold):
            others = totals - own
            sums = np.where(others[:, :1] < _ENOUGH_FRAMES, totals, others) + prior
            judged = self._folds[here] == fold
            gaussians = Mixture(np.ones(len(clusters)), *FAMILY.estimate(sums))
            scores[judged] = self.sums[here][judged] @ gaussians.coefficients
        return scores

    def refined(self, labels: Ints, rounds: int) -> Ints:
        """Each block's cluster, after decoding again that many times."""
        current = labels

        def score(here: slice, around: slice, clusters: Ints) -> Floats:
            loyalty = _LOYALTY * self.sums[here, :1] * (labels[here, None] == clusters)
            return self._scores(current, here, around, clusters) + loyalty

        for _ in range(rounds):
            current = redecoded(current, score, self._penalties, _ZONE)
        return current

    def strangers(self, labels: Ints) -> Ints:
        """Runs of blocks that their speaker's Gaussian describes no better than everybody's does.

        Someone who speaks once, with no change heard by the segmentation, shows up only like this.
        """
        margins = np.empty(len(labels))
        for here, around, clusters in zones(labels, _ZONE):
            scores = self._scores(labels, here, around, clusters)
            own = scores[np.arange(len(scores)), np.searchsorted(clusters, labels[here])]
            everybody = Mixture(
                np.ones(1), *FAMILY.estimate(self.sums[around].sum(axis=0, dtype=np.float64)[None])
            )
            margins[here] = own - self.sums[here] @ everybody.coefficients[:, 0]
        strange = smoothed(margins, _STRANGE_BLOCKS) < _STRANGE * smoothed(self.sums[:, 0], _STRANGE_BLOCKS)
        return runs(tidied(strange, 3, _STRANGE_BLOCKS))
