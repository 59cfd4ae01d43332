"""One audio stream as blocks of mono samples at 16 kHz."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import cast

import av
import numpy as np

from quiparle.arrays import Floats
from quiparle.audio import SAMPLE_RATE
from quiparle.audio.channels import Mixer, Resampler, as_floats, channel_weights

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
