"""Singing made from speech, since openly licensed singers are few.

A voice's spectral envelope is kept, its vowels are held, and its harmonics are replaced by a tune's.
"""

import numpy as np
from numpy.random import Generator

from quiparle.audio import FRAME_RATE, SAMPLE_RATE
from quiparle.audio.features import HOP, MEL_BINS, Spectrogram, mel_bin
from quiparle.core.arrays import Floats, smoothed

_BLUR = np.exp(
    -0.5 * (np.subtract.outer(np.arange(MEL_BINS), np.arange(MEL_BINS)) / 2.5) ** 2, dtype=np.float32
)
_BLUR[_BLUR < 1e-4] = 0
_BLUR /= _BLUR.sum(axis=0)


def _envelope(energies: Floats) -> Floats:
    return np.log(np.exp(energies) @ _BLUR)


def tune(frames: int, random: Generator) -> Floats:
    """The harmonic ripple [frame, bin] of a random melody, with slides and vibrato."""
    lengths = random.choice([1, 1, 1, 2, 2, 3, 6], frames) * random.integers(11, 30)
    notes = np.repeat(random.choice([0, 0, 2, 4, 5, 7, 9], frames), lengths)[:frames].astype(np.float32)
    vibrato = random.uniform(0, 0.6) * np.sin(
        2 * np.pi * random.uniform(4.5, 7) * np.arange(frames) / FRAME_RATE
    )
    drift = random.normal(0, random.uniform(0.3, 1.2), frames)
    semitones = smoothed(notes, int(random.integers(3, 14))) + vibrato + smoothed(drift, 12)
    hertz = np.repeat(110 * 2 ** (random.uniform(0, 1.6) + semitones / 12), HOP)
    phase = np.pi * np.cumsum(hertz) / SAMPLE_RATE
    pulses = np.sin((2 * (7900 // hertz) + 1) * phase) / (np.sin(phase) + 1e-9) - 1
    breath = random.normal(0, random.uniform(0.1, 0.5) * pulses.std(), len(pulses))
    energies = Spectrogram.of(pulses + breath)[:]
    return energies - _envelope(energies)


def sung(speech: Floats, ripple: Floats, random: Generator) -> Floats:
    """Log energies of that speech sung to that tune, as long as the tune."""
    low = speech[:, : mel_bin(1200)].max(axis=1)
    vowel = np.clip((low - np.quantile(low, 0.5)) / 1.5 + 0.5, 0, 1).astype(np.float32)
    hold = 1 + vowel * np.exp(smoothed(random.normal(random.uniform(-0.5, 1.2), 2.5, len(vowel)), 20))
    clock = np.cumsum(hold)
    position = np.interp(
        (np.arange(len(ripple)) + random.uniform(0, clock[-1])) % clock[-1], clock, range(len(clock))
    )
    before = position.astype(int)
    share = (position - before).astype(np.float32)[:, None]
    slowed = (1 - share) * speech[before] + share * speech[np.minimum(before + 1, len(speech) - 1)]
    voiced = np.minimum(2 * vowel[before, None], 1)
    return voiced * (_envelope(slowed) + ripple) + (1 - voiced) * slowed
