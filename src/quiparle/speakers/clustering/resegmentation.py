"""Resegmentation: finding the changes that the segmentation missed, with one Gaussian for each speaker."""

import numpy as np

from quiparle.audio.features import Spectrogram
from quiparle.core.arrays import Floats, Ints, renumbered, smoothed, summed
from quiparle.core.frames import runs, tidied
from quiparle.speakers.clustering.blocks import CEPSTRA, block_sums, resegmented, zones
from quiparle.speakers.clustering.tracks import LocalSpeech
from quiparle.stats.gaussian import Gaussians
from quiparle.stats.mixture import Mixture, held_out_scores

FAMILY = Gaussians(CEPSTRA, full=True)
_ZONE = 1200
_FOLDS = 5
_PRIOR_FRAMES = 100
_ENOUGH_FRAMES = 300
_CHAIN_PENALTY = 1.1
_STRANGE_BLOCKS = 10
_LABEL_PRIOR = 0.5
"""Log likelihood per frame in favour of the cluster that a block's voiceprint chose."""


class Resegmenter:
    def __init__(self, spectrogram: Spectrogram, local: LocalSpeech) -> None:
        self._local = local
        self._penalties = local.penalties()
        self.sums = block_sums(spectrogram, local.blocks, FAMILY)
        self._folds = local.tracks // 3 % _FOLDS

    def chains(self, longest: int) -> Ints:
        """Each block's track, where up to that many which plainly carry one voice across windows are one.

        window   |0         |1         |2         |
        track    |a---------|d---  e---|g---------|
        chain     a-------------   e-------------
        """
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
        """Log likelihoods [block, cluster] in a zone. The blocks of one window share a fold."""
        cells = self._folds[around] * len(clusters) + np.searchsorted(clusters, labels[around])
        by_fold = summed(self.sums[around], cells, _FOLDS * len(clusters)).reshape(_FOLDS, len(clusters), -1)
        overall = by_fold.sum(axis=(0, 1), dtype=np.float64)
        prior = _PRIOR_FRAMES * overall / overall[0]
        return held_out_scores(FAMILY, by_fold, self.sums[here], self._folds[here], prior, _ENOUGH_FRAMES)

    def labels(self, labels: Ints, rounds: int) -> Ints:
        """Each block's cluster, after decoding again that many times."""
        current = labels

        def score(here: slice, around: slice, clusters: Ints) -> Floats:
            prior = _LABEL_PRIOR * self.sums[here, :1] * (labels[here, None] == clusters)
            return self._scores(current, here, around, clusters) + prior

        for _ in range(rounds):
            current = resegmented(current, score, self._penalties, _ZONE)
        return current

    def strangers(self, labels: Ints) -> Ints:
        """Runs of blocks that their speaker's Gaussian describes no better than everybody's does.

        Someone who speaks once, with no change heard by the segmentation, shows up only like this.
        """
        margins = np.empty(len(labels))
        for here, around, clusters in zones(labels, _ZONE):
            scores = self._scores(labels, here, around, clusters)
            own = scores[np.arange(len(scores)), np.searchsorted(clusters, labels[here])]
            everybody = Mixture.each(FAMILY, self.sums[around].sum(axis=0, dtype=np.float64)[None])
            margins[here] = own - self.sums[here] @ everybody.coefficients[:, 0]
        return runs(tidied(smoothed(margins, _STRANGE_BLOCKS) < 0, 3, _STRANGE_BLOCKS))
