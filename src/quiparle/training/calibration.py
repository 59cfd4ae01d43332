"""The recipe of a voice model's calibration, from recordings whose speakers are labelled by person."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from quiparle import formats
from quiparle.audio import FRAME_RATE
from quiparle.audio.decode import read_audio
from quiparle.audio.features import HOP, Spectrogram
from quiparle.classic.amiral.scores import BLOCK, enrolled_mixture, ubm_ratios
from quiparle.core import Progress, StrPath, no_progress
from quiparle.core.arrays import Flags, Floats
from quiparle.core.errors import FormatError, UsageError
from quiparle.core.files import check_writable, write_file
from quiparle.core.frames import cut, flagged
from quiparle.core.options import Options
from quiparle.core.paths import is_media
from quiparle.core.result import BANDS, Band, labels
from quiparle.core.threads import single_threaded_blas
from quiparle.loader import Models
from quiparle.models.embeddings.base import Speech, VoiceModel
from quiparle.models.embeddings.ubm import STREAMS
from quiparle.pipeline import Pipeline
from quiparle.speakers.naming.calibration import Calibration, cohort_of, condition
from quiparle.speakers.naming.enrolment import band_of
from quiparle.stats.logistic import fit_log_ratios

_LEAST, _MOST = 3 * FRAME_RATE, 30 * FRAME_RATE
_FEWEST_PEOPLE, _FEWEST_IN_COHORT = 5, 100
_PRIOR = 0.01  # about where names are decided with a few dozen people enrolled
_CROPS = 1, 2, 4
_RIVALS, _LOOKALIKES, _BLOCK_RIVALS = 300, 30, 3

Trials = list[tuple[Floats, Flags]]
"""In batches: the terms of each trial, and whether it compares a person with themselves."""


@dataclass(frozen=True)
class Session:
    """One person's speech in one recording."""

    person: str
    recording: Path
    spectrogram: Spectrogram
    band: Band
    profile: Floats | None
    """Only in the first recording of each person, which enrols them."""


def labelled_recordings(paths: Sequence[StrPath]) -> list[Path]:
    """The recordings given, and those in the folders given that have an RTTM file of the same stem."""
    found = []
    for path in map(Path, paths):
        if path.is_dir():
            files = (file for file in sorted(path.iterdir()) if is_media(file.name))
            found += [file for file in files if file.is_file() and file.with_suffix(".rttm").is_file()]
        elif path.with_suffix(".rttm").is_file():
            found.append(path)
        else:
            raise FormatError(f"{path} has no reference; put {path.with_suffix('.rttm').name} beside it")
    return found


def _speakers(recording: Path) -> Iterator[tuple[str, Floats]]:
    """Each person, and the samples where they speak alone."""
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
            yield person, frames[own].ravel()


def sessions_of(recordings: Iterable[Path], pipeline: Pipeline) -> Iterator[Session]:
    met = set()
    for recording in recordings:
        for person, samples in _speakers(recording):
            spectrogram, profile = (
                Spectrogram.of(samples),
                None if person in met else pipeline.profile(samples),
            )
            met.add(person)
            yield Session(
                person, recording, spectrogram, band_of(spectrogram, pipeline.models.events), profile
            )


def _fitted(trials: Trials, prior: float, start: list[float]) -> list[float]:
    """A condition with few trials keeps the weights that it had."""
    terms = np.concatenate([np.empty((0, len(start))), *(terms for terms, _ in trials)])
    targets = np.concatenate([np.empty(0, bool), *(targets for _, targets in trials)])
    if min(targets.sum(), (~targets).sum()) < 2 * _FEWEST_PEOPLE:
        return start
    return [round(weight, 4) for weight in fit_log_ratios(terms, targets, prior, np.array(start)).tolist()]


def _voiceprint_trials(sessions: Sequence[Session], calibration: Calibration) -> dict[str, Trials]:
    """By condition: each session, from one crop to all, against its own person and its lookalikes.

    Strangers in an archive share a studio or an accent with the enrolled, so only the closest rivals count.
    """
    people = np.array([session.person for session in sessions if session.profile is not None])
    profiles = np.stack([session.profile for session in sessions if session.profile is not None])
    trials: dict[str, Trials] = defaultdict(list)
    model, random = calibration.model, np.random.default_rng(0)
    for test in sessions:
        count = max(1, round(len(test.spectrogram) / model.crop))
        crops = [Speech(crop, test.band) for crop in np.array_split(np.arange(len(test.spectrogram)), count)]
        heard = model.voiceprints(test.spectrogram, crops).cumsum(axis=0)
        heard = heard[np.unique(np.minimum([*_CROPS, count], count)) - 1]
        own = people == test.person
        met = np.where(own, test.profile is None, random.random(len(people)) < _RIVALS / len(people))
        for index, band in enumerate(BANDS):
            name, known = condition(test.band, band), met & (profiles[:, index, 0] > 0)
            terms = np.stack(calibration.terms(heard, profiles[known, index], name, rivals=True), axis=-1)
            kept = np.argsort(np.where(own[known], -np.inf, -terms[-1, :, 0]))[:_LOOKALIKES]
            trials[name].append((np.concatenate(terms[:, kept]), np.tile(own[known][kept], len(heard))))
    return trials


