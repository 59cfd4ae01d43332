"""The frames of one audio stream with their times, read on past any damage."""

from collections.abc import Iterator

import av
from av.container import InputContainer
from av.stream import Discard

Timed = tuple[float | None, av.AudioFrame]

_MAX_READ_FAILURES = 1000


def timed_frames(container: InputContainer, stream: av.AudioStream) -> Iterator[Timed]:
    """Each frame that can be decoded, and its time in seconds where the file gives one."""
    for other in container.streams:
        if other.index != stream.index:
            other.discard = Discard.all
    stream.codec_context.thread_count = 1
    decode = stream.codec_context.decode
    tick = float(stream.time_base or 0)
    for packet in _packets(container, stream):
        try:
            frames = decode(packet)
        except av.FFmpegError:
            continue  # the next timestamp tells how much is lost
        for frame in frames:
            pts = frame.pts
            yield (None if pts is None else pts * tick), frame


def _packets(container: InputContainer, stream: av.AudioStream) -> Iterator["av.Packet[av.AudioStream]"]:
    failures = 0
    while failures < _MAX_READ_FAILURES:
        try:
            for packet in container.demux(stream):
                failures = 0
                yield packet
            return
        except av.FFmpegError:
            failures += 1
