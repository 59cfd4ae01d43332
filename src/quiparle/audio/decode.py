"""Any recording as a stream of mono samples at 16 kHz, on the clock that a player shows."""

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, BinaryIO, Self

import av
import numpy as np
from av.container import InputContainer

from quiparle.audio import SAMPLE_RATE
from quiparle.audio.headers import states_its_duration
from quiparle.audio.media import Media, choose_streams
from quiparle.audio.mixing import BLOCK_SECONDS, Mixer, Resampler, as_floats, mix_tracks, track_blocks
from quiparle.audio.timing import BARE_FORMATS, Clock, seconds_per_byte, timed_frames
from quiparle.core.arrays import Floats
from quiparle.core.errors import AudioError, UsageError, log
from quiparle.core.paths import unreadable
from quiparle.core.timeline import clock

AudioSource = str | os.PathLike[str] | BinaryIO | np.ndarray[Any, Any]

MAX_HOURS = 48
MAX_CHANNELS = 64
SAMPLE_RATES = range(1_000, 768_001)
_NOTABLE_LOSS = 0.05
_SHORTFALL = 0.5


class Audio(ABC):
    """An open recording. `expected_duration` is what its header says: good for a progress bar, no more."""

    name: str
    expected_duration: float | None

    def __init__(self) -> None:
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    @abstractmethod
    def blocks(self) -> Iterator[Floats]:
        """Mono float32 at 16 kHz, from the start, a few seconds at a time."""


def open_audio(source: AudioSource, *, sample_rate: int | None = None, stream: int | None = None) -> Audio:
    """Open a path, "-" for standard input, a binary file object, or an array with its `sample_rate`.

    `stream` picks an audio stream, counting from 0.
    """
    if isinstance(source, np.ndarray):
        if stream:
            raise UsageError("an array has no streams to choose from")
        return _ArrayAudio(source, sample_rate)
    if sample_rate is not None:
        raise UsageError("sample_rate is for NumPy arrays only: a file states its own")
    return _FileAudio(source, stream)


def read_audio(
    source: AudioSource,
    *,
    sample_rate: int | None = None,
    stream: int | None = None,
    start: float = 0.0,
    end: float | None = None,
) -> Floats:
    """The samples between two times, in one array. Nothing after `end` is decoded."""
    end = math.inf if end is None else end
    if not 0 <= start < end:
        raise UsageError(f"the start ({start:g} s) must be at least 0 and before the end ({end:g} s)")
    first, last = (round(min(time, MAX_HOURS * 3600 + 1) * SAMPLE_RATE) for time in (start, end))
    kept: list[Floats] = [np.zeros(0, np.float32)]
    position = 0
    with open_audio(source, sample_rate=sample_rate, stream=stream) as audio:
        for block in audio.blocks():
            if position + len(block) > first:
                kept.append(block[max(0, first - position) : last - position])
            position += len(block)
            if position >= last:
                break
    return np.concatenate(kept)


def _check_duration(seconds: float, label: str) -> None:
    if seconds > MAX_HOURS * 3600:
        raise AudioError(f"{label} is longer than the limit of {MAX_HOURS} hours; cut it into parts")


class _ArrayAudio(Audio):
    def __init__(self, samples: np.ndarray[Any, Any], rate: int | None) -> None:
        super().__init__()
        if rate is None:
            raise UsageError("an array needs its sample_rate")
        if rate not in SAMPLE_RATES:
            raise UsageError(f"sample_rate must be a whole number from 1000 to 768000, not {rate!r}")
        if samples.dtype.kind not in "iuf":
            raise UsageError(f"samples must be integers or floats, not {samples.dtype}")
        if samples.ndim not in (1, 2) or (samples.ndim == 2 and min(samples.shape) > MAX_CHANNELS):
            raise UsageError(
                f"an array has one axis of samples and at most one of up to {MAX_CHANNELS} channels, "
                f"not the shape {samples.shape}"
            )
        channels = np.atleast_2d(samples)
        self._channels = channels.T if len(channels) > channels.shape[1] else channels
        self._rate = int(rate)
        self._length = self._channels.shape[1] if samples.size else 0
        self.name, self.expected_duration = "audio", self._length / self._rate
        _check_duration(self.expected_duration, "the array")

    def blocks(self) -> Iterator[Floats]:
        mixer, resampler = Mixer([1.0] * len(self._channels)), Resampler(self._rate)
        step, gain = BLOCK_SECONDS * self._rate, self._spare_range()
        for start in range(0, self._length, step):
            yield from resampler.feed(mixer.mix(gain * as_floats(self._channels[:, start : start + step])))
        yield from resampler.finish()

    def _spare_range(self) -> float:
        """NumPy readily puts 16-bit or 24-bit samples in wider integers, where they would be near silence."""
        kind = self._channels.dtype
        if kind.kind != "i" or kind.itemsize <= 2 or not self._length:
            return 1.0
        peak = max(int(self._channels.max()), -int(self._channels.min()))
        return 2.0 ** (8 * kind.itemsize - next(bits for bits in (16, 24, 32, 64) if peak <= 2 ** (bits - 1)))


