"""From frames in any type, channels and rate to blocks of mono floats at 16 kHz."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, cast

import av
import numpy as np
from numpy.typing import NDArray

from quiparle.audio import SAMPLE_RATE
from quiparle.core.arrays import Floats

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


BLOCK_SECONDS = 4
BLOCK = BLOCK_SECONDS * SAMPLE_RATE

_OVERSHOOT = 2.0
_SAMPLE_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}


def track_blocks(aligned: Iterable[av.AudioFrame | float]) -> Iterator[Floats]:
    """Convert what `Clock.align` yields."""
    rate, names, mixer, resampler = 0, [""], Mixer([]), Resampler(SAMPLE_RATE)
    time, written = 0.0, 0  # seconds that came in, and samples that went out
    for item in chain(_gathered(aligned), [0.0]):
        if isinstance(item, float) or item.sample_rate != rate:
            # A run ends. Whatever the resampler rounded is made up for here, so that errors never add up.
            time += item if isinstance(item, float) else 0
            for block in resampler.finish():
                written += len(block)
                yield block
            while (missing := round(time * SAMPLE_RATE) - written) > 0:
                written += min(missing, BLOCK)
                yield np.zeros(min(missing, BLOCK), np.float32)
            excess = -missing
            rate = rate if isinstance(item, float) else item.sample_rate
            resampler = Resampler(rate)
        if isinstance(item, float):
            continue
        if (current := [channel.name for channel in item.layout.channels]) != names:
            names, mixer = current, Mixer(channel_weights(current))
        time += item.samples / rate
        for block in resampler.feed(mixer.mix(_channels(item))):
            block, excess = block[excess:], max(0, excess - len(block))
            if len(block):
                written += len(block)
                yield block


def _gathered(aligned: Iterable[av.AudioFrame | float]) -> Iterator[av.AudioFrame | float]:
    """Join frames of one format into long ones: a frame lasts 20 ms, and each conversion has a cost."""
    fifo, room = av.AudioFifo(), 0
    for item in aligned:
        if not isinstance(item, float):
            item.pts = None
            if room > 0:
                try:
                    fifo.write(item)
                except ValueError:  # the format changes
                    pass
                else:
                    room -= item.samples
                    continue
        if joined := fifo.read():
            yield joined
        room = 0
        if isinstance(item, float) or 2 * item.samples > BLOCK_SECONDS * item.sample_rate:
            yield item
        else:
            fifo, room = av.AudioFifo(), BLOCK_SECONDS * item.sample_rate - item.samples
            fifo.write(item)
    if joined := fifo.read():
        yield joined


def _channels(frame: av.AudioFrame) -> Floats:
    """[channel, sample]."""
    kind, count = _SAMPLE_TYPES[frame.format.packed.name], frame.layout.nb_channels
    planes = cast(list[bytes], frame.planes)  # they are buffers, which their stubs do not say
    if frame.format.is_planar:
        channels = as_floats(np.stack([np.frombuffer(plane, kind, frame.samples) for plane in planes]))
        # Lossy decoders give planar floats, and make of a flipped bit a burst 100 dB over full scale.
        return channels.clip(-_OVERSHOOT, _OVERSHOOT, out=channels)
    return as_floats(np.frombuffer(planes[0], kind, frame.samples * count).reshape(-1, count).T)


def mix_tracks(tracks: list[Iterator[Floats]]) -> Iterator[Floats]:
    """Mix tracks that share a clock; one that ends early goes on as silence."""
    mixer = Mixer([1.0] * len(tracks))
    rests: list[Floats] = [np.zeros(0, np.float32)] * len(tracks)
    while True:
        for number, track in enumerate(tracks):
            while len(rests[number]) < BLOCK and (block := next(track, None)) is not None:
                rests[number] = np.concatenate([rests[number], block])
        length = min(BLOCK, max(map(len, rests)))
        if not length:
            return
        yield mixer.mix(np.stack([np.pad(rest[:length], (0, max(0, length - len(rest)))) for rest in rests]))
        rests = [rest[length:] for rest in rests]
