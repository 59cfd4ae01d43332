"""A recording's loudness ten times a second: enough to know its sound again, even trimmed or re-encoded."""

import hashlib
from collections.abc import Iterator

import numpy as np

from quiparle.audio import SAMPLE_RATE
from quiparle.audio.decode import Audio
from quiparle.core.arrays import Floats

RATE = 10
_STEP = SAMPLE_RATE // RATE
_FLOOR = 120  # decibels below full scale; a byte counts half decibels up from there
_PROBE = 10 * RATE
_PROBES = 200
_CONTEXT = 3 * RATE
_ALIKE = 0.85


class Metered(Audio):
    """The same audio. Once it has been read to the end, it has its `envelope`."""

    def __init__(self, audio: Audio) -> None:
        super().__init__()
        self._audio, self.name, self.expected_duration = audio, audio.name, audio.expected_duration
        self.envelope = b""

    def blocks(self) -> Iterator[Floats]:
        rest, powers = np.zeros(0, np.float32), [np.zeros(0)]
        for block in self._audio.blocks():
            yield block
            samples = np.concatenate([rest, block])
            whole = len(samples) // _STEP * _STEP
            frames, rest = samples[:whole].reshape(-1, _STEP), samples[whole:]
            powers.append(np.einsum("fs,fs->f", frames, frames) / _STEP)
        decibels = 10 * np.log10(np.concatenate(powers) + 10 ** (-_FLOOR / 10))
        self.envelope = np.rint(2 * (decibels + _FLOOR)).clip(0, 255).astype(np.uint8).tobytes()


def sound_digest(envelope: bytes) -> bytes:
    return hashlib.sha256(envelope).digest()[:16]


def _loudness(envelope: bytes) -> Floats:
    """Compressed, so that neither the noise floor nor the peaks dominate; smoothed against small delays."""
    levels = 10 ** (np.frombuffer(envelope or b"\0", np.uint8) / 80 - _FLOOR / 40)
    return np.convolve(levels, [1, 2, 1])[1:-1]


def _correlations(part: Floats, whole: Floats) -> Floats:
    """Pearson's, of the part with each stretch of the whole."""
    centred, length = part - part.mean(), len(part)
    sums, squares = (np.concatenate([[0], values.cumsum()]) for values in (whole, whole**2))
    spread = squares[length:] - squares[:-length] - (sums[length:] - sums[:-length]) ** 2 / length
    return np.correlate(whole, centred) / np.sqrt(spread.clip(1e-6) * (centred @ centred + 1e-9))


class SoundMatch:
    """Where the sound of an older version of a recording is in the present one."""

    def __init__(self, old: bytes, new: bytes) -> None:
        self.identical = old == new
        self._old, self._new = _loudness(old), _loudness(new)
        self._shifts = [0]
        if not self.identical and min(len(old), len(new)) >= _PROBE:
            for first in range(0, len(old) - _PROBE + 1, max(_PROBE // 2, len(old) // _PROBES)):
                fits = _correlations(self._old[first : first + _PROBE], self._new)
                if fits.max() > _ALIKE and (shift := int(fits.argmax()) - first) not in self._shifts:
                    self._shifts.append(shift)

    def _fit(self, first: int, last: int, shift: int) -> float:
        margin = max(0, _CONTEXT - (last - first)) // 2
        low, high = max(0, -shift, first - margin), min(len(self._old), len(self._new) - shift, last + margin)
        if low > first + 1 or high < last - 1 or high - low < 2:
            return 0
        return float(_correlations(self._old[low:high], self._new[low + shift : high + shift])[0])

    def shift(self, start: float, end: float) -> float | None:
        """What to add to those times, or None if their sound is gone."""
        if self.identical:
            return 0.0
        first, last = int(start * RATE), int(end * RATE)
        fit, best = max((self._fit(first, last, shift), shift) for shift in self._shifts)
        return best / RATE if fit > _ALIKE else None
