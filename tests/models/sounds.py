"""Sounds that no model was trained on."""

from pathlib import Path

import numpy as np

RATE = 16_000
SAMPLE = Path(__file__).parents[2] / "samples" / "interview.opus"


def at_level(samples, decibels=0):
    return (samples / samples.std() * 0.05 * 10 ** (decibels / 20)).astype(np.float32)


def jingle(seconds):
    """Plucked chords, a bass and a melody, four notes a second."""
    random, time = np.random.default_rng(0), np.arange(RATE // 4) / RATE

    def note(semitones):
        hertz = 220 * 2 ** (semitones / 12)
        return sum(np.sin(2 * np.pi * hertz * n * time) * np.exp(-time * 3 * n) / n for n in range(1, 7))

    roots = np.resize(np.repeat([0, 5, 7, 0], 8), 4 * seconds)
    beats = [sum(note(root + up) for up in (-12, 0, 7, random.choice([12, 16, 19]))) for root in roots]
    return at_level(np.concatenate(beats))


def clapping(seconds):
    random = np.random.default_rng(0)
    hands = (random.random(seconds * RATE) < 0.004) * random.random(seconds * RATE)
    return at_level(np.convolve(hands, random.normal(size=400) * np.exp(-np.arange(400) / 80), "same"))


def telephone(samples):
    hertz = np.fft.rfftfreq(len(samples), 1 / RATE)
    return at_level(np.fft.irfft(np.fft.rfft(samples) * ((hertz > 300) & (hertz < 3400)), len(samples)))
