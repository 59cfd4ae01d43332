"""Any stretch of a recording at once, on the clock that its results were timed by."""

import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from quiparle.audio import SAMPLE_RATE
from quiparle.audio.decode import open_audio
from quiparle.audio.encode import encode
from quiparle.audio.media import Media, choose_streams
from quiparle.audio.mixing import as_floats, mix_tracks, track_blocks
from quiparle.audio.timing import Clock, frames_from
from quiparle.core.arrays import Floats

SAMPLE_BYTES = 2

_RUN_UP = 1.0  # seconds decoded before a target: a lossy frame leans on those before it
_TAIL = 2.0
_DRIFT = 0.05

# What browsers play and seek exactly, by FFmpeg's first name for the container.
_NATIVE = {
    "wav": ("audio/wav", {"pcm_u8", "pcm_s16le", "pcm_s24le", "pcm_f32le"}),
    "flac": ("audio/flac", {"flac"}),
    "ogg": ("audio/ogg", {"opus", "vorbis"}),
    "mov": ("audio/mp4", {"aac"}),
    "matroska": ("audio/webm", {"opus", "vorbis"}),
    "mp3": ("audio/mpeg", {"mp3"}),
}


def _pcm(samples: Floats) -> bytes:
    return (samples.clip(-1, 1) * 32767).round().astype("<i2").tobytes()


def _track_from(container: InputContainer, number: int, position: int) -> Iterator[Floats]:
    zero = max(0, container.start_time or 0) / av.time_base
    stamped = frames_from(container, number, zero + position / SAMPLE_RATE - _RUN_UP)
    frames = ((None if time is None else time - zero, frame) for time, frame in stamped)
    first = next((timed for timed in frames if timed[0] is not None), None)
    if first is None or first[0] is None:
        return
    early = position - round(first[0] * SAMPLE_RATE)
    for missing in range(-early, 0, -SAMPLE_RATE):
        yield np.zeros(min(missing, SAMPLE_RATE), np.float32)
    for block in track_blocks(Clock().align(chain([first], frames), first[0])):
        if len(block) > early:
            yield block[max(0, early) :]
        early -= len(block)


class _Seeker:
    """Jumps by the container's timestamps. It stays open, since FFmpeg indexes an MP3 as it seeks."""

    def __init__(self, media: Media, stream: int | None, cleanup: ExitStack) -> None:
        self.first = cleanup.enter_context(media.open())
        numbers = choose_streams(self.first, stream, media.label)
        containers = [self.first, *(cleanup.enter_context(media.open()) for _ in numbers[1:])]
        self._tracks = list(zip(containers, numbers, strict=True))
        self._blocks: Iterator[Floats] = iter(())
        self._position, self._rest = -1, b""

    def read(self, position: int, count: int) -> bytes:
        if position != self._position:
            tracks = [_track_from(container, number, position) for container, number in self._tracks]
            self._blocks, self._rest = tracks[0] if len(tracks) == 1 else mix_tracks(tracks), b""
        size = count * SAMPLE_BYTES
        while len(self._rest) < size and (block := next(self._blocks, None)) is not None:
            self._rest += _pcm(block)
        data, self._rest = self._rest[:size], self._rest[size:]
        self._position = position + len(data) // SAMPLE_BYTES  # if damage cut it short, the next read seeks
        return data

    def ends_at(self, length: int) -> bool:
        """Timestamps that were reset, or frames that were lost uncounted, move the end."""
        tail = min(length, round(_TAIL * SAMPLE_RATE))
        found = len(self.read(length - tail, tail + SAMPLE_RATE)) // SAMPLE_BYTES
        return abs(found - tail) <= _DRIFT * SAMPLE_RATE


class _Spool:
    """Decodes from the start, as far as anyone has asked, into a temporary file that has no name."""

    def __init__(self, path: Path, stream: int | None, cleanup: ExitStack) -> None:
        self._blocks = cleanup.enter_context(open_audio(path, stream=stream)).blocks()
        self._file = cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115

    def read(self, position: int, count: int) -> bytes:
        size = self._file.seek(0, 2)
        while size < (position + count) * SAMPLE_BYTES and (block := next(self._blocks, None)) is not None:
            size += self._file.write(_pcm(block))
        self._file.seek(position * SAMPLE_BYTES)
        return self._file.read(count * SAMPLE_BYTES)


def _native_type(container: InputContainer) -> str | None:
    stream = container.streams.audio[0]
    kind = container.format.name.partition(",")[0]
    media_type, codecs = _NATIVE.get(kind, (None, set()))
    if len(container.streams.audio) > 1 or stream.codec.canonical_name not in codecs or stream.channels > 2:
        return None
    if (stream.start_time or 0) * (stream.time_base or 0) > 2 * _DRIFT:
        return None
    if kind == "mp3":  # browsers seek by byte, which at a variable bit rate is seconds off
        sizes = [packet.size for packet in islice(container.demux(stream), 4000) if packet.size]
        return media_type if sizes and max(sizes) - min(sizes) <= 1 else None
    return media_type


class Playback:
    """A recording of a known duration as 16-bit mono at 16 kHz, for any number of threads.

    `native_type` is the file's media type if a browser that plays it as it is will keep the same clock.
    """

    def __init__(self, path: Path, stream: int | None, duration: float) -> None:
        self.length = round(duration * SAMPLE_RATE)
        self._lock = threading.Lock()
        self._reader: _Seeker | _Spool
        with ExitStack() as cleanup:
            self._reader = seeker = _Seeker(Media(path, cleanup), stream, cleanup)
            try:
                self.native_type = _native_type(seeker.first)
            except av.FFmpegError:
                self.native_type = None
            if not seeker.ends_at(self.length):
                self._reader, self.native_type = _Spool(path, stream, cleanup), None
            # A response may outlast any cache, so the files close when the last user lets go.
            weakref.finalize(self, cleanup.pop_all().close)

    def read(self, position: int, count: int) -> bytes:
        """Always `count` samples: silence makes up for a file that has become shorter."""
        with self._lock:
            return self._reader.read(position, count).ljust(count * SAMPLE_BYTES, b"\0")

    def flac(self, start: float, end: float) -> bytes:
        """As much as there is between two times."""
        first, last = max(0, round(start * SAMPLE_RATE)), min(self.length, round(end * SAMPLE_RATE))
        return encode(as_floats(np.frombuffer(self.read(first, max(0, last - first)), "<i2")), "flac")
