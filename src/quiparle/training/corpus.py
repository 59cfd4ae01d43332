"""Training clips as spectrograms: as they are, and degraded in each band."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from quiparle.audio import SAMPLE_RATE
from quiparle.audio.decode import open_audio, read_audio
from quiparle.audio.spectrogram import Spectrogram
from quiparle.parallel import parallel_map
from quiparle.training.augment import degraded
from quiparle.training.manifest import Clip

# Seconds used of one clip: many short clips teach more than one long one, but songs are scarce.
_LONGEST, _LONGEST_SONG = 80, 400


@dataclass(frozen=True)
class Versions:
    """One clip three ways, frame for frame."""

    clip: Clip
    original: Spectrogram
    wide: Spectrogram
    narrow: Spectrogram


def load(
    clips: Sequence[Clip], kinds: Sequence[str], threads: int, progress: Callable[[float, float], None]
) -> list[Versions]:
    """The clips of those kinds that last a second or more."""
    wanted = [clip for clip in clips if clip.kind in kinds]
    for clip in wanted:  # a file that is not audio stops the recipe now, not minutes into it
        with open_audio(clip.path):
            pass
    rooms = [room for clip in clips if clip.kind == "room" and (room := read_audio(clip.path)).any()]

    def versions(numbered: tuple[int, Clip]) -> Versions | None:
        random, clip = np.random.default_rng(numbered[0]), numbered[1]
        progress(numbered[0], len(wanted))
        samples = read_audio(clip.path, end=_LONGEST_SONG if clip.kind == "song" else _LONGEST)
        if len(samples) < SAMPLE_RATE or not samples.any():
            return None
        wide, narrow = degraded(samples, random, rooms), degraded(samples, random, rooms, narrow=True)
        return Versions(clip, *map(Spectrogram.of, (samples, wide, narrow)))

    return [loaded for loaded in parallel_map(versions, enumerate(wanted), threads) if loaded]