class _FileAudio(Audio):
    _reported = False  # damage is told once, however often the file is read

    def __init__(self, source: str | os.PathLike[str] | BinaryIO, stream: int | None) -> None:
        with ExitStack() as cleanup:
            self._media = media = Media(source, cleanup)
            self.name = media.name
            with media.open() as container:
                self._streams = choose_streams(container, stream, media.label)
                duration, self._promised = self._durations(container)
                self.expected_duration = duration or None
                _check_duration(duration, media.label)
                first = container.streams.audio[self._streams[0]]
                is_blank = bool(first.sample_rate) and duration < _SHORTFALL
                if not is_blank and not next(timed_frames(container, self._streams[0], media.view()), None):
                    raise media.not_audio()
            self._cleanup = cleanup.pop_all()

    def _durations(self, container: InputContainer) -> tuple[float, float]:
        """The likely duration, and the one that the file vouches for; 0 where unknown."""
        media, kind = self._media, container.format.name
        stream = container.streams.audio[self._streams[0]]
        duration = (container.duration or 0) / av.time_base
        if media.wav:
            return media.wav.duration, media.wav.claimed or 0
        if kind in BARE_FORMATS:
            if states_its_duration(media.view()):
                return duration, duration
            # FFmpeg's guess rests on the first frames, which may be silent and tiny.
            is_suspect = duration > MAX_HOURS * 3600
            return media.size * seconds_per_byte(container) if is_suspect else duration, 0
        if kind == "ogg":
            duration = sum(link.duration or 0 for link, _ in media.links()) / av.time_base
        elif "matroska" in kind:  # it records where its longest stream ends
            duration = max(0, duration - _origin(container))
        else:
            end = ((stream.start_time or 0) + (stream.duration or 0)) * (stream.time_base or 0)
            return duration, float(end) - _origin(container)
        return duration, duration if len(container.streams) == 1 else 0

    def blocks(self) -> Iterator[Floats]:
        clocks = [Clock() for _ in self._streams]
        tracks = [track_blocks(aligned) for aligned in map(self._aligned, self._streams, clocks)]
        length = 0
        for block in tracks[0] if len(tracks) == 1 else mix_tracks(tracks):
            length += len(block)
            _check_duration(length / SAMPLE_RATE, self._media.label)
            yield block
        if not self._reported:
            self._reported = True
            self._report(max(clocks, key=lambda clock: clock.lost), length / SAMPLE_RATE)

    def _aligned(self, number: int, clock: Clock) -> Iterator[av.AudioFrame | float]:
        # Each track opens the file for itself: however they are interleaved, none piles up in memory.
        try:
            for container, file in self._media.links():
                if number < len(container.streams.audio):
                    yield from clock.align(timed_frames(container, number, file), _origin(container))
        except OSError as error:
            raise unreadable(self._media.label, error) from error

    def _report(self, timing: Clock, duration: float) -> None:
        label = self._media.label
        if timing.lost >= _NOTABLE_LOSS:
            places = f"in {timing.gaps} places from" if timing.gaps > 1 else "at"
            log.warning(
                f"{label}: {timing.lost:.1f} s of audio is missing or damaged {places} "
                f"{clock(round(timing.first_gap))}; silence takes its place, so later times hold"
            )
        if timing.first_jump is not None:
            log.warning(
                f"{label}: timestamps jump at {clock(round(timing.first_jump))}; "
                "the audio is read as if it went straight on"
            )
        elif (missing := self._promised - duration) > _SHORTFALL:
            log.warning(
                f"{label} ends at {clock(round(duration))}, {missing:.1f} s earlier than its header says: "
                "its end is damaged or was cut short"
            )


def _origin(container: InputContainer) -> float:
    """The timestamp that a player shows as zero. What comes before 0 is the encoder warming up."""
    return 0 if container.format.name in BARE_FORMATS else max(0, container.start_time or 0) / av.time_base
