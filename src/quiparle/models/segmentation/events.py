"""The events model: the odds of speech, music, a woman's voice and a telephone, and what they decide."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from quiparle.audio.features import MEL_BINS, Spectrogram
from quiparle.core.arrays import Flags, Floats, Ints, sigmoid, smoothed
from quiparle.core.frames import flagged, joined, runs, tidied
from quiparle.core.result import Band, Gender
from quiparle.core.threads import parallel_map
from quiparle.models import WEIGHTS
from quiparle.models.runtime import onnx_network

STEP = 10
"""Frames in one step of the model's output."""

CLASSES = ("speech", "music", "female", "narrow")
BUNDLED = WEIGHTS / "events.onnx"

_CHUNK = 4000
_CONTEXT = 300


class EventsModel:
    def __init__(self, path: Path, threads: int) -> None:
        self._network = onnx_network(path, (1, _CHUNK + 2 * _CONTEXT, MEL_BINS), threads)
        self._threads = threads

    def logits(self, spectrogram: Spectrogram) -> Floats:
        """Log odds [step, class]."""
        length = len(spectrogram)

        def chunk(start: int) -> Floats:
            # Past either end the recording is mirrored, so that its edges sound like its middle.
            frames = np.arange(start - _CONTEXT, start + _CHUNK + _CONTEXT) % (2 * length)
            energies = spectrogram[np.minimum(frames, 2 * length - 1 - frames)]
            return self._network(energies[None])[0][0, _CONTEXT // STEP : -_CONTEXT // STEP]

        parts = parallel_map(chunk, range(0, length, _CHUNK), self._threads)
        return np.concatenate([np.empty((0, len(CLASSES)), np.float32), *parts])[: -(-length // STEP)]


EVENT_GAP = 50
"""Frames under which two events of one kind are joined."""

_MAYBE_MUSIC, _SURELY_MUSIC, _SURE_MUSIC_STEPS = 0.4, 0.95, 10
_SHORTEST_SPEECH = 20

# Talk over music, in log odds and steps.
_MAYBE_TALK, _PHRASE_GAP = -1.0, 20
_LIKELY_TALK, _LIKELY_STEPS = 2.0, 3
_SURELY_TALK, _SURE_TALK_STEPS, _PASSAGE_GAP = 4.0, 5, 100
_ANY_TALK, _LEAST_SHARE = 2.5, 0.01
_PHRASE_END, _PHRASE_MARGIN = 0.5, 3
_MUSIC_MARGIN = 15

_GENDER_MARGIN = 0.4
_VOTE = 4  # the largest log odds that one step adds to a vote


def _confirmed(candidates: Flags, gap: int, evidence: Flags, needed: int) -> Flags:
    """The runs of candidates, joined across gaps, that hold enough steps of evidence.

    candidates  ##.###...###
    evidence    ...##.....#.
    result      ######......   (gap 2, needed 2)
    """
    spans, counts = joined(runs(candidates), gap), np.r_[0, evidence.cumsum()]
    return flagged(spans[np.diff(counts[spans])[:, 0] >= needed], len(candidates))


def _widened(flags: Flags, steps: int, gap: int = 0) -> Flags:
    """Each run, once joined across gaps, that much longer at both ends; shorter, if `steps` is negative."""
    spans = joined(runs(flags), gap) + np.array([-steps, steps])
    return flagged(spans[spans[:, 0] < spans[:, 1]], len(flags))


def _talk_over(music: Flags, odds: Floats) -> Flags:
    """The steps where somebody talks, given the log odds of speech.

    Singing makes the model waver, and so does speech under a loud bed; but only speech leaves it in no
    doubt now and then. So a phrase must be likely somewhere, and its passage sure somewhere. The edges of
    the music are judged apart, or the speaker who announces a song would vouch for its first verse.
    """
    inside, likely = _widened(music, -_MUSIC_MARGIN), odds > _LIKELY_TALK
    talk = _confirmed(inside & (odds > _MAYBE_TALK), _PHRASE_GAP, likely, _LIKELY_STEPS)
    talk &= _confirmed(talk, _PASSAGE_GAP, odds > _SURELY_TALK, _SURE_TALK_STEPS)
    talk &= _widened(talk & (odds > _PHRASE_END), _PHRASE_MARGIN, _PASSAGE_GAP)
    return talk | _widened(likely & ~inside, _PHRASE_MARGIN)


def _anybody_talks(odds: Floats) -> bool:
    """Hours of songs hold moments that pass for speech, so the rarer talk is, the surer it must be."""
    prior = np.log((odds > _LIKELY_TALK).sum() / max(len(odds), 1) + _LEAST_SHARE)
    return bool((odds + prior > _ANY_TALK).sum() >= _SURE_TALK_STEPS)


@dataclass(frozen=True)
class SoundEvents:
    """What the model's log odds [step, class] say of a recording of so many frames."""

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
        maybe, surely = probability > _MAYBE_MUSIC, probability > _SURELY_MUSIC
        return self._per_frame(_confirmed(maybe, EVENT_GAP // STEP, surely, _SURE_MUSIC_STEPS))

    @cached_property
    def music_alone(self) -> Flags:
        """Music that nobody talks over; where nobody ever talks, the breaks between pieces too."""
        odds, music = smoothed(self.logits[:, CLASSES.index("speech")], 3), self.music[::STEP]
        if not _anybody_talks(odds):
            return self._per_frame(tidied(music, _PASSAGE_GAP))
        return self._per_frame(music & ~_talk_over(music, odds))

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

    def with_genders(self, voices: Sequence[Ints], odds: Floats) -> "SoundEvents":
        """With those log odds of a woman's voice for each set of frames. In an overlap, the briefer wins."""
        logits = self.logits.copy()
        for place in np.argsort([-len(frames) for frames in voices], kind="stable"):
            logits[voices[place] // STEP, CLASSES.index("female")] = odds[place]
        return replace(self, logits=logits)

    def gender(self, frames: Ints) -> Gender | None:
        vote = self._vote("female", frames)
        return None if abs(vote) < _GENDER_MARGIN else "female" if vote > 0 else "male"
