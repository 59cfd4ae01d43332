"""The recipe of a voice model's calibration, from recordings whose speakers are labelled by person."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from quiparle import formats
from quiparle.arrays import Flags, Floats, Ints
from quiparle.audio import FRAME_RATE
from quiparle.audio.decode import read_audio
from quiparle.audio.features import HOP
from quiparle.audio.spectrogram import Spectrogram
from quiparle.errors import FormatError, UsageError
from quiparle.formats.labels import labels
from quiparle.options import StrPath
from quiparle.result import Band
from quiparle.stats.calibration import fit_log_ratios
from quiparle.timeline import cut, flagged, runs
from quiparle.tracking.scorers import BLOCK, enrolled_voice, world_ratios
from quiparle.voiceprints.comparison import Calibration, trial_terms
from quiparle.voiceprints.gmm import Gmm
from quiparle.voiceprints.model import Speech, VoiceModel
from quiparle.voiceprints.profile import BANDS
from quiparle.voiceprints.recognisers import STREAMS

_LEAST, _MOST = 3 * FRAME_RATE, 30 * FRAME_RATE
_FEWEST_PEOPLE = 5
_PRIOR = 0.02  # about where names are decided with a few dozen people enrolled
_RIVALS = 3
_NOT_AUDIO = {".uem", ".stm", ".tsv", ".txt", ".json", ".csv", ".md", ".seg", ".mdtm", ".etf", ".rttm"}


@dataclass(frozen=True)
class Session:
    """One person's speech in one recording."""

    person: str
    recording: Path
    samples: Floats


def labelled_recordings(paths: Sequence[StrPath]) -> list[Path]:
    """The recordings given, and those in the folders given that have an RTTM file of the same stem."""
    found = []
    for path in map(Path, paths):
        if path.is_dir():
            files = (file for file in sorted(path.iterdir()) if file.suffix.lower() not in _NOT_AUDIO)
            found += [file for file in files if file.is_file() and file.with_suffix(".rttm").is_file()]
        elif path.with_suffix(".rttm").is_file():
            found.append(path)
        else:
            raise FormatError(f"{path} has no reference; put {path.with_suffix('.rttm').name} beside it")
    return found


def sessions_of(recording: Path) -> Iterator[Session]:
    samples = read_audio(recording)
    frames = samples[: len(samples) // HOP * HOP].reshape(-1, HOP)
    times: dict[str, list[tuple[float, float]]] = {}
    for reference in formats.read(recording.with_suffix(".rttm")):
        for turn, label in ((turn, labels(reference)[turn.speaker]) for turn in reference.turns):
            times.setdefault(label, []).append((turn.start, turn.end))
    spoken = {
        person: flagged(np.rint(np.array(t) * FRAME_RATE).astype(int), len(frames))
        for person, t in times.items()
    }
    alone = sum(spoken.values()) == 1
    for person, flags in spoken.items():
        if len(own := np.flatnonzero(flags & alone)[:_MOST]) >= _LEAST:
            yield Session(person, recording, frames[own].ravel())


def _fitted(terms: Floats, targets: Flags, prior: float, start: list[float]) -> list[float]:
    """A band with few trials keeps the weights that it had."""
    if min(targets.sum(), (~targets).sum()) < 2 * _FEWEST_PEOPLE:
        return start
    return [round(weight, 4) for weight in fit_log_ratios(terms, targets, prior, np.array(start)).tolist()]


def _voiceprint_trials(
    tests: Sequence[Session], enrolled: Sequence[Session], known: Floats, band: Band, voices: VoiceModel
) -> tuple[Floats, Flags]:
    """Each test, at one crop, at two, and whole, against everyone who is enrolled from another recording."""
    terms, targets = [np.empty((0, 4))], [np.empty(0, bool)]
    for test in tests:
        spectrogram = Spectrogram.of(test.samples)
        crops = np.array_split(np.arange(len(spectrogram)), max(1, round(len(spectrogram) / voices.crop)))
        growing = voices.voiceprints(spectrogram, [Speech(crop, band) for crop in crops]).cumsum(axis=0)
        heard = growing[np.unique(np.minimum([0, 1, 4, len(crops)], len(crops) - 1))]
        others = [index for index, session in enumerate(enrolled) if session.recording != test.recording]
        terms.append(np.stack(trial_terms(heard, known[others]), axis=-1).reshape(-1, 4))
        targets.append(np.tile([enrolled[index].person == test.person for index in others], len(heard)))
    return np.concatenate(terms), np.concatenate(targets).astype(bool)


def _block_trials(
    tests: Sequence[Session], enrolled: Sequence[Session], band: Band, voices: Gmm, stream: str
) -> tuple[Floats, Flags]:
    """Each block of each test against its own person and a few others."""
    mixtures = {
        one.person: enrolled_voice(voices, stream, band, [Spectrogram.of(one.samples)]) for one in enrolled
    }
    random, scores = np.random.default_rng(0), [np.empty((0, 1 + _RIVALS))]
    for test in tests:
        rivals = random.choice(
            [person for person in mixtures if person != test.person], _RIVALS, replace=False
        )
        spectrogram = Spectrogram.of(test.samples[: voices.crop * HOP])
        blocks: Ints = cut(runs(np.ones(len(spectrogram), bool)), BLOCK)[0]
        chosen = [mixtures[person] for person in (test.person, *rivals)]
        scores.append(world_ratios(voices, stream, band, spectrogram, blocks, chosen))
    raw = np.concatenate(scores)
    return np.column_stack([raw.ravel(), np.ones(raw.size)]), np.arange(raw.size) % (1 + _RIVALS) == 0


def train(
    sessions: Sequence[Session],
    voices: VoiceModel,
    start: Calibration,
    profile: Callable[[Floats], Floats],
    band_of: Callable[[Floats], Band],
    progress: Callable[[float], None],
) -> Calibration:
    """Each person is enrolled from their first recording and sought in their others."""
    first: dict[str, Session] = {}
    for session in sessions:
        first.setdefault(session.person, session)
    enrolled, tests = (
        list(first.values()),
        [session for session in sessions if first[session.person] is not session],
    )
    if (recurring := len({test.person for test in tests})) < _FEWEST_PEOPLE:
        raise UsageError(
            f"calibration needs {_FEWEST_PEOPLE} people who each speak for 3 s in two recordings, "
            f"under the same label in both; these references have {recurring}"
        )
    profiles, bands = (
        np.stack([profile(one.samples) for one in enrolled]),
        [band_of(test.samples) for test in tests],
    )
    weights = {kind: dict(by_band) for kind, by_band in start.weights.items()}
    for index, band in enumerate(BANDS):
        progress((1 + index) / 3)
        heard = [test for test, its_band in zip(tests, bands, strict=True) if its_band == band]
        present = np.flatnonzero(profiles[:, index, 0] > 0)
        trials = _voiceprint_trials(
            heard, [enrolled[at] for at in present], profiles[present, index], band, voices
        )
        weights["voiceprint"][band] = _fitted(*trials, _PRIOR, weights["voiceprint"][band])
        if isinstance(voices, Gmm):
            for stream in (stream for streams in STREAMS.values() for stream in streams):
                weights[stream][band] = _fitted(
                    *_block_trials(heard, enrolled, band, voices, stream), 0.5, weights[stream][band]
                )
    return Calibration(voices.fingerprint, weights)
