"""Random broadcast scenes, with what is true of every step, for the events model to learn from.

Layers are mixed as band powers, which costs far less than mixing waveforms and analysing each mix.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.random import Generator

from quiparle.audio.features import FLOOR, HOP, MEL_BINS, Spectrogram, mel_bin
from quiparle.core.arrays import Floats, Ints, smoothed
from quiparle.core.frames import tidied
from quiparle.models.segmentation.events import CLASSES, STEP
from quiparle.training.augment import applause, compressed, drone, echoed, hesitant, mixed, warped
from quiparle.training.corpus import SOUNDS, Versions, loud_frames
from quiparle.training.events.singing import sung, tune

FRAMES = 800
UNKNOWN = -1
SPEECH, MUSIC, FEMALE, NARROW = map(CLASSES.index, ("speech", "music", "female", "narrow"))
_DECIBEL = np.log(10) / 10
_AUDIBLE = -2  # a layer's frames count from here up: 17 dB under its loud ones
_TUNES, _DRONES, _APPLAUSES = 1000, 500, 100


@cache
def _tune(number: int) -> Floats:
    return tune(FRAMES, np.random.default_rng(number))


@cache
def _made_noise(number: int) -> Spectrogram:
    make = drone if number < _DRONES else applause
    return Spectrogram.of(make(FRAMES * HOP, np.random.default_rng(number)))


def _matching_gain(powers: Floats, voice: Floats) -> float:
    """The decibels that make a layer as loud as a voice, in the bands that carry words."""
    layer, wanted = (part[:, : mel_bin(3500)].mean() + 1e-9 for part in (powers, voice))
    return float(np.clip(np.log(wanted / layer) / _DECIBEL, -15, 12))


class Scenes:
    """An endless supply of 8 s scenes, the same for the same corpus and generator."""

    def __init__(self, corpus: Sequence[Versions], random: Generator) -> None:
        self._random = random
        self._corpus = corpus
        self._odds = {kind: self._odds_of(kind) for kind in SOUNDS}
        self._spoken = [
            tidied(loud_frames(item.original.peaks), gap=40, shortest=10)
            if item.clip.kind == "speech"
            else None
            for item in corpus
        ]

    def _odds_of(self, kind: str) -> Floats:
        """Running odds of drawing each clip: long ones are likelier, and the genders equally likely."""
        weights = np.array([np.sqrt(len(item.wide)) * (item.clip.kind == kind) for item in self._corpus])
        totals: Counter[str | None] = Counter()
        for item, weight in zip(self._corpus, weights, strict=True):
            totals[item.clip.gender] += weight
        if kind == "speech":
            weights *= [
                (1 if item.clip.gender else 0.4) / (totals[item.clip.gender] or 1) for item in self._corpus
            ]
        return np.cumsum(weights / weights.sum())

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability

    def _draw(self, kind: str, narrow: float) -> tuple[int, Spectrogram]:
        index = int(np.searchsorted(self._odds[kind][:-1], self._random.random(), side="right"))
        item = self._corpus[index]
        if self._chance(narrow):
            return index, item.narrow
        return index, item.wide if self._chance(0.5) else item.original

    def _pace(self, frames: int) -> Ints:
        """That many frame numbers from 0, often at another tempo."""
        return (np.arange(frames) * (self._random.uniform(0.8, 1.3) if self._chance(0.5) else 1)).astype(int)

    def _excerpt(self, kind: str) -> Floats:
        """Log energies of a scene's length, at another tempo and pitch; of a few tries, the least silent."""
        source = self._draw(kind, narrow=0.1)[1]
        starts = self._random.integers(len(source), size=(3 if kind == "song" else 1, 1))
        tries = (starts + self._pace(FRAMES)) % len(source)
        frames = tries[source.peaks[tries].mean(axis=1).argmax()]
        return warped(source[frames], self._random.uniform(-8, 5)) if self._chance(0.75) else source[frames]

    def _coloured(self, energies: Floats, decibels: float) -> Floats:
        """Band powers at that gain, through a random equaliser."""
        gains = np.interp(
            np.arange(MEL_BINS), np.linspace(0, MEL_BINS, 6), self._random.normal(decibels, 3, 6)
        )
        return np.exp(energies + (gains * _DECIBEL).astype(np.float32))

    def _voice(self, energies: Floats, decibels: float) -> Floats:
        if self._chance(0.35):
            energies = compressed(energies, self._random.uniform(0.2, 0.6))
        return self._coloured(energies, decibels)

    def _song(self) -> Floats:
        if self._chance(0.5):
            powers, backed = self._coloured(self._excerpt("song"), 0), self._chance(0.65)
        else:
            words = self._draw("speech", narrow=0)[1][:]
            voice = sung(words, _tune(int(self._random.integers(_TUNES))), self._random)
            powers, backed = self._voice(voice, 0), True
            if self._chance(0.5):
                powers = echoed(powers, self._random)
        if not backed:
            return powers
        backing = self._coloured(self._excerpt("instrumental"), 0)
        backing *= 10 ** ((_matching_gain(backing, powers) + self._random.uniform(-11, 3)) / 10)
        return mixed(powers, backing, self._random)

    def _noise(self, loudest: float) -> Floats:
        decibels = self._random.uniform(loudest - 25, loudest)
        if self._chance(0.45):
            return self._coloured(self._excerpt("noise"), decibels)
        if self._chance(0.85):
            made = _made_noise(int(self._random.integers(_DRONES + _APPLAUSES)))
            return self._coloured(made[:], decibels - 5)
        babble = [self._coloured(self._excerpt("speech"), min(decibels, -10) - 8) for _ in range(5)]
        return np.sum(babble, axis=0)

    def _add_speech(self, powers: Floats, truth: Floats, start: int, end: int) -> None:
        while start < end:
            index, source = self._draw("speech", narrow=0.3)
            item, spoken = self._corpus[index], self._spoken[index]
            assert spoken is not None
            first = int(self._random.integers(max(len(source) - 300, 1))) if self._chance(0.6) else 0
            frames = first + self._pace(min(end - start, int(self._random.integers(100, 1200))))
            frames = frames[frames < len(source)]
            if self._chance(0.35):
                frames = frames[hesitant(source[frames], self._random)]
            here, said = slice(start, start + len(frames)), spoken[frames]
            energies = warped(source[frames], self._random.uniform(-1, 1))
            powers[here] = mixed(
                powers[here], self._voice(energies, self._random.uniform(-5, 3)), self._random
            )
            facts = truth[here]
            gender = UNKNOWN if item.clip.gender is None else item.clip.gender == "female"
            overlapped = said & (facts[:, SPEECH] == 1)
            facts[said, SPEECH], facts[said, FEMALE], facts[said, NARROW] = 1, gender, source is item.narrow
            facts[overlapped, FEMALE] = facts[overlapped, NARROW] = UNKNOWN
            start += max(len(frames) + int(self._random.integers(-150, 100)), 50)

    def _stretch(self, whole: float) -> tuple[int, int]:
        if self._chance(whole):
            return 0, FRAMES
        edge = int(self._random.integers(100, FRAMES - 100))
        return (0, edge) if self._chance(0.5) else (edge, FRAMES)

    def _music(self, speech: Floats, truth: Floats, talk: tuple[int, int]) -> Floats:
        """Band powers of a song or a tune, which is turned down to a bed while somebody talks."""
        song = self._chance(0.2 if talk[1] else 0.7)
        layer = self._song() if song else self._coloured(self._excerpt("instrumental"), 0)
        gains = np.zeros(FRAMES, np.float32)
        gains[slice(*self._stretch(0.75))] = 10 ** self._random.uniform(-0.8, 0.2)
        ducked = slice(None) if talk[1] and self._chance(0.5) else slice(*talk)
        bed = self._random.uniform(*((-9, -4 if song else 2) if self._chance(0.42) else (-26, -9)))
        if (said := truth[:, SPEECH] == 1).any():
            bed += _matching_gain(layer, speech[said])
        gains[ducked] = (gains[ducked] > 0) * 10 ** (bed / 10)
        audible = tidied(np.log(layer.max(axis=1)) > _AUDIBLE, gap=100)
        truth[gains > 0, MUSIC] = np.where(audible[gains > 0], 1, UNKNOWN)
        return layer * smoothed(gains, int(self._random.integers(1, 30)))[:, None]

    def scene(self) -> tuple[Floats, Floats]:
        """Log energies [frame, bin], and the truth [step, class]: from 0 to 1, or UNKNOWN."""
        powers = np.full((FRAMES, MEL_BINS), np.exp(self._random.uniform(-22, -10)), np.float32)
        truth = np.zeros((FRAMES, len(CLASSES)), np.float32)
        truth[:, [FEMALE, NARROW]] = UNKNOWN
        talk = self._stretch(0.75) if self._chance(0.68) else (0, 0)
        self._add_speech(powers, truth, *talk)
        music = self._chance(0.5 if talk[1] else 0.8)
        if not music and self._chance(0.2):  # a meeting: people talk at once, and the room rings
            self._add_speech(powers, truth, *talk)
            powers = echoed(powers, self._random)
        if music:
            powers = mixed(powers, self._music(powers, truth, talk), self._random)
        for chance in (0.3,) if music else (0.75, 0.3):
            if self._chance(chance):
                noise = self._noise(loudest=-15 if music else -4 if talk[1] else 4)
                powers = mixed(powers, noise, self._random)
        gain = self._random.uniform(-25, 0) if self._chance(0.25) else self._random.uniform(-5, 3)
        steps = truth.reshape(-1, STEP, len(CLASSES))
        energies = np.maximum(np.log(powers) + np.float32(gain * _DECIBEL), FLOOR)
        return energies, np.where(steps.min(axis=1) == UNKNOWN, UNKNOWN, steps.mean(axis=1))
