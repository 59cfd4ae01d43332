"""Crops of one voice that differ in everything else: words, room, microphone, line and noise.

Changes are made to band powers, which costs far less than changing waveforms and analysing each.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.random import Generator

from quiparle.audio import SAMPLE_RATE
from quiparle.audio.features import FLOOR, MEL_BINS, MEL_CENTRES, Spectrogram, mel_bin
from quiparle.core.arrays import Floats, Ints
from quiparle.core.frames import frames_of, joined, runs, tidied
from quiparle.core.threads import Item
from quiparle.training.augment import compressed, drone, mixed
from quiparle.training.corpus import Versions, loud_frames

WARPS = (0.84, 0.92, 1.0, 1.09, 1.19)
"""Each speaker is also heard with every frequency multiplied by these, and so stands for five people."""

_SHORTEST = 100
_DECIBEL = np.log(10) / 10
_BACKGROUNDS = ("noise", "instrumental", "song")


@dataclass(frozen=True)
class Reading:
    """A clip, and the frames of it that are speech."""

    versions: Versions
    frames: Ints


def people_in(corpus: Sequence[Versions]) -> list[list[Reading]]:
    """Each speaker's clips. A clip with no speaker label counts as a person of its own."""
    people = defaultdict(list)
    for number, item in enumerate(corpus):
        if item.clip.kind == "speech":
            spans = joined(runs(tidied(loud_frames(item.original.peaks), 25, 10)) + np.array([-4, 6]), 1)
            if len(frames := frames_of(spans.clip(0, len(item.original)))) >= _SHORTEST:
                people[item.clip.speaker or number].append(Reading(item, frames))
    return list(people.values())


@cache
def warping(factor: float) -> Floats:
    """The matrix [bin, bin] that multiplies every frequency of some band powers by that factor."""
    bins = np.arange(MEL_BINS)
    sources = np.interp(MEL_CENTRES / factor, MEL_CENTRES, bins)
    return np.maximum(1 - np.abs(bins[:, None] - sources), 0).astype(np.float32)


@cache
def _decay(frames: int, reverberation: int) -> Floats:
    """[frame, frame]: how much of each earlier frame's power is left, if it falls by 60 dB in so many."""
    delays = np.subtract.outer(np.arange(frames), np.arange(frames))
    tail = np.where((delays > 0) & (delays < reverberation), 1e-6 ** (np.abs(delays) / reverberation), 0)
    return (tail / tail[:, 0].sum()).astype(np.float32)


class Crops:
    """An endless supply, the same for the same corpus and generator."""

    def __init__(self, corpus: Sequence[Versions], random: Generator) -> None:
        self.people, self._random = people_in(corpus), random
        by_kind = ([item.original for item in corpus if item.clip.kind == kind] for kind in _BACKGROUNDS)
        made = [Spectrogram.of(drone(8 * SAMPLE_RATE, random)) for _ in range(200)]
        self._backgrounds = [some for some in (*by_kind, made, made) if some]
        # Somebody with many clips has more to teach than somebody with one, but not in proportion.
        odds = np.sqrt([sum(len(reading.frames) for reading in readings) for readings in self.people])
        self._odds = odds / odds.sum()

    def _pick(self, items: Sequence[Item]) -> Item:
        return items[int(self._random.integers(len(items)))]

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability

    def _speech(self, person: int, length: int) -> Floats:
        reading, pace = self._pick(self.people[person]), self._random.uniform(0.85, 1.25)
        first = self._random.integers(max(1, len(reading.frames) - int(pace * length)))
        frames = reading.frames[(first + (pace * np.arange(length)).astype(int)) % len(reading.frames)]
        item = reading.versions
        return self._pick([item.original] * 9 + [item.wide] * 7 + [item.narrow] * 4)[frames]

    def _background(self, length: int) -> Floats:
        if self._chance(0.2):
            people = self._random.integers(len(self.people), size=self._random.integers(1, 5))
            return np.exp([self._speech(person, length) for person in people.tolist()]).sum(axis=0)
        sound = self._pick(self._pick(self._backgrounds))
        return np.exp(sound[(self._random.integers(len(sound)) + np.arange(length)) % len(sound)])

    def _equaliser(self, decibels: float) -> Floats:
        knots = int(self._random.integers(3, 12))
        gains = np.interp(
            np.arange(MEL_BINS), np.linspace(0, MEL_BINS, knots), self._random.normal(0, decibels, knots)
        )
        return np.exp(gains * _DECIBEL).astype(np.float32)

    def _crop(self, person: int, warp: float, length: int) -> Floats:
        random, energies = self._random, self._speech(person, length)
        if self._chance(0.3):
            energies = compressed(energies, random.uniform(0.1, 0.5))
        powers = np.exp(energies) @ warping(warp)
        if self._chance(0.35):
            tail = _decay(length, 10 * int(random.integers(2, 10))) @ powers
            powers = mixed(
                powers, tail * self._equaliser(3) * 10 ** random.uniform(-1.5, 0.3) + 1e-12, random
            )
        if self._chance(0.55):
            noise = self._background(length) * self._equaliser(5)
            powers = mixed(
                powers, noise * (powers.mean() / noise.mean() * 10 ** random.uniform(-3.2, -0.8)), random
            )
        powers *= self._equaliser(random.uniform(0, 6))
        if self._chance(0.25):  # a low sample rate or bit rate
            powers[:, mel_bin(random.choice([3900, random.uniform(3400, 7800)])) :] *= 10 ** random.uniform(
                -7, -2
            )
        return np.log(powers + np.exp(FLOOR)).astype(np.float32)

    def pairs(self, count: int, length: int) -> tuple[Floats, Ints]:
        """Log energies [2, pair, frame, bin] of different people, and each one's person × warps + warp."""
        people = self._random.choice(
            len(self.people), min(count, len(self.people)), replace=False, p=self._odds
        )
        warps = self._random.choice(len(WARPS), len(people), p=[0.14, 0.2, 0.32, 0.2, 0.14])
        chosen = list(zip(people.tolist(), warps.tolist(), strict=True))
        crops = [[self._crop(person, WARPS[warp], length) for person, warp in chosen] for _ in range(2)]
        return np.array(crops), people * len(WARPS) + warps

    def gendered(self, count: int, length: int) -> Iterator[tuple[Floats, bool]]:
        """Unwarped crops, each with whether it is a woman's: of those with a gender, if anyone has."""
        genders = [readings[0].versions.clip.gender for readings in self.people]
        odds = self._odds**2 * (np.array(genders, bool) if any(genders) else 1)
        for person in self._random.choice(len(odds), count, p=odds / odds.sum()).tolist():
            yield self._crop(person, 1.0, length), genders[person] == "female"
