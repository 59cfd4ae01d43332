"""Training clips as spectrograms: as they are, and degraded in each band."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from quiparle.audio import SAMPLE_RATE
from quiparle.audio.decode import open_audio, read_audio
from quiparle.audio.spectrogram import Spectrogram
from quiparle.errors import UsageError
from quiparle.parallel import parallel_map
from quiparle.training.augment import degraded
from quiparle.training.manifest import Clip

log = logging.getLogger("quiparle")

# Seconds used of one clip: many short clips teach more than one long one, but songs are scarce.
_LONGEST, _LONGEST_SONG = 80, 400


@dataclass(frozen=True)
class Versions:
    """One clip three ways, frame for frame."""

    clip: Clip
    original: Spectrogram
    wide: Spectrogram
    narrow: Spectrogram


def _longest(clip: Clip) -> int:
    return _LONGEST_SONG if clip.kind == "song" else _LONGEST


def _require(clips: Sequence[Clip], kinds: Sequence[str]) -> None:
    for kind in kinds:
        if not any(clip.kind == kind for clip in clips):
            raise UsageError(f'the manifest lists no clip of kind "{kind}" with a second of sound; add some')


def load(
    clips: Sequence[Clip], kinds: Sequence[str], threads: int, progress: Callable[[float, float], None]
) -> list[Versions]:
    """The clips of those kinds that last a second or more."""
    _require(clips, kinds)
    wanted, shortened = [clip for clip in clips if clip.kind in kinds], 0
    for clip in wanted:  # a file that is not audio stops the recipe now, not minutes into it
        with open_audio(clip.path) as audio:
            shortened += (audio.expected_duration or 0) > _longest(clip)
    if shortened:
        log.warning(
            f"using only the first {_LONGEST} s ({_LONGEST_SONG} s of a song) of {shortened} longer clips; "
            "cut them into several files to use more"
        )
    rooms = [room for clip in clips if clip.kind == "room" and (room := read_audio(clip.path)).any()]

    def versions(numbered: tuple[int, Clip]) -> Versions | None:
        random, clip = np.random.default_rng(numbered[0]), numbered[1]
        progress(numbered[0], len(wanted))
        samples = read_audio(clip.path, end=_longest(clip))
        if len(samples) < SAMPLE_RATE or not samples.any():
            return None
        wide, narrow = degraded(samples, random, rooms), degraded(samples, random, rooms, narrow=True)
        return Versions(clip, *map(Spectrogram.of, (samples, wide, narrow)))

    corpus = [loaded for loaded in parallel_map(versions, enumerate(wanted), threads) if loaded]
    _require([item.clip for item in corpus], kinds)
    return corpus
