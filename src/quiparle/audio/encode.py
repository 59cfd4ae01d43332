"""Mono samples at 16 kHz as the bytes of a compressed file."""

import io
from collections.abc import Iterable
from typing import Literal, cast

import av
import numpy as np

from quiparle.audio import SAMPLE_RATE
from quiparle.audio.mixing import mono_frame
from quiparle.core.arrays import Floats

Codec = Literal["flac", "opus", "mp3", "aac", "mulaw", "webm"]

# Each container records its encoder's delay, so the samples come back at the time they went in.
_FORMATS = {  # container, encoder, sample rate, default bit rate
    "flac": ("flac", "flac", SAMPLE_RATE, 0),
    "opus": ("ogg", "libopus", SAMPLE_RATE, 24_000),
    "mp3": ("mp3", "libmp3lame", SAMPLE_RATE, 48_000),
    "aac": ("mp4", "aac", SAMPLE_RATE, 48_000),
    "mulaw": ("wav", "pcm_mulaw", 8_000, 0),
    "webm": ("webm", "libopus", SAMPLE_RATE, 24_000),
}
_OPTIONS = {"webm": {"compression_level": "3", "frame_duration": "60"}}  # six times as fast, for long sound


def encode(samples: Floats | Iterable[Floats], codec: Codec, bit_rate: int | None = None) -> bytes:
    """A file that `read_audio` reads back in step with `samples`. AAC may add under 64 ms at the end.

    They may come in blocks. Those beyond full scale are clipped.
    `bit_rate` is in bits per second; FLAC and µ-law ignore it.
    """
    container_name, encoder, rate, default_bit_rate = _FORMATS[codec]
    file = io.BytesIO()
    with av.open(file, "w", format=container_name) as container:
        stream = cast(av.AudioStream, container.add_stream(encoder, rate, _OPTIONS.get(codec), layout="mono"))
        stream.bit_rate = bit_rate or default_bit_rate
        stream.codec_context.thread_count = 1
        container.start_encoding()
        position = 0
        for block in filter(len, [samples] if isinstance(samples, np.ndarray) else samples):
            frame = mono_frame(np.clip(block, -1, 1), SAMPLE_RATE)
            frame.pts, position = position, position + len(block)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return file.getvalue()
