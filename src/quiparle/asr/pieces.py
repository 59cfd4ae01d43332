"""From turns and a stream of samples to the pieces that a recogniser gets: one speaker, 20 s at most."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from quiparle.audio import FRAME_RATE, SAMPLE_RATE
from quiparle.audio.features import HOP
from quiparle.core.arrays import Flags, Floats, smoothed
from quiparle.core.frames import runs
from quiparle.core.result import Gender, Speaker, Turn

LONGEST = 20 * SAMPLE_RATE
_HELD = 3 * LONGEST  # how much of a long turn is searched for pauses at once
_SHORTEST_CUT = 2 * FRAME_RATE
_SHORTEST_FLOOR = 0.15
_MARGIN = 0.2  # a turn's edges often clip its first and last sounds
_LEAST_MARGIN = 0.07  # too little of a neighbour to hold a word
_YIELDED = 0.25
_LEVEL = 0.08
_STEADY = 3.0  # decibels: hiss and hum vary by less


@dataclass(frozen=True)
class Piece:
    """Samples at a standard loudness from `offset` seconds on. Their words belong inside `turn`."""

    samples: Floats
    offset: float
    turn: Turn
    gender: Gender | None = None

    @property
    def duration(self) -> float:
        return len(self.samples) / SAMPLE_RATE


def floors(turns: Iterable[Turn]) -> list[Turn]:
    """The turns without overlap. Whoever began first holds the floor almost until they stop.

    A  ──────────────           A  ─────────────
    B     ───     ───────  ->   B               ─────
    """
    held: list[Turn] = []
    for turn in sorted(turns, key=lambda turn: (turn.start, -turn.end)):
        if turn.end - max(turn.start, held[-1].end if held else 0) < _SHORTEST_FLOOR:
            continue
        if held and turn.start < held[-1].end:
            # A last word is still understood without its end, and a first word is often short.
            both_speak = held[-1].end - max(turn.start, held[-1].start)
            handover = held[-1].end - min(both_speak / 2, _YIELDED)
            held[-1], turn = replace(held[-1], end=handover), replace(turn, start=handover)
        held.append(turn)
    return held


def sounding(samples: Floats) -> Flags:
    """Whether each 10 ms stands out from the background. Differencing takes out hum and rumble."""
    frames = np.diff(samples, prepend=samples[:1])[: len(samples) // HOP * HOP].reshape(-1, HOP)
    levels = 10 * np.log10(smoothed(np.einsum("fs,fs->f", frames, frames) / HOP, 5) + 1e-20)
    background, loud = np.percentile(levels, [2, 90])
    background = max(background, loud - 50)
    return levels > background + max(0.3 * (loud - background), _STEADY)


def _longest_pause(samples: Floats) -> int:
    """Its middle, in samples, leaving 2 s on each side."""
    pauses = runs(~sounding(samples)[_SHORTEST_CUT:-_SHORTEST_CUT])
    if not len(pauses):
        return len(samples) // 2
    return int(_SHORTEST_CUT + pauses[np.argmax(np.diff(pauses))].mean()) * HOP


def _cut(samples: Floats) -> list[Floats]:
    if len(samples) <= LONGEST:
        return [samples]
    pause = _longest_pause(samples)
    return _cut(samples[:pause]) + _cut(samples[pause:])


class _Tape:
    """Reads stretches of a stream. None may begin before the one read last."""

    def __init__(self, blocks: Iterable[Floats]) -> None:
        self._blocks = iter(blocks)
        self._held: deque[tuple[int, Floats]] = deque()
        self._end = 0

    def read(self, first: int, stop: int) -> Floats:
        while self._end < stop and (block := next(self._blocks, None)) is not None:
            self._held.append((self._end, block))
            self._end += len(block)
            while self._held and self._held[0][0] + len(self._held[0][1]) <= first:
                self._held.popleft()
        parts = [block[max(first - start, 0) : max(stop - start, 0)] for start, block in self._held]
        return np.concatenate([np.empty(0, np.float32), *parts])


def _with_margins(turns: Sequence[Turn]) -> Iterator[tuple[Turn, int, int]]:
    gaps = [np.inf, *(after.start - before.end for before, after in pairwise(turns)), np.inf]
    margins = np.clip(np.divide(gaps, 2), _LEAST_MARGIN, _MARGIN)
    for turn, (before, after) in zip(turns, pairwise(margins), strict=False):
        yield (
            turn,
            max(round((turn.start - before) * SAMPLE_RATE), 0),
            round((turn.end + after) * SAMPLE_RATE),
        )


def cut_pieces(
    blocks: Iterable[Floats], turns: Iterable[Turn], speakers: Iterable[Speaker] = ()
) -> Iterator[Piece]:
    """The pieces in order. Those that hold no sound are left out."""
    tape, genders = _Tape(blocks), {speaker.id: speaker.gender for speaker in speakers}
    for turn, first, stop in _with_margins(floors(turns)):
        rest: Floats = np.empty(0, np.float32)
        for position in range(first, stop, _HELD):
            read = tape.read(position, min(position + _HELD, stop))
            parts = _cut(np.concatenate([rest, read]))
            if position + _HELD < stop:
                rest = parts.pop()
            for samples in parts:
                if len(samples) >= 10 * HOP and sounding(samples).any():
                    scaled = (samples - samples.mean()) * np.float32(_LEVEL / samples.std(dtype=np.float64))
                    yield Piece(scaled, first / SAMPLE_RATE, turn, genders.get(turn.speaker))
                first += len(samples)
