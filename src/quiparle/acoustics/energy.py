"""Telling speech from its pauses by loudness alone."""

from quiparle.arrays import Flags, Floats
from quiparle.stats.mixture import Mixture


def loud_frames(loudness: Floats) -> Flags:
    """The frames nearer the louder of two Gaussians fitted to their loudness."""
    levels = Mixture.train(loudness[:, None], 2, iterations=10).means
    return loudness >= levels.mean()
