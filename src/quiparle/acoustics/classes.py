"""Decisions drawn from the events model's log odds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from quiparle.acoustics.network import CLASSES, STEP
from quiparle.arrays import Flags, Floats, Ints
from quiparle.result import Band, Gender
from quiparle.timeline import smoothed, tidied

EVENT_GAP = 50
"""Frames under which two events of one kind are joined."""

_SHORTEST_MUSIC = 200
_SHORTEST_SPEECH = 20
_SURELY_NOT_SPEECH = 0.25
_GENDER_MARGIN = 0.4
_VOTE = 4  # the largest log odds that one step adds to a vote


@dataclass(frozen=True)
class Acoustics:
    logits: Floats
    frames: int
    keep_music: bool = False

    def _probability(self, name: str, steps: int) -> Floats:
        return smoothed(0.5 + np.tanh(self.logits[:, CLASSES.index(name)] / 2) / 2, steps)

    def _per_frame(self, steps: Flags) -> Flags:
        return np.repeat(steps, STEP)[: self.frames]

    @cached_property
    def speech(self) -> Flags:
        return tidied(self._per_frame(self._probability("speech", 1) > 0.5), 30, _SHORTEST_SPEECH)

    @cached_property
    def music(self) -> Flags:
        return tidied(self._per_frame(self._probability("music", 21) > 0.5), EVENT_GAP, _SHORTEST_MUSIC)

    @cached_property
    def music_alone(self) -> Flags:
        """Music with surely no speech over it: any voice here is singing."""
        silent = self._per_frame(self._probability("speech", 11) < _SURELY_NOT_SPEECH)
        return tidied(self.music & silent, gap=100) & self.music

    @cached_property
    def removed(self) -> Flags:
        """Frames that get no speaker, whatever else hears a voice in them."""
        return np.zeros(self.frames, bool) if self.keep_music else self.music_alone

    @cached_property
    def voiced(self) -> Flags:
        """Frames that get a speaker where there is no local segmentation to say so."""
        return self.speech | self.music if self.keep_music else self.speech & ~self.music_alone

    def _vote(self, name: str, frames: Ints) -> float:
        steps = self.logits[frames[:: STEP // 2] // STEP]
        weights = 1.01 + np.tanh(steps[:, CLASSES.index("speech")] / 2)
        return float(np.average(steps[:, CLASSES.index(name)].clip(-_VOTE, _VOTE), weights=weights))

    def band(self, frames: Ints) -> Band:
        return "narrow" if self._vote("narrow", frames) > 0 else "wide"

    def gender(self, frames: Ints) -> Gender | None:
        vote = self._vote("female", frames)
        return None if abs(vote) < _GENDER_MARGIN else "female" if vote > 0 else "male"