def _block_trials(sessions: Sequence[Session], model: VoiceModel, stream: str, band: Band) -> Trials:
    """The first blocks of each later session, against its own person and a few others who recur."""
    tests = [session for session in sessions if session.profile is None]
    recurring = {test.person for test in tests}
    mixtures = {
        session.person: enrolled_mixture(model, stream, band, [session.spectrogram])
        for session in sessions
        if session.profile is not None and session.person in recurring
    }
    random, trials = np.random.default_rng(0), []
    for test in (test for test in tests if test.band == band):
        others = [person for person in mixtures if person != test.person]
        chosen = [mixtures[person] for person in (test.person, *random.permutation(others)[:_BLOCK_RIVALS])]
        blocks = cut(np.array([[0, min(len(test.spectrogram), model.crop)]]), BLOCK)[0]
        raw = ubm_ratios(model, stream, band, test.spectrogram, blocks, chosen).ravel()
        trials.append((np.column_stack([raw, np.ones(len(raw))]), np.arange(len(raw)) % len(chosen) == 0))
    return trials


def _with_cohorts(start: Calibration, sessions: Sequence[Session]) -> Calibration:
    """A band with few people keeps the cohort that it had."""
    profiles, cohorts = [one.profile for one in sessions if one.profile is not None], dict(start.cohorts)
    for index, band in enumerate(BANDS):
        if len(prints := [profile[index] for profile in profiles if profile[index, 0]]) >= _FEWEST_IN_COHORT:
            cohorts[band] = cohort_of(np.stack(prints))
    return replace(start, cohorts=cohorts)


def train(sessions: Sequence[Session], start: Calibration) -> Calibration:
    """Each person is enrolled from their first recording and sought in their others."""
    if len(recurring := {one.person for one in sessions if one.profile is None}) < _FEWEST_PEOPLE:
        raise UsageError(
            f"calibration needs {_FEWEST_PEOPLE} people who each speak for 3 s in two recordings, "
            f"under the same label in both; these references have {len(recurring)}"
        )
    # A cohort flatters its own people's scores, so the weights are fitted on others.
    aside = [one for one in sessions if one.person not in recurring][::2]
    if len(aside) < _FEWEST_IN_COHORT:
        aside = []
    model, left_out = start.model, {one.person for one in aside}
    halved = _with_cohorts(start, aside)
    trials = _voiceprint_trials([one for one in sessions if one.person not in left_out], halved)
    weights = {
        "voiceprint": {
            name: _fitted(trials[name], _PRIOR, row) for name, row in start.weights["voiceprint"].items()
        }
    }
    if model.ubms:
        for stream in (stream for streams in STREAMS.values() for stream in streams):
            weights[stream] = {
                band: _fitted(_block_trials(sessions, model, stream, band), 0.5, start.weights[stream][band])
                for band in BANDS
            }
    cohorts = _with_cohorts(start, sessions).cohorts
    return Calibration(model, weights, {band: cohorts[band] for band in halved.cohorts})


def train_calibration(
    recordings: Sequence[StrPath],
    output: StrPath,
    *,
    voice_model: StrPath | None = None,
    overwrite: bool = False,
    threads: int | None = None,
    progress: Progress = no_progress,
) -> None:
    """A calibration from recordings, or folders of them, each with an RTTM file whose labels are people."""
    files = labelled_recordings(recordings)
    check_writable(output, overwrite, [*files, *(file.with_suffix(".rttm") for file in files)])
    pipeline = Pipeline(Models(Options(voice_model=voice_model, threads=threads)))
    start = Calibration.bundled(pipeline.models.voice_model)

    def announced() -> Iterator[Path]:
        for done, file in enumerate(files):
            progress("reading", done, len(files))
            yield file
        progress("fitting", 0, None)

    with single_threaded_blas():
        fitted = train(list(sessions_of(announced(), pipeline)), start)
    write_file(output, fitted.serialised(), overwrite=overwrite)
