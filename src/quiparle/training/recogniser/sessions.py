"""Recordings as utterances, each with the speaker, gender and band that our own diarization gives it."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from quiparle.asr.kaldi.speech import Utterance, both_cepstra, normalised
from quiparle.asr.kaldi.steps import StepCache
from quiparle.asr.pieces import cut_pieces
from quiparle.audio import SAMPLE_RATE
from quiparle.audio.decode import open_audio, read_audio
from quiparle.core.arrays import Floats
from quiparle.core.result import Result
from quiparle.pipeline import Pipeline

_PAUSE = 0.25
_SHORTEST, _LONGEST = 60, 600  # seconds of clips that are heard as one recording


@dataclass(frozen=True)
class TimedText:
    """Words between two times. `place` is where they are written."""

    start: float
    end: float
    words: tuple[str, ...]
    place: str


@dataclass(frozen=True)
class Sound:
    """An audio file. Clips of one `group` are likely to share a speaker."""

    path: Path
    duration: float
    group: str
    segments: tuple[TimedText, ...] = ()


def _sessions(sounds: Sequence[Sound]) -> Iterator[list[Sound]]:
    """Long recordings alone, and clips end to end: one clip is too short to learn a voice from."""
    held: list[Sound] = []
    duration = 0.0
    for sound in sorted(sounds, key=lambda sound: (sound.group, sound.path)):
        if duration >= _SHORTEST and (sound.group != held[-1].group or duration + sound.duration > _LONGEST):
            yield held
            held, duration = [], 0
        held.append(sound)
        duration += sound.duration
    if held:
        yield held


def _with_pauses(segments: Sequence[TimedText]) -> Iterator[TimedText]:
    """Each reaches into the gaps around it. Segments that are cut close would teach nothing of silence."""
    gaps = [segments[0].start * 2, *(after.start - one.end for one, after in pairwise(segments)), np.inf]
    for segment, (before, after) in zip(segments, pairwise(np.clip(gaps, 0, 2 * _PAUSE) / 2), strict=True):
        yield replace(segment, start=segment.start - before, end=segment.end + after)


def _spoken(
    steps: StepCache, session: Sequence[Sound], clips: list[Floats], result: Result
) -> list[Utterance]:
    genders = {speaker.id: speaker.gender for speaker in result.speakers}
    starts, ends = np.array([(turn.start, turn.end) for turn in result.turns]).reshape(-1, 2).T
    offsets = np.cumsum([0, *map(len, clips)]) / SAMPLE_RATE

    def utterance(item: tuple[int, TimedText]) -> Utterance:
        index, segment = item
        samples = clips[index][round(segment.start * SAMPLE_RATE) : round(segment.end * SAMPLE_RATE)]
        cepstra = both_cepstra(np.pad(samples, (0, max(SAMPLE_RATE // 10 - len(samples), 0))))
        if not result.turns:
            return Utterance(cepstra, "", "wide", None)
        start = offsets[index] + segment.start
        shared = np.minimum(ends, start + len(samples) / SAMPLE_RATE) - np.maximum(starts, start)
        turn = result.turns[shared.argmax()]  # the nearest one, if it overlaps none
        return Utterance(cepstra, turn.speaker, turn.band, genders[turn.speaker])

    return steps.each(
        utterance,
        [(i, segment) for i, sound in enumerate(session) for segment in _with_pauses(sound.segments)],
    )


def _extract(steps: StepCache, pipeline: Pipeline, session: Sequence[Sound], folder: Path) -> None:
    clips = steps.each(lambda sound: read_audio(sound.path), session)
    samples = np.concatenate(clips) if len(clips) > 1 else clips[0]
    with open_audio(samples, sample_rate=SAMPLE_RATE) as audio:
        result = pipeline.diarize(audio)
    if session[0].segments:
        heard = _spoken(steps, session, clips, result)
    else:
        heard = steps.each(Utterance.of, cut_pieces([samples], result.turns, result.speakers))
    heard = normalised(heard)
    if heard:
        np.save(folder / "cepstra.npy", np.concatenate([one.cepstra for one in heard]))
    labels = [(len(one.cepstra), one.speaker, one.band, one.gender) for one in heard]
    (folder / "labels.json").write_text(json.dumps(labels))


def _utterances(steps: StepCache, pipeline: Pipeline, session: Sequence[Sound]) -> Iterator[Utterance]:
    key = [
        (sound.path.name, status.st_size, status.st_mtime_ns, [(s.start, s.end) for s in sound.segments])
        for sound in session
        for status in [sound.path.stat()]
    ]
    name = steps.build(f"session {key}", lambda folder: _extract(steps, pipeline, session, folder))
    labels = json.loads((steps.folder / name / "labels.json").read_text())
    cepstra = np.load(steps.folder / name / "cepstra.npy") if labels else np.empty(0)
    segments = iter([segment for sound in session for segment in sound.segments])
    for frames, speaker, band, gender in labels:
        utterance, cepstra = Utterance(cepstra[:frames], f"{name} {speaker}", band, gender), cepstra[frames:]
        segment = next(segments, None)
        yield replace(utterance, words=segment.words, place=segment.place) if segment else utterance


def utterances_of(steps: StepCache, pipeline: Pipeline, sounds: Sequence[Sound]) -> list[Utterance]:
    """One utterance for each segment. Sounds without any are cut as they would be for transcription."""
    sessions, heard = list(_sessions(sounds)), list[Utterance]()
    for done, session in enumerate(sessions):
        steps.progress("listening", done, len(sessions))
        heard += _utterances(steps, pipeline, session)
    return heard
