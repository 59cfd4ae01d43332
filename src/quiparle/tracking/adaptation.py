"""What a first pass has learnt: how each person sounds in this very recording."""

import numpy as np

from quiparle.arrays import Floats, Ints
from quiparle.audio.features import cepstra
from quiparle.audio.spectrogram import Spectrogram
from quiparle.diarization.blocks import block_sums
from quiparle.stats.agglomeration import summed
from quiparle.stats.gaussian import Gaussians
from quiparle.stats.mixture import Mixture
from quiparle.tracking.units import BLOCK

_FAMILY = Gaussians(20, full=True)
_FOLDS, _FOLD_BLOCKS = 5, 20
_PRIOR_FRAMES = 300
_CLIPPED = 3
_TRUSTED = 3  # frames of a block that count as independent


class Adapter:
    def __init__(self, spectrogram: Spectrogram, blocks: Ints) -> None:
        self._sums = block_sums(
            blocks, lambda frames: cepstra(spectrogram[frames], 1 + _FAMILY.dimension)[..., 1:], _FAMILY
        )
        self._folds = np.arange(len(blocks)) // _FOLD_BLOCKS % _FOLDS

    def log_ratios(self, labels: Ints, people: int) -> Floats:
        """[block, person]: how much better the Gaussian of a person's blocks fits than that of the
        blocks with a negative label, and that of all blocks.

        A block is judged without its neighbours, which would vouch for its errors.
        """
        cells = self._folds * (1 + people) + np.where(labels < 0, people, labels)
        by_fold = summed(self._sums.astype(np.float64), cells, _FOLDS * (1 + people))
        by_fold = by_fold.reshape(_FOLDS, 1 + people, -1)
        overall = by_fold.sum(axis=(0, 1))
        ratios = np.zeros((len(labels), people), np.float32)
        for fold, own in enumerate(by_fold):
            others = by_fold.sum(axis=0) - own
            sums = np.vstack([others, others.sum(axis=0)]) + _PRIOR_FRAMES * overall / overall[0]
            gaussians = Mixture(np.ones(len(sums)), *_FAMILY.estimate(sums))
            scores = self._sums[self._folds == fold] @ gaussians.coefficients
            ratios[self._folds == fold] = scores[:, :people] - scores[:, people:].max(axis=1, keepdims=True)
        return _TRUSTED * (ratios / BLOCK).clip(-_CLIPPED, _CLIPPED)
