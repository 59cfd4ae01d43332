"""What every method finds: clusters of speech, one for each speaker."""

from dataclasses import dataclass

import numpy as np

from quiparle.arrays import Floats, Ints


@dataclass(frozen=True)
class Segment:
    spans: Ints
    profile: Floats


@dataclass(frozen=True)
class Cluster:
    spans: Ints
    """All its speech, overlaps included."""

    segments: tuple[Segment, ...] = ()
    """Those parts of it whose voiceprints the method computed on its way."""

    @property
    def profile(self) -> Floats:
        return np.sum([segment.profile for segment in self.segments], axis=0)
