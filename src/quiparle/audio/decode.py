"""Any recording as a stream of mono samples at 16 kHz, on the clock that a player shows."""

import logging
import math
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import timedelta
from typing import Any, BinaryIO, Self

import av
import numpy as np
from av.container import InputContainer

from quiparle.arrays import Floats
from quiparle.audio import SAMPLE_RATE
from quiparle.audio.channels import Mixer, Resampler, as_floats
from quiparle.audio.clock import Clock
from quiparle.audio.frames import BARE_FORMATS, seconds_per_byte, timed_frames
from quiparle.audio.media import Media, choose_streams
from quiparle.audio.track import BLOCK_SECONDS, mix_tracks, track_blocks
from quiparle.errors import AudioError, UsageError

Source = str | os.PathLike[str] | BinaryIO | np.ndarray[Any, Any]

MAX_HOURS = 48
MAX_CHANNELS = 64
SAMPLE_RATES = range(1_000, 768_001)
_NOTABLE_LOSS = 0.05
_SHORTFALL = 0.5

log = logging.getLogger("quiparle")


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


def open_audio(source: Source, *, sample_rate: int | None = None, stream: int | None = None) -> Audio:
    """Open a path, "-" for standard input, a binary file object, or an array with its `sample_rate`.

    `stream` picks an audio stream, counting from 0.
    """
    if isinstance(source, np.ndarray):
        if stream:
            raise UsageError("an array has no streams to choose from")
        return _ArrayAudio(source, sample_rate)
    if sample_rate is not None:
        raise UsageError("sample_rate is for arrays: a file states its own")
    return _FileAudio(source, stream)


def read_audio(
    source: Source,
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
        step = BLOCK_SECONDS * self._rate
        for start in range(0, self._length, step):
            yield from resampler.feed(mixer.mix(as_floats(self._channels[:, start : start + step])))
        yield from resampler.finish()


class _FileAudio(Audio):
    def __init__(self, source: str | os.PathLike[str] | BinaryIO, stream: int | None) -> None:
        with ExitStack() as cleanup:
            self._media = media = Media(source, cleanup)
            self.name = media.name
            with media.open() as container:
                self._streams = choose_streams(container, stream, media.label)
                self._read_header(container)
                _check_duration(self.expected_duration or 0, media.label)
                first = container.streams.audio[self._streams[0]]
                is_blank = bool(first.sample_rate) and (self.expected_duration or 0) < _SHORTFALL
                if not is_blank and not next(timed_frames(container, self._streams[0], media.view()), None):
                    raise media.not_audio()
            self._cleanup = cleanup.pop_all()

    def _read_header(self, container: InputContainer) -> None:
        """Set the timestamp of time zero, the expected duration, and the end that the file vouches for."""
        kind, stream = container.format.name, container.streams.audio[self._streams[0]]
        self._origin = max(0, container.start_time or 0) / av.time_base
        duration = (container.duration or 0) / av.time_base
        promised = float(((stream.start_time or 0) + (stream.duration or 0)) * (stream.time_base or 0))
        promised -= self._origin
        if self._media.wav:
            duration, promised = self._media.wav.duration, self._media.wav.claimed or 0
        elif kind in BARE_FORMATS:
            self._origin = 0
            if not stream.start_time:  # only an MP3 encoder's header gives a start, and a true duration
                promised = 0
                if duration > MAX_HOURS * 3600:  # guessed from the first frames, which may be silent and tiny
                    duration = self._media.size * seconds_per_byte(container)
        elif "matroska" in kind:
            duration -= self._origin
            promised = duration if len(container.streams) == 1 else 0
        self.expected_duration, self._promised = duration if duration > 0 else None, promised

    def blocks(self) -> Iterator[Floats]:
        clocks = [Clock(self._origin) for _ in self._streams]
        tracks = [self._track(number, clock) for number, clock in zip(self._streams, clocks, strict=True)]
        length = 0
        for block in tracks[0] if len(tracks) == 1 else mix_tracks(tracks):
            length += len(block)
            _check_duration(length / SAMPLE_RATE, self._media.label)
            yield block
        self._report(max(clocks, key=lambda clock: clock.lost), length / SAMPLE_RATE)

    def _track(self, number: int, clock: Clock) -> Iterator[Floats]:
        # A container for each track: however the file interleaves them, none piles up in memory.
        with self._media.open() as container:
            try:
                yield from track_blocks(clock.align(timed_frames(container, number, self._media.view())))
            except OSError as error:
                raise self._media.unreadable(error) from error

    def _report(self, clock: Clock, duration: float) -> None:
        label = self._media.label
        if clock.lost >= _NOTABLE_LOSS:
            places = f"in {clock.gaps} places from" if clock.gaps > 1 else "at"
            log.warning(
                f"{label}: {clock.lost:.1f} s of audio is missing or damaged {places} "
                f"{_position(clock.first_gap)}; silence takes its place, so later times hold"
            )
        if clock.first_jump is not None:
            log.warning(
                f"{label}: timestamps jump at {_position(clock.first_jump)}; "
                "the audio is read as if it went straight on"
            )
        elif (missing := self._promised - duration) > _SHORTFALL:
            log.warning(
                f"{label} ends at {_position(duration)}, {missing:.1f} s earlier than its header says: "
                "it may have been cut short"
            )


def _position(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds))).removeprefix("0:")
