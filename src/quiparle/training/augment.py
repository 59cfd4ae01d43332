"""Rooms, microphones, telephone lines, codecs and noise, put on clean training audio."""

import io
from collections.abc import Sequence
from functools import cache
from typing import Literal

import numpy as np
from numpy.random import Generator

from quiparle.audio import SAMPLE_RATE
from quiparle.audio.decode import read_audio
from quiparle.audio.encode import encode
from quiparle.audio.features import HOP, MEL_BINS, filter_bank, mel_bin
from quiparle.core.arrays import Floats, Ints, smoothed

_CODECS: tuple[tuple[Literal["opus", "mp3"], int], ...] = (
    ("opus", 12_000),
    ("opus", 24_000),
    ("mp3", 24_000),
)


@cache
def _white() -> Floats:
    return np.random.default_rng(0).standard_normal(60 * SAMPLE_RATE, np.float32)


def _noise(length: int, random: Generator) -> Floats:
    return np.resize(_white()[random.integers(30 * SAMPLE_RATE) :][:length], length)


def _room(rooms: Sequence[Floats], random: Generator) -> Floats:
    """A measured impulse response or a decaying noise, at some distance from the source."""
    if rooms and random.random() < 0.5:
        tail = rooms[int(random.integers(len(rooms)))]
        tail = tail[np.abs(tail).argmax() :][: SAMPLE_RATE // 2]
    else:
        decay = random.uniform(0.15, 1.2) * SAMPLE_RATE
        tail = _noise(SAMPLE_RATE // 2, random) * 1000 ** (-np.arange(SAMPLE_RATE // 2) / decay)
    response = (tail / np.linalg.norm(tail) * 10 ** (random.uniform(-10, 14) / 20)).astype(np.float32)
    response[0] = 1
    return response


def _telephone(hertz: Floats, random: Generator) -> Floats:
    low, high = random.choice([random.uniform(200, 400), 60], p=[0.75, 0.25]), random.uniform(3200, 3900)
    slopes = (1 + (low / (hertz + 10)) ** random.integers(4, 13)) * (
        1 + (hertz / high) ** random.integers(16, 50)
    )
    return slopes**-0.5


def degraded(samples: Floats, random: Generator, rooms: Sequence[Floats], *, narrow: bool = False) -> Floats:
    """The samples as another room, microphone and line would have delivered them."""
    size = -(-(len(samples) + SAMPLE_RATE // 2) // 2**14) * 2**14
    hertz = np.fft.rfftfreq(size, 1 / SAMPLE_RATE)
    spectrum = np.fft.rfft(samples, size, norm="ortho")
    if random.random() < (0.3 if narrow else 0.6):
        spectrum *= np.fft.rfft(_room(rooms, random), size, norm="ortho")
    if random.random() < 0.6:
        hum = np.fft.rfft(_noise(size, random), norm="ortho") * (hertz + 50) ** random.uniform(-1, 0)
        spectrum += (
            hum * np.linalg.norm(spectrum) / np.linalg.norm(hum) * 10 ** (random.uniform(-40, -12) / 20)
        )
    spectrum *= 10 ** (np.interp(np.sqrt(hertz), np.linspace(0, 90, 9), random.normal(0, 3, 9)) / 20)
    if narrow:
        spectrum *= _telephone(hertz, random)
    elif random.random() < 0.15:  # radio and low bit rates lose the top of the wide band
        spectrum /= np.sqrt(1 + (hertz / random.uniform(5000, 7500)) ** 60)
    changed = np.fft.irfft(spectrum, size)[: len(samples)].astype(np.float32)
    changed *= 0.7 / (np.abs(changed).max() + 1e-12)
    if narrow and random.random() < 0.6:  # the hiss of the studio that the line is played into
        changed += (
            _noise(len(changed), random) * changed.std() * np.float32(10 ** (random.uniform(-60, -25) / 20))
        )
    if random.random() < 0.1:
        codec, rate = _CODECS[random.integers(len(_CODECS))]
        changed = np.resize(read_audio(io.BytesIO(encode(changed, codec, rate))), len(samples))
    return changed


def drone(length: int, random: Generator) -> Floats:
    """Ventilation, mains hum and machines: steady and often tonal, yet not music."""
    hertz = np.fft.rfftfreq(length, 1 / SAMPLE_RATE)
    knots = int(random.integers(5, 80))
    decibels = np.interp(
        np.sqrt(hertz), np.linspace(0, 90, knots), random.normal(0, random.uniform(1, 6), knots)
    )
    gains = 10 ** (decibels / 20) * (hertz + 40) ** random.uniform(-1.6, 0)
    mains = random.choice([50, 60, 100, 120, random.uniform(30, 250)]) * np.arange(
        1, random.choice([1, 4, 20])
    )
    whines = 7900 * random.random(random.integers(4)) ** 2
    tones = np.searchsorted(hertz, np.concatenate([mains, whines]))
    gains[tones] *= 10 ** random.uniform(1, 2.3, len(tones))
    return np.fft.irfft(np.fft.rfft(_noise(length, random)) * gains, length)


def applause(length: int, random: Generator) -> Floats:
    """From one pair of hands to a full hall."""
    claps = (random.random(length) < 10 ** random.uniform(-3.5, -1.5)) * random.normal(0, 1, length)
    clap = _noise(length, random) * (
        np.exp(-np.arange(length) / 60) + 0.05 * np.exp(-np.arange(length) / 2000)
    )
    colour = 1 / (
        1 + np.log2((np.fft.rfftfreq(length, 1 / SAMPLE_RATE) + 1) / random.uniform(700, 2500)) ** 2
    )
    return np.fft.irfft(np.fft.rfft(claps) * np.fft.rfft(clap) * colour, length)


def warped(energies: Floats, shift: float) -> Floats:
    """Log energies as a shorter or longer vocal tract would give them: `shift` bands up at the top."""
    bands = np.arange(MEL_BINS)
    sources = np.clip(bands - shift * (1 - np.exp(-bands / 28)), 0, MEL_BINS - 1)
    return energies @ np.maximum(1 - np.abs(bands[:, None] - sources), 0).astype(np.float32)


def compressed(energies: Floats, strength: float) -> Floats:
    """Log energies through a studio's compressor, which lifts the soft syllables towards the loud ones."""
    level = smoothed(energies.max(axis=1), 8)
    return energies + np.float32(strength) * np.clip(level.max() - 1 - level, -1, 6)[:, None]


def hesitant(energies: Floats, random: Generator) -> Ints:
    """As many frame numbers, which dwell on a vowel now and then as people do when they think aloud."""
    vowels = smoothed(energies[:, : mel_bin(1200)].max(axis=1), 8)
    repeats = np.ones(len(vowels), int)
    for start in random.integers(len(vowels), size=1 + len(vowels) // 150):
        middle = start + vowels[start : start + 40].argmax()
        repeats[max(middle - 3, 0) : middle + 6] = random.integers(2, 8)
    frames = np.repeat(np.arange(len(vowels)), repeats)[: len(vowels)]
    waver = (repeats[frames] > 1) * random.integers(-1, 2, len(frames))
    return (frames + waver).clip(0, len(vowels) - 1)


def echoed(powers: Floats, random: Generator) -> Floats:
    """Band powers with the delays of a hall, or of a producer's effects."""
    wet, spacing, gain = powers.copy(), int(random.integers(3, 25)), 10 ** random.uniform(-1.8, -0.6)
    for repeat in range(1, 6):
        wet[repeat * spacing :] += powers[: -repeat * spacing] * np.float32(gain * 0.55**repeat)
    return wet


@cache
def _coherence() -> Floats:
    """The cosine [frame, bin] of the phase between two unrelated sounds."""
    one, other = _white().reshape(2, -1)[:, : 2900 * HOP]
    first, second, both = (np.exp(filter_bank(samples)) for samples in (one, other, one + other))
    return ((both - first - second) / (2 * np.sqrt(first * second))).clip(-0.98, 0.98)


def mixed(first: Floats, second: Floats, random: Generator) -> Floats:
    """Band powers of two sounds at once.

    Where they are equally loud they interfere. A plain sum is smoother than any real mix, and a network
    would learn to tell mixed scenes from real songs by that.
    """
    start = random.integers(len(_coherence()) - len(first))
    return first + second + 2 * np.sqrt(first) * np.sqrt(second) * _coherence()[start : start + len(first)]
