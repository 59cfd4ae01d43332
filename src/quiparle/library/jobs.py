"""The work on one file. It needs nothing of the library, so it may run on another machine."""

from dataclasses import dataclass, field
from typing import Any

from quiparle.audio.decode import open_audio
from quiparle.errors import AudioError, ModelError, QuiparleError
from quiparle.formats.labels import one_line
from quiparle.library.envelope import Metered, digest
from quiparle.library.profiles import IndexingModel
from quiparle.library.scanning import File
from quiparle.options import Progress, no_progress
from quiparle.pipeline import Pipeline, Survey
from quiparle.result import Result

Settings = dict[str, Any]


@dataclass(frozen=True)
class Job:
    file: File
    turns: Settings
    """`method`, `events_model`, `keep_music` and `stream`, where they are not the default."""

    words: Settings | None
    """`model`, `language` and `vocabulary`. None if no words are wanted."""

    sound: bytes | None = None
    """The digest of the sound that the library knows at this path. If it is not the file's, all is redone."""

    redo_turns: bool = True
    redo_words: bool = True
    known: Result | None = field(default=None, repr=False)
    """The turns to transcribe if they are not redone."""


@dataclass(frozen=True)
class Outcome:
    envelope: bytes
    survey: Survey | None
    transcript: Result | None


def _examined(job: Job, pipeline: Pipeline) -> Outcome:
    survey = transcript = None
    with open_audio(job.file.path, stream=job.turns.get("stream")) as file:
        audio = Metered(file)
        if not job.redo_turns:
            for _ in audio.blocks():
                pass
        if job.redo_turns or digest(audio.envelope) != job.sound:
            survey = pipeline.survey(audio)
        turns = survey.result if survey else job.known
        if job.words is not None and turns and (job.redo_words or digest(audio.envelope) != job.sound):
            from quiparle.transcription import load_recogniser

            recogniser = load_recogniser(job.words.get("model"), threads=pipeline.threads)
            language, vocabulary = job.words.get("language"), job.words.get("vocabulary", ())
            transcript = pipeline.transcribe(
                file, turns, recogniser, language=language, vocabulary=vocabulary
            )
    return Outcome(audio.envelope, survey, transcript)


def examine(
    job: Job,
    model: IndexingModel,
    threads: int,
    progress: Progress = no_progress,
) -> Outcome | QuiparleError:
    options = {name: value for name, value in job.turns.items() if name != "stream"}
    try:
        pipeline = Pipeline(voice_model=model.source, threads=threads, progress=progress, **options)
        pipeline.load(voices=True)
        if (found := pipeline.voices.fingerprint) != model.fingerprint:
            raise ModelError(f"the voice model is {found} here, and {model.fingerprint} in the library")
        return _examined(job, pipeline)
    except AudioError as error:
        return error
    except Exception as error:  # whatever one file does, a night's run goes on
        cause = error if isinstance(error, QuiparleError) else f"{type(error).__name__}: {error}"
        return AudioError(one_line(f"{job.file.path} could not be indexed: {cause}"))
