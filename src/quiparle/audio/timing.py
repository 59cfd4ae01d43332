"""The frames of one audio stream, read on past any damage and kept on the clock that a player shows."""

import re
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from typing import BinaryIO, TypeAlias

import av
from av.container import InputContainer
from av.stream import Discard

from quiparle.audio.headers import id3_length

Timed = tuple[float | None, av.AudioFrame]
Packet: TypeAlias = "av.Packet[av.AudioStream]"

# A bare run of frames: FFmpeg makes up the timestamps by counting, and guesses the duration.
BARE_FORMATS = {"mp3", "aac", "ac3"}

_MAX_READ_FAILURES = 1000
_PROOF_FRAMES = 4  # noise passes for a frame now and then, but not for so many in a row
_TAG = re.compile(rb"ID3[\x02-\x04]\0|TAG[\0 -~]{8}|APETAGEX")


def _selected(container: InputContainer, number: int) -> av.AudioStream:
    """An audio stream, set up to be the only one that is read."""
    stream = container.streams.audio[number]
    for other in container.streams:
        other.discard = Discard.default if other.index == stream.index else Discard.all
    if not (decoder := stream.codec_context).is_open:
        decoder.thread_count = 1
        if decoder.name == "flac":
            decoder.options = {"err_detect": "crccheck+explode"}  # or a damaged frame is a burst of noise
    return stream


def timed_frames(container: InputContainer, number: int, file: BinaryIO) -> Iterator[Timed]:
    """Each frame of an audio stream that can be decoded, and its time in seconds where there is one.

    `file` holds the bytes that `container` reads.
    """
    stream = _selected(container, number)
    decoder = stream.codec_context
    if container.format.name not in BARE_FORMATS:
        return _stamped(_packets(container, stream), decoder, float(stream.time_base or 0))
    # The ADTS demuxer skips damage without a trace. The decoder's own parser hands over every byte.
    packets = _parsed(file, decoder) if container.format.name == "aac" else _packets(container, stream)
    return _counted(packets, decoder, container.format.name)


def frames_from(container: InputContainer, number: int, time: float) -> Iterator[Timed]:
    """The frames from about that timestamp on, trusting the container's own times."""
    stream = _selected(container, number)
    tick = float(stream.time_base or 1)
    target = round(time / tick)
    try:
        container.seek(max(target, min(0, stream.start_time or 0)), stream=stream)
    except av.FFmpegError:
        return iter(())
    wanted = (  # a sparse index lands up to hours early
        packet
        for packet in _packets(container, stream)
        if packet.pts is None or not packet.duration or packet.pts + packet.duration >= target
    )
    return _stamped(wanted, stream.codec_context, tick)


def seconds_per_byte(container: InputContainer) -> float:
    """Measured on the first quarter of an hour or so of a bare stream."""
    stream = container.streams.audio[0]
    ticks = size = 0
    for _, packet in zip(range(40_000), _packets(container, stream), strict=False):
        ticks, size = ticks + (packet.duration or 0), size + packet.size
    return float(ticks * (stream.time_base or 0)) / max(size, 1)


def _packets(container: InputContainer, stream: av.AudioStream) -> Iterator[Packet]:
    failures = 0
    while failures < _MAX_READ_FAILURES:
        try:
            for packet in container.demux(stream):
                failures = 0
                yield packet
            return
        except av.FFmpegError:
            failures += 1


def _parsed(file: BinaryIO, decoder: av.AudioCodecContext) -> Iterator[Packet]:
    file.seek(id3_length(file.read(10)))
    while data := file.read(1 << 16):
        yield from decoder.parse(data)
    yield from decoder.parse(None)


def _stamped(packets: Iterable[Packet], decoder: av.AudioCodecContext, tick: float) -> Iterator[Timed]:
    for packet in packets:
        try:
            frames = decoder.decode(packet)
        except av.FFmpegError:
            continue  # the next timestamp tells how much is lost
        for frame in frames:
            pts = frame.pts
            yield (None if pts is None else pts * tick), frame


