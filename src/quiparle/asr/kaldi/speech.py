"""Speech as Kaldi gets it: cepstra in both bands, shared out into parts that run side by side."""

import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from quiparle.asr.kaldi.steps import StepCache, digest
from quiparle.asr.pieces import Piece
from quiparle.audio import FRAME_RATE
from quiparle.audio.features import MARGIN, cepstra, filter_bank, mel_bin
from quiparle.core.arrays import Floats
from quiparle.core.result import Band, Gender

_PASSBANDS: dict[Band, slice] = {"wide": slice(None), "narrow": slice(mel_bin(300), mel_bin(3500))}
CEPSTRA = 13
_POOLING = np.array([1, 2, 3, 2, 1], np.float32)  # bands as wide as this no longer resolve the pitch
_DITHER = 1e-3  # of the level: digital silence would have no variance
_LONGEST_GROUP = 300
_ENOUGH_FOR_FULL = 10  # seconds of speech that the 1,640 numbers of a full transform take


@dataclass(frozen=True, eq=False)
class Utterance:
    """`cepstra` is [frame, band, coefficient]. Training speech has `words`, from a `place` in a file."""

    cepstra: Floats
    speaker: str
    band: Band
    gender: Gender | None
    words: tuple[str, ...] = ()
    place: str = ""

    @classmethod
    def of(cls, piece: Piece) -> "Utterance":
        return cls(both_cepstra(piece.samples), piece.turn.speaker, piece.turn.band, piece.gender)

    @property
    def seconds(self) -> float:
        return len(self.cepstra) / FRAME_RATE


def both_cepstra(samples: Floats) -> Floats:
    """Frame i stands for the i-th 10 ms. The loudness of the samples makes no difference."""
    level = np.pad(samples, MARGIN) / np.float32(samples.std(dtype=np.float64) + 1e-12)
    noise = np.random.default_rng(0).random(len(level), np.float32) - np.float32(0.5)
    energies = np.exp(filter_bank(level + _DITHER * noise))
    pooled = (
        sliding_window_view(energies[:, band], len(_POOLING), axis=1)[:, :: 3 if name == "wide" else 2]
        for name, band in _PASSBANDS.items()
    )
    return np.stack([cepstra(np.log(bands @ _POOLING), CEPSTRA) for bands in pooled], axis=1)


def seconds(speech: Iterable["Utterance | Part"]) -> float:
    return sum(one.seconds for one in speech)


def _by_voice(utterances: Iterable[Utterance]) -> list[list[Utterance]]:
    voices = defaultdict(list)
    for utterance in utterances:
        voices[utterance.speaker, utterance.band].append(utterance)
    return list(voices.values())


def normalised(utterances: Sequence[Utterance]) -> list[Utterance]:
    """The same, with mean 0 and variance 1 for each speaker in each band."""
    changed = {}
    for voice in _by_voice(utterances):
        frames = np.concatenate([one.cepstra for one in voice])
        mean, deviation = frames.mean(axis=0, dtype=np.float64), frames.std(axis=0, dtype=np.float64) + 1e-3
        for one in voice:
            changed[one] = replace(one, cepstra=((one.cepstra - mean) / deviation).astype(np.float32))
    return [changed[one] for one in utterances]


@dataclass(frozen=True)
class Part:
    """Utterances of one band and gender, by the names that they have in `folder`."""

    folder: str
    band: Band
    gender: Gender | None
    utterances: dict[str, Utterance] = field(compare=False)
    transform_kinds: tuple[str, ...] = field(compare=False)
    """Of "full" and "diag", those for which the folder lists speakers in a file of that name."""

    @property
    def seconds(self) -> float:
        return seconds(self.utterances.values())


def _shares(groups: Sequence[list[Utterance]], longest: float) -> Iterator[list[list[Utterance]]]:
    """The groups in order, in as few runs of about equal duration as keep near `longest` seconds."""
    durations = np.array([seconds(group) for group in groups])
    count = np.ceil(durations.sum() / longest)
    places = ((durations.cumsum() - durations / 2) * count / durations.sum()).astype(int)
    for place in np.unique(places):
        yield [groups[index] for index in np.flatnonzero(places == place).tolist()]


def _matrix(name: str, rows: Floats) -> bytes:
    header = struct.pack("<bibi", 4, len(rows), 4, rows.shape[1])
    return f"{name} \0BFM ".encode() + header + rows.astype("<f4").tobytes()


def _part(steps: StepCache, groups: Sequence[list[Utterance]]) -> Part:
    named: dict[str, Utterance] = {}
    lists: dict[str, str] = defaultdict(str)
    for number, group in enumerate(groups):
        own = {f"s{number:05}u{index:05}": one for index, one in enumerate(group)}
        named |= own
        lists["speakers"] += "".join(f"{name} s{number:05}\n" for name in own)
        lists["full" if seconds(group) >= _ENOUGH_FOR_FULL else "diag"] += f"s{number:05} {' '.join(own)}\n"

    def fill(folder: Path) -> None:
        for name, text in lists.items():
            (folder / name).write_text(text)
        for index, band in enumerate(_PASSBANDS):
            matrices = (_matrix(name, one.cepstra[:, index]) for name, one in named.items())
            (folder / band).write_bytes(b"".join(matrices))

    folder = steps.build(str([(name, digest(one.cepstra.tobytes())) for name, one in named.items()]), fill)
    first = groups[0][0]
    return Part(folder, first.band, first.gender, named, tuple(sorted(lists.keys() - {"speakers"})))


def write_parts(steps: StepCache, utterances: Iterable[Utterance], longest: float) -> list[Part]:
    """Parts of about `longest` seconds. A speaker counts as a new one every five minutes."""
    kinds = defaultdict(list)
    for voice in _by_voice(utterances):
        for share in _shares([[one] for one in voice], _LONGEST_GROUP):
            kinds[voice[0].band, voice[0].gender].append([one for (one,) in share])
    shares = [share for groups in kinds.values() for share in _shares(groups, longest)]
    return sorted(steps.each(lambda share: _part(steps, share), shares), key=lambda part: -part.seconds)
