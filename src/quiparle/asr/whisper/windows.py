"""Pieces packed into Whisper's 30 s windows.

The encoder costs the same however little a window holds, so pieces share windows. Left to read such a
window, the decoder skips whole sentences. So it gets one piece at a time, and the closing silence:

    window   │ piece 1 ┊ piece 4   ┊ piece 2 ┊   │
    heard    │         ┊━━━━━━━━━━━┊         ┊━━━│   by the text of piece 4
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from quiparle.asr.pieces import Piece, sounding
from quiparle.asr.whisper.checkpoint import FRAME_SAMPLES, FRAMES
from quiparle.core.arrays import Flags, Floats, Ints

_GAP = 15
_LEAST_SILENCE = 30


@dataclass(frozen=True, eq=False)
class Slot:
    """A piece's frames in a batch, from `first` on: whether each has `sound`, then a `gap` without any."""

    first: int
    sound: Flags
    gap: int
    silence: Ints

    @property
    def own(self) -> int:
        return len(self.sound) + self.gap

    @property
    def frames(self) -> Ints:
        return np.concatenate([self.first + np.arange(self.own), self.silence])

    def part(self, first: int, stop: int) -> "Slot":
        gap = self.gap if stop >= len(self.sound) else 0
        return replace(self, first=self.first + first, sound=self.sound[first:stop], gap=gap)


def _frames(piece: Piece) -> int:
    return len(piece.samples) // FRAME_SAMPLES


def _pack(pieces: Sequence[Piece]) -> list[list[int]]:
    """Which pieces go in each window: the longest first, each where it leaves the least room."""
    windows: list[list[int]] = []
    rooms: list[int] = []
    for index in sorted(range(len(pieces)), key=lambda index: -_frames(pieces[index])):
        size = _frames(pieces[index]) + _GAP
        fitting = [(room, window) for window, room in enumerate(rooms) if room >= size]
        if not fitting:
            windows.append([])
            rooms.append(FRAMES - _LEAST_SILENCE)
        window = min(fitting)[1] if fitting else -1
        windows[window].append(index)
        rooms[window] -= size
    return [sorted(window) for window in windows]


def batches(pieces: Iterable[Piece], windows: int) -> Iterator[list[Piece]]:
    """Consecutive pieces, as many at a time as fit that many windows."""
    batch: list[Piece] = []
    for piece in pieces:
        if len(_pack([*batch, piece])) > windows:
            yield batch
            batch = []
        batch.append(piece)
    if batch:
        yield batch


def arrange(pieces: Sequence[Piece]) -> tuple[list[Floats], list[Slot]]:
    """The samples of each window, and where each piece lies among the windows' frames."""
    windows: list[Floats] = []
    slots: dict[int, Slot] = {}
    for number, members in enumerate(_pack(pieces)):
        samples = np.zeros(FRAMES * FRAME_SAMPLES, np.float32)
        *firsts, used = np.cumsum([0, *(_frames(pieces[index]) + _GAP for index in members)]).tolist()
        silence = np.arange(used, FRAMES)
        for index, first in zip(members, firsts, strict=True):
            piece = pieces[index]
            samples[first * FRAME_SAMPLES :][: len(piece.samples)] = piece.samples
            sound = sounding(piece.samples)[1::2]
            slots[index] = Slot(FRAMES * number + first, sound, _GAP, FRAMES * number + silence)
        windows.append(samples)
    return windows, [slots[index] for index in range(len(pieces))]
