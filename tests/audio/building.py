"""Builds the files that the decoding tests read."""

import io
from fractions import Fraction

import av
import numpy as np

RATE = 16_000


def sound(seconds, rate=RATE, seed=0):
    """A chord that never repeats. It can be computed at any rate, so no resampler vouches for itself."""
    random = np.random.default_rng(seed)
    time = np.arange(round(seconds * rate)) / rate
    pitches, phases = random.uniform(150, 1500, (5, 1)), random.uniform(0, 6, (5, 1))
    return (0.1 * np.sin(2 * np.pi * pitches * time + phases).sum(axis=0)).astype(np.float32)


def likeness(samples, clean, start=0.05, end=None):
    """Signal to error in dB between two times. A shift of a single sample brings it under 15."""
    part = slice(round(start * RATE), round(end * RATE) if end else len(clean) - 1600)
    return 10 * np.log10(np.sum(clean[part] ** 2) / (np.sum((samples[part] - clean[part]) ** 2) + 1e-12))


def delay(samples, clean, start, reach=0.3):
    """How late the second of `clean` that begins at `start` comes in `samples`."""
    first, margin = round(start * RATE), round(reach * RATE)
    around = samples[first - margin : first + RATE + margin]
    return (np.correlate(around, clean[first : first + RATE]).argmax() - margin) / RATE


def build(
    tracks, container, codec, *, rate=RATE, layout=None, retime=None, video=0, prepare=None, options=None
):
    """The bytes of a file with one stream for each track, of shape [sample] or [channel, sample].

    `retime(seconds)` gives a packet another time, or None to drop it. `video` adds that many seconds of
    pictures. `prepare(file)` is called before the header is written.
    """
    data = io.BytesIO()
    with av.open(data, "w", format=container, options=options, metadata_errors="surrogateescape") as file:
        tracks = [np.atleast_2d(track) for track in (tracks if isinstance(tracks, list) else [tracks])]
        streams = [file.add_stream(codec, rate, layout=layout or f"{len(track)}c") for track in tracks]
        pictures = file.add_stream("mpeg4", 5, width=32, height=32) if video else None
        if prepare:
            prepare(file)
        packets = []
        for stream, track in zip(streams, tracks, strict=True):
            stream.bit_rate = 64_000 * len(track)
            interleaved = np.ascontiguousarray(track.T, np.float32).reshape(1, -1)
            frame = av.AudioFrame.from_ndarray(interleaved, format="flt", layout=stream.layout)
            frame.sample_rate, frame.pts, frame.time_base = rate, 0, Fraction(1, rate)
            fifo = av.AudioFifo()
            fifo.write(frame)
            for piece in [*fifo.read_many(rate // 50, partial=True), None]:
                packets += _retimed(stream.encode(piece), retime)
        if pictures:
            for number in range(5 * video):
                picture = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))
                picture.pts = number
                packets += pictures.encode(picture)
            packets += pictures.encode(None)
        file.mux(sorted(packets, key=lambda packet: (packet.pts or 0) * (packet.time_base or 0)))
    return data.getvalue()


def _retimed(packets, retime):
    for packet in packets:
        if retime:
            if (time := retime(float(packet.pts * packet.time_base))) is None:
                continue
            packet.pts = packet.dts = round(time / packet.time_base)
        yield packet
