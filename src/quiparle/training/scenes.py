"""Random broadcast scenes, with what is true of every step, for the events model to learn from.

Layers are added as band powers, which costs far less than mixing waveforms and analysing each mix.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from quiparle.acoustics.energy import loud_frames
from quiparle.acoustics.network import CLASSES, STEP
from quiparle.arrays import Floats
from quiparle.audio.features import BANDS, HOP
from quiparle.audio.spectrogram import FLOOR, Spectrogram
from quiparle.errors import UsageError
from quiparle.timeline import smoothed, tidied
from quiparle.training.augment import applause, drone, warped
from quiparle.training.corpus import Versions
from quiparle.training.singing import sung, tune

FRAMES = 800
UNKNOWN = -1
SPEECH, MUSIC, FEMALE, NARROW = map(CLASSES.index, ("speech", "music", "female", "narrow"))
_DECIBEL = np.log(10) / 10
_AUDIBLE = -2  # a layer's frames count from here up: 17 dB under its loud ones


class Scenes:
    def __init__(self, corpus: Sequence[Versions], random: Generator) -> None:
        self._random = random
        self._corpus = corpus
        self._odds = {kind: self._odds_of(kind) for kind in ("speech", "song", "instrumental", "noise")}
        self._spoken = [
            tidied(loud_frames(item.original.peaks), gap=40, shortest=10)
            if item.clip.kind == "speech"
            else None
            for item in corpus
        ]
        self._tunes = [tune(FRAMES, random) for _ in range(400)]
        self._noises = [
            Spectrogram.of(make(FRAMES * HOP, random)) for make in [drone] * 500 + [applause] * 100
        ]

    def _odds_of(self, kind: str) -> Floats:
        """Running odds of drawing each clip: long ones are likelier, and the genders equally likely."""
        weights = np.array([np.sqrt(len(item.wide)) * (item.clip.kind == kind) for item in self._corpus])
        if not weights.any():
            raise UsageError(f'the manifest lists no clip of kind "{kind}" that lasts a second')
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
        return index, item.narrow if self._chance(narrow) else item.wide if self._chance(
            0.5
        ) else item.original

    def _excerpt(self, kind: str) -> Floats:
        """Log energies of a scene's length, at another tempo and pitch; of a few tries, the least silent."""
        source = self._draw(kind, narrow=0.1)[1]
        steps = np.arange(FRAMES) * (self._random.uniform(0.8, 1.3) if self._chance(0.5) else 1)
        tries = (self._random.integers(len(source), size=(3 if kind == "song" else 1, 1)) + steps).astype(int)
        tries %= len(source)
        frames = tries[source.peaks[tries].mean(axis=1).argmax()]
        return warped(source[frames], self._random.uniform(-5, 5)) if self._chance(0.7) else source[frames]

    def _coloured(self, energies: Floats, decibels: float) -> Floats:
        """Band powers at that gain, through a random equaliser."""
        gains = np.interp(np.arange(BANDS), np.linspace(0, BANDS, 6), self._random.normal(decibels, 3, 6))
        return np.exp(energies + (gains * _DECIBEL).astype(np.float32))

    def _music(self, singing: float) -> Floats:
        if not self._chance(singing):
            return self._coloured(self._excerpt("instrumental"), 0)
        if self._chance(0.5):
            voice, backed = self._excerpt("song"), self._chance(0.5)
        else:
            words = self._draw("speech", narrow=0)[1][:]
            voice = sung(words, self._tunes[self._random.integers(len(self._tunes))], self._random)
            backed = self._chance(0.95)
        powers = self._coloured(voice, 0)
        if backed:
            powers += self._coloured(self._excerpt("instrumental"), self._random.uniform(-15, 3))
        return powers

    def _noise(self, loudest: float) -> Floats:
        decibels = self._random.uniform(loudest - 25, loudest)
        if self._chance(0.45):
            return self._coloured(self._excerpt("noise"), decibels)
        if self._chance(0.85):
            return self._coloured(self._noises[self._random.integers(len(self._noises))][:], decibels - 5)
        return sum(self._coloured(self._excerpt("speech"), min(decibels, -10) - 8) for _ in range(5))

    def _add_speech(self, powers: Floats, truth: Floats, start: int, end: int) -> None:
        while start < end:
            index, source = self._draw("speech", narrow=0.3)
            item, spoken = self._corpus[index], self._spoken[index]
            assert spoken is not None
            first = int(self._random.integers(max(len(source) - 300, 1))) if self._chance(0.6) else 0
            length = min(len(source) - first, end - start, int(self._random.integers(100, 1200)))
            here, said = slice(start, start + length), spoken[first : first + length]
            energies = warped(source[first : first + length], self._random.uniform(-1, 1))
            powers[here] += self._coloured(energies, self._random.uniform(-5, 3))
            facts = truth[here]
            gender = UNKNOWN if item.clip.gender is None else item.clip.gender == "female"
            overlapped = said & (facts[:, SPEECH] == 1)
            facts[said, SPEECH], facts[said, FEMALE], facts[said, NARROW] = 1, gender, source is item.narrow
            facts[overlapped, FEMALE] = facts[overlapped, NARROW] = UNKNOWN
            start += max(length + int(self._random.integers(-150, 100)), 50)

    def _stretch(self, whole: float) -> tuple[int, int]:
        if self._chance(whole):
            return 0, FRAMES
        edge = int(self._random.integers(100, FRAMES - 100))
        return (0, edge) if self._chance(0.5) else (edge, FRAMES)

    def scene(self) -> tuple[Floats, Floats]:
        """Log energies [frame, band], and the truth [step, class]: from 0 to 1, or UNKNOWN."""
        powers = np.full((FRAMES, BANDS), np.exp(self._random.uniform(-22, -10)), np.float32)
        truth = np.zeros((FRAMES, len(CLASSES)), np.float32)
        truth[:, [FEMALE, NARROW]] = UNKNOWN
        talk = self._stretch(0.75) if self._chance(0.68) else (0, 0)
        self._add_speech(powers, truth, *talk)
        music = self._chance(0.45 if talk[1] else 0.8)
        if music:
            layer = self._music(singing=0.04 if talk[1] else 0.65)
            gains = np.zeros(FRAMES, np.float32)
            gains[slice(*self._stretch(0.75))] = 10 ** self._random.uniform(-0.8, 0.2)
            ducked = slice(None) if talk[1] and self._chance(0.5) else slice(*talk)
            bed = self._random.uniform(-7, 4) if self._chance(0.4) else self._random.uniform(-25, -7)
            gains[ducked] = (gains[ducked] > 0) * 10 ** (bed / 10)
            powers += layer * smoothed(gains, int(self._random.integers(1, 30)))[:, None]
            audible = tidied(np.log(layer.max(axis=1)) > _AUDIBLE, gap=100)
            truth[gains > 0, MUSIC] = np.where(audible[gains > 0], 1, UNKNOWN)
        for chance in (0.3,) if music else (0.75, 0.3):
            if self._chance(chance):
                powers += self._noise(loudest=-20 if music else -4 if talk[1] else 4)
        gain = self._random.uniform(-25, 0) if self._chance(0.25) else self._random.uniform(-5, 3)
        steps = truth.reshape(-1, STEP, len(CLASSES))
        energies = np.maximum(np.log(powers) + np.float32(gain * _DECIBEL), FLOOR)
        return energies, np.where(steps.min(axis=1) == UNKNOWN, UNKNOWN, steps.mean(axis=1))
