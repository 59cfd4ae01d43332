"""Keeps decoded frames on the clock that a player shows."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass

import av

from quiparle.audio.frames import Timed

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
