"""Labelled recordings, made from corpora of one voice a file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from corpus import write_wav

from quiparle import formats
from quiparle.audio import SAMPLE_RATE
from quiparle.audio.decode import read_audio
from quiparle.audio.features import HOP
from quiparle.core.arrays import Floats
from quiparle.core.result import Recording, Result, Speaker, Turn
from quiparle.speakers.naming.enrolment import through_telephone

CAST = 4
ENROLLED_SECONDS, HEARD_SECONDS = 120, 40
SHORTEST_TURN, LONGEST_TURN = 2, 10


def trimmed(samples: Floats) -> Floats:
    """Without the silence at both ends: what lies 30 dB under the loudest 10 ms."""
    levels = samples[: len(samples) // HOP * HOP].reshape(-1, HOP).std(axis=1)
    first, last = np.flatnonzero(levels >= levels.max() / 32)[[0, -1]]
    return samples[first * HOP : (last + 1) * HOP]


def joined_audio(files: Sequence[Path], seconds: int, *, trim: bool = False) -> Floats:
    """The files one after the other, up to that length."""
    parts: list[Floats] = []
    for file in files:
        if sum(map(len, parts)) >= seconds * SAMPLE_RATE:
            break
        parts.append(trimmed(read_audio(file)) if trim else read_audio(file))
    return np.concatenate(parts)[: seconds * SAMPLE_RATE]


def write_labelled(path: Path, turns: Sequence[tuple[str, Floats]]) -> Path:
    """A WAV file of those people's samples in turn, with its RTTM beside it."""
    edges = (np.cumsum([0, *(len(samples) for _, samples in turns)]) / SAMPLE_RATE).tolist()
    people = [person for person, _ in turns]
    reference = Result(
        Recording(path.stem, edges[-1]),
        speakers=tuple(map(Speaker, sorted(set(people)))),
        turns=tuple(map(Turn, edges, edges[1:], people)),
    )
    formats.write(reference, path.with_suffix(".rttm"))
    return write_wav(path, np.concatenate([samples for _, samples in turns]))


def telephone_messages(librispeech: Path, folder: Path) -> tuple[dict[str, Floats], dict[Path, list[str]]]:
    """AMIRAL's setting: two minutes of each reader's longest chapter, and recordings with their casts,
    spliced from the readers' other chapters. All is in the telephone band."""
    enrolled, heard, random = {}, {}, np.random.default_rng(0)
    for reader in sorted(librispeech.glob("*/")):
        chapters = [sorted(chapter.glob("*.flac")) for chapter in reader.glob("*/")]
        chapters.sort(key=lambda files: -sum(file.stat().st_size for file in files))
        if others := [file for files in chapters[1:] for file in files]:
            enrolled[reader.name] = through_telephone(joined_audio(chapters[0], ENROLLED_SECONDS))
            heard[reader.name] = through_telephone(joined_audio(others, HEARD_SECONDS, trim=True))
    readers, casts = random.permutation(list(heard)).tolist(), dict[Path, list[str]]()
    for first in range(0, len(readers) - CAST + 1, CAST):
        cast, rounds = readers[first : first + CAST], HEARD_SECONDS // SHORTEST_TURN
        cuts = random.integers(SHORTEST_TURN * SAMPLE_RATE, LONGEST_TURN * SAMPLE_RATE, (CAST, rounds))
        parts = {
            reader: np.split(heard[reader], own.cumsum()) for reader, own in zip(cast, cuts, strict=True)
        }
        turns = [
            (one, parts[one][turn]) for turn in range(rounds) for one in random.permutation(cast).tolist()
        ]
        whole = [(reader, samples) for reader, samples in turns if len(samples) > SAMPLE_RATE]
        casts[write_labelled(folder / f"message{len(casts) + 1}.wav", whole)] = cast
    return enrolled, casts
