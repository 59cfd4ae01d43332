"""A folder of recordings with references, and the long WAV files that are spliced from it."""

import wave
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np

from quiparle import formats
from quiparle.audio import SAMPLE_RATE
from quiparle.audio.decode import read_audio
from quiparle.core.arrays import Floats
from quiparle.core.errors import UsageError
from quiparle.core.result import Recording, Result, Speaker, Turn
from quiparle.formats.nist import read_uem

AUDIO_SUFFIXES = {".aac", ".flac", ".m4a", ".mkv", ".mp3", ".mp4", ".ogg", ".opus", ".sph", ".wav", ".webm"}


def recordings(folder: Path) -> list[Path]:
    """The audio files that have an RTTM file of the same stem beside them."""
    found = [
        path.absolute()
        for path in sorted(folder.iterdir())
        if path.suffix.lower() in AUDIO_SUFFIXES and path.with_suffix(".rttm").exists()
    ]
    if not found:
        raise UsageError(f"{folder} has no audio file with an .rttm reference of the same name")
    return found


def write_wav(path: Path, samples: Floats, times: int = 1) -> Path:
    """Mono, 16 bits, 16 kHz."""
    data = np.rint(samples * 2**15).clip(-(2**15), 2**15 - 1).astype(np.int16)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        for _ in range(times):
            file.writeframes(data.data)
    return path


def splice(files: list[Path], seconds: float, path: Path, times: int = 1) -> Path:
    """Join recordings up to a length, going round if they are too few, and write that `times` over.

    The RTTM and UEM go beside the WAV. A label is taken for the same person in every recording.
    """
    parts: list[Floats] = []
    turns: list[Turn] = []
    regions: list[tuple[float, float]] = []
    for file in cycle(files):
        start = sum(map(len, parts)) / SAMPLE_RATE
        if round((seconds - start) * SAMPLE_RATE) <= 0:
            break
        parts.append(read_audio(file, end=seconds - start))
        if not (length := len(parts[-1]) / SAMPLE_RATE):
            raise UsageError(f"{file} holds no sound; take it out of the folder")
        for reference in formats.read(file.with_suffix(".rttm")):
            label = {speaker.id: speaker.label for speaker in reference.speakers}
            turns += [
                Turn(start + turn.start, start + min(turn.end, length), label[turn.speaker])
                for turn in reference.turns
                if turn.start < length
            ]
        uem = file.with_suffix(".uem")
        scored = read_uem(uem).get(file.stem, []) if uem.exists() else [(0.0, length)]
        regions += [(start + first, start + min(last, length)) for first, last in scored if first < length]
    shifts = [seconds * repeat for repeat in range(times)]
    reference = Result(
        Recording(path.stem, seconds * times),
        speakers=tuple(map(Speaker, sorted({turn.speaker for turn in turns}))),
        turns=tuple(replace(t, start=t.start + shift, end=t.end + shift) for shift in shifts for t in turns),
    )
    formats.write(reference, path.with_suffix(".rttm"))
    lines = (f"{path.stem} 1 {a + shift:.3f} {b + shift:.3f}\n" for shift in shifts for a, b in regions)
    path.with_suffix(".uem").write_text("".join(lines), encoding="utf-8")
    return write_wav(path, np.concatenate(parts), times)
