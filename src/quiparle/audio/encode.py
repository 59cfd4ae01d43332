"""Mono samples at 16 kHz as the bytes of a compressed file."""

import io
from typing import Literal, cast

import av
import numpy as np

from quiparle.arrays import Floats
from quiparle.audio import SAMPLE_RATE
from quiparle.audio.channels import mono_frame

Codec = Literal["flac", "opus", "mp3", "aac", "mulaw"]

# Each container records its encoder's delay, so the samples come back at the time they went in.
_FORMATS = {  # container, encoder, sample rate, default bit rate
    "flac": ("flac", "flac", SAMPLE_RATE, 0),
    "opus": ("ogg", "libopus", SAMPLE_RATE, 24_000),
    "mp3": ("mp3", "libmp3lame", SAMPLE_RATE, 48_000),
    "aac": ("mp4", "aac", SAMPLE_RATE, 48_000),
    "mulaw": ("wav", "pcm_mulaw", 8_000, 0),
}


def encode(samples: Floats, codec: Codec, bit_rate: int | None = None) -> bytes:
    """A file that `read_audio` reads back in step with `samples`. AAC may add under 64 ms at the end.

    Samples beyond full scale are clipped. `bit_rate` is in bits per second; FLAC and µ-law ignore it.
    """
    container_name, encoder, rate, default_bit_rate = _FORMATS[codec]
    file = io.BytesIO()
    with av.open(file, "w", format=container_name) as container:
        stream = cast(av.AudioStream, container.add_stream(encoder, rate=rate, layout="mono"))
        stream.bit_rate = bit_rate or default_bit_rate
        stream.codec_context.thread_count = 1
        container.start_encoding()
        if len(samples):
            frame = mono_frame(np.clip(samples, -1, 1), SAMPLE_RATE)
            frame.pts = 0
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return file.getvalue()
