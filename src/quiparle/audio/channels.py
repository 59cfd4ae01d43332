"""From samples in any type, channels and rate to mono floats at 16 kHz."""

from collections.abc import Sequence
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from quiparle.arrays import Floats
from quiparle.audio import SAMPLE_RATE

# The usual downmix: dialogue is in the centre, and the subwoofer has none.
_SURROUND_WEIGHTS = {"FC": 1.0, "FL": 0.707, "FR": 0.707, "LFE": 0.0, "LFE2": 0.0}
_LARGEST_SAMPLE = 2.0**32  # floats are sometimes saved on the scale of integers
_CLEAR_CORRELATION = 0.3


def as_floats(samples: NDArray[Any]) -> Floats:
    """A float32 copy with full scale at 1, and silence in place of what is not a plausible number."""
    with np.errstate(over="ignore", invalid="ignore"):
        floats = samples.astype(np.float32, order="C")
    if samples.dtype.kind != "f":
        floats *= 2.0 ** (1 - 8 * samples.dtype.itemsize)
        if samples.dtype.kind == "u":
            floats -= 1
    elif not -_LARGEST_SAMPLE < floats.min() <= floats.max() < _LARGEST_SAMPLE:
        floats[~(np.abs(floats) < _LARGEST_SAMPLE)] = 0
    return floats


def channel_weights(names: Sequence[str]) -> list[float]:
    """How much each channel counts, given FFmpeg's names for the loudspeakers."""
    if "FC" in names and "LFE" in names:
        return [_SURROUND_WEIGHTS.get(name, 0.5) for name in names]
    return [1.0] * len(names)


class Mixer:
    """Mixes channels so that a voice keeps its level and is never cancelled.

    A channel that opposes the others is turned over. The gain makes the mix the mean of channels that
    are copies of each other, and the sum of channels that are unrelated or silent.
    """

    def __init__(self, weights: Sequence[float]) -> None:
        self._weights = np.array(weights)
        self._signs = np.ones(len(weights))
        self._powers = np.zeros(2)  # of the channels apart and of their sum, over the last few blocks

    def mix(self, channels: Floats) -> Floats:
        """[channel, sample] to [sample]."""
        if len(channels) == 1:
            return channels[0]
        # einsum, because a matrix product would wake the threads of BLAS.
        some = channels[:, ::7].astype(np.float64)
        some -= some.mean(axis=1, keepdims=True)
        covariance = np.einsum("in,jn->ij", some, some)
        for channel in range(1, len(channels)):
            earlier = (self._weights * self._signs)[:channel]
            agreement = earlier @ covariance[:channel, channel]
            powers = earlier @ covariance[:channel, :channel] @ earlier * covariance[channel, channel]
            if agreement**2 > _CLEAR_CORRELATION**2 * powers > 0:
                self._signs[channel] = np.sign(agreement)
        weights = self._weights * self._signs
        self._powers *= 0.8
        self._powers += self._weights @ covariance.diagonal(), weights @ covariance @ weights
        apart, together = self._powers
        gain = apart / together if together > apart else 1.0
        return np.einsum("i,in->n", (gain * weights).astype(np.float32), channels)


def mono_frame(samples: Floats, rate: int) -> av.AudioFrame:
    frame = av.AudioFrame.from_ndarray(
        np.ascontiguousarray(samples, np.float32)[None], format="flt", layout="mono"
    )
    frame.sample_rate = rate
    return frame


class Resampler:
    """Brings one continuous run of mono samples to 16 kHz, without delay."""

    def __init__(self, rate: int) -> None:
        self._rate = rate
        self._filter = av.AudioResampler("flt", "mono", SAMPLE_RATE, threads=1)

    def feed(self, samples: Floats) -> list[Floats]:
        if self._rate == SAMPLE_RATE:
            return [samples]
        return self._pull(mono_frame(samples, self._rate))

    def finish(self) -> list[Floats]:
        return self._pull(None)

    def _pull(self, frame: av.AudioFrame | None) -> list[Floats]:
        return [np.array(out.to_ndarray()[0], np.float32) for out in self._filter.resample(frame)]
