"""Profiles: a voice's voiceprint in each band, `[band, 1 + dimension]`. Those of one person add up.

A band in which the voice was not heard has mass 0.
"""

from collections.abc import Sequence

import numpy as np

from quiparle.arrays import Floats
from quiparle.result import Band

BANDS: tuple[Band, ...] = ("wide", "narrow")


def profiles_of(prints: Floats, bands: Sequence[Band]) -> Floats:
    """A profile for each voiceprint."""
    profiles = np.zeros((len(prints), len(BANDS), prints.shape[1]), np.float32)
    profiles[np.arange(len(prints)), [BANDS.index(band) for band in bands]] = prints
    return profiles
