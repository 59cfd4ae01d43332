"""Decisions drawn from the events model's log odds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from quiparle.acoustics.network import CLASSES, STEP
from quiparle.arrays import Flags, Floats, Ints
from quiparle.result import Band, Gender
from quiparle.stats.calibration import sigmoid
from quiparle.timeline import flagged, joined, runs, smoothed, tidied

EVENT_GAP = 50
"""Frames under which two events of one kind are joined."""

_MAYBE_MUSIC, _SURELY_MUSIC, _SURE_STEPS = 0.4, 0.92, 10
_SHORTEST_SPEECH = 20
_CLEAR_SPEECH, _CLEAR_STEPS, _SPEECH_GAP = 0.75, 9, 15
_GENDER_MARGIN = 0.4
_VOTE = 4  # the largest log odds that one step adds to a vote


@dataclass(frozen=True)
class Acoustics:
    logits: Floats
    frames: int
    keep_music: bool = False

    def _probability(self, name: str, steps: int) -> Floats:
        return smoothed(sigmoid(self.logits[:, CLASSES.index(name)]), steps)

    def _per_frame(self, steps: Flags) -> Flags:
        return np.repeat(steps, STEP)[: self.frames]

    @cached_property
    def speech(self) -> Flags:
        return tidied(self._per_frame(self._probability("speech", 1) > 0.5), 30, _SHORTEST_SPEECH)

    @cached_property
    def music(self) -> Flags:
        """Stretches that are probably music, provided that they surely are for a while."""
        probability = self._probability("music", 15)
        spans = joined(runs(probability > _MAYBE_MUSIC), EVENT_GAP // STEP)
        sure = np.r_[0, (probability > _SURELY_MUSIC).cumsum()]
        return self._per_frame(flagged(spans[np.diff(sure[spans])[:, 0] >= _SURE_STEPS], len(probability)))

    @cached_property
    def music_alone(self) -> Flags:
        """Music with no clear speech nearby. Singing makes the model waver; speech leaves it in no doubt."""
        clear = (
            runs(self._probability("speech", _CLEAR_STEPS) > _CLEAR_SPEECH) + np.array([-1, 1]) * _CLEAR_STEPS
        )
        return self.music & ~self._per_frame(flagged(joined(clear, _SPEECH_GAP), len(self.logits)))

    @cached_property
    def removed(self) -> Flags:
        """Frames that get no speaker, whatever else hears a voice in them."""
        return np.zeros(self.frames, bool) if self.keep_music else self.music_alone

    @cached_property
    def voiced(self) -> Flags:
        """Frames that get a speaker where there is no local segmentation to say so."""
        return self.speech | self.music if self.keep_music else self.speech & ~self.music_alone

    def speech_odds(self, spans: Ints) -> Floats:
        """Log odds of speech in the middle of each span."""
        return self.logits[spans.sum(axis=1) // 2 // STEP, CLASSES.index("speech")]

    def _vote(self, name: str, frames: Ints) -> float:
        steps = self.logits[frames[:: STEP // 2] // STEP]
        weights = 0.005 + sigmoid(steps[:, CLASSES.index("speech")])
        return float(np.average(steps[:, CLASSES.index(name)].clip(-_VOTE, _VOTE), weights=weights))

    def band(self, frames: Ints) -> Band:
        return "narrow" if self._vote("narrow", frames) > 0 else "wide"

    def gender(self, frames: Ints) -> Gender | None:
        vote = self._vote("female", frames)
        return None if abs(vote) < _GENDER_MARGIN else "female" if vote > 0 else "male"
