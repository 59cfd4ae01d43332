"""Training clips, as a manifest lists them, in spectrograms: as they are, and degraded in each band."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from quiparle.audio import SAMPLE_RATE
from quiparle.audio.decode import open_audio, read_audio
from quiparle.audio.features import Spectrogram
from quiparle.core import StrPath
from quiparle.core.arrays import Flags, Floats
from quiparle.core.errors import FormatError, UsageError, log
from quiparle.core.result import Gender
from quiparle.core.tables import read_table
from quiparle.core.threads import parallel_map
from quiparle.stats.mixture import Mixture
from quiparle.training.augment import degraded

SOUNDS = ("speech", "song", "instrumental", "noise")
_CLIP_KINDS = (*SOUNDS, "room")
_GENDERS: dict[str, Gender | None] = {
    "": None,
    "f": "female",
    "female": "female",
    "m": "male",
    "male": "male",
}


@dataclass(frozen=True)
class Clip:
    path: Path
    kind: str
    speaker: str | None
    gender: Gender | None


def read_manifest(manifest: StrPath) -> list[Clip]:
    """The clips of a table with a `path` column, and `kind`, `speaker` and `gender` where known."""
    clips = []
    for line, row in read_table(manifest, required=["path"]):
        path = Path(manifest).parent / row["path"]
        kind, gender = (row.get("kind") or "speech").lower(), row.get("gender", "").lower()
        if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
            raise FormatError(f"{manifest}, line {line}: there is no file {path}")
        if kind not in _CLIP_KINDS:
            raise FormatError(f'{manifest}, line {line}: kind "{kind}" is none of {", ".join(_CLIP_KINDS)}')
        if gender not in _GENDERS:
            raise FormatError(f'{manifest}, line {line}: gender "{gender}" is not female, male or empty')
        clips.append(Clip(path, kind, row.get("speaker") or None, _GENDERS[gender]))
    return clips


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


def load_corpus(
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


def loud_frames(loudness: Floats) -> Flags:
    """The frames nearer the louder of two Gaussians fitted to their loudness."""
    levels = Mixture.train(loudness[:, None], 2, iterations=10).means
    return loudness >= levels.mean()