def _counted(packets: Iterable[Packet], decoder: av.AudioCodecContext, kind: str) -> Iterator[Timed]:
    """Times for a stream that has none: lost bytes last as long as the others do on average."""
    sound_bytes = sound_seconds = lost_seconds = 0.0
    lost_bytes = 0  # negative while a tag, which takes no time, is still going by
    unproven: list[tuple[int, list[av.AudioFrame]]] = []
    size = 0
    for packet in packets:
        try:
            frames = decoder.decode(packet)
        except av.FFmpegError:
            frames = []
        own = _frame_bytes(packet, kind, size) if frames else 0
        if lost_bytes:
            unproven.append((own, frames))
            if own < packet.size:
                lost_bytes += sum(length for length, _ in unproven)
                unproven.clear()
            elif len(unproven) == _PROOF_FRAMES:
                lost_seconds += _whole_frames(lost_bytes, sound_bytes, sound_seconds, frames)
                lost_bytes = 0
                frames = [frame for _, some in unproven for frame in some]
                own = sum(length for length, _ in unproven)
                unproven.clear()
        if not lost_bytes:
            size = size or own
            sound_bytes += own
            for frame in frames:
                yield sound_seconds + lost_seconds, frame
                sound_seconds += frame.samples / frame.sample_rate
        if own < packet.size:
            lost_bytes += packet.size - own - _tag_bytes(bytes(packet))


def _whole_frames(
    lost_bytes: int, sound_bytes: float, sound_seconds: float, frames: list[av.AudioFrame]
) -> float:
    if lost_bytes <= 0 or not sound_bytes or not frames:
        return 0.0
    length = frames[0].samples / frames[0].sample_rate
    return round(lost_bytes * sound_seconds / sound_bytes / length) * length


def _frame_bytes(packet: Packet, kind: str, first_size: int) -> int:
    """How much of a packet is its frame: parsers glue what they cannot read onto a neighbour."""
    data = bytes(packet)
    if kind == "mp3":
        return len(data.lstrip(b"\0"))  # after any other junk the frame is not decoded at all
    if kind == "aac":
        return min(len(data), int.from_bytes(data[3:6]) >> 5 & 0x1FFF)
    return first_size if 0 < 2 * first_size < len(data) else len(data)


def _tag_bytes(data: bytes) -> int:
    """The length of the tags that begin in `data`. Files joined end to end have them in the middle."""
    total = place = 0
    while match := _TAG.search(data, place):
        header = data[match.start() : match.start() + 16]
        if header.startswith(b"APETAGEX"):
            length = 32 + int.from_bytes(header[12:], "little") % (1 << 24)
        else:
            length = 128 if header.startswith(b"TAG") else id3_length(header)
        total, place = total + length, match.start() + max(length, 1)
    return total


TOLERANCE = 0.015  # under one frame of the common codecs, over the rounding of any container
PERSISTENCE = 1.0  # a shift that lasts this long is real; a shorter one is jitter or a corrupt timestamp
LONGEST_GAP = 3600.0
LONGEST_OVERLAP = 0.25


@dataclass
class Clock:
    """Compares timestamps with the count of samples."""

    time: float = 0.0
    lost: float = 0.0  # seconds of silence put in the gaps
    gaps: int = 0
    first_gap: float = 0.0
    first_jump: float | None = None  # where timestamps first went too far to be followed

    def align(self, frames: Iterable[Timed], origin: float) -> Iterator[av.AudioFrame | float]:
        """The frames, and between them the seconds of silence to add or, if negative, of sound to skip.

        `origin` is the timestamp that stands for the present time.
        """
        waiting: deque[tuple[float, float, av.AudioFrame]] = deque()  # offset, length, frame
        decoded = held = 0.0
        offset = level = origin  # timestamp less seconds decoded: this frame's, and the accepted one
        for stamp, frame in frames:
            length = frame.samples / frame.sample_rate
            if stamp is not None:
                offset = stamp - decoded
                if not decoded and abs(offset - origin) < TOLERANCE:
                    level = offset  # a container's idea of its start is off by the encoder's delay
            decoded += length
            if not waiting and -TOLERANCE < offset - level < TOLERANCE:
                self.time += length
                yield frame
                continue
            waiting.append((offset, length, frame))
            held += length
            while waiting and (held > PERSISTENCE or abs(waiting[0][0] - level) < TOLERANCE):
                held -= waiting[0][1]
                level = yield from self._release(waiting, level)
        while waiting:
            level = yield from self._release(waiting, level)

    def _release(
        self, waiting: deque[tuple[float, float, av.AudioFrame]], level: float
    ) -> Generator[av.AudioFrame | float, None, float]:
        """Emit the first waiting frame, shifted by as much as all of them agree on; return the new level."""
        offsets = [offset for offset, _, _ in waiting]
        shift = min(max(level, min(offsets)), max(offsets)) - level
        if abs(shift) >= TOLERANCE:
            level += shift
            if -LONGEST_OVERLAP <= shift <= LONGEST_GAP:
                if shift > 0 and self.time > 0:
                    self.first_gap = self.first_gap or self.time
                    self.gaps += 1
                    self.lost += shift
                self.time += shift
                yield shift
            elif self.time > 0:
                self.first_jump = self.first_jump or self.time
        _, length, frame = waiting.popleft()
        self.time += length
        yield frame
        return level
