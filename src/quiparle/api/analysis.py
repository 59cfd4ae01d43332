"""Who spoke when, who they are and what they said, in one recording.

A source is a path, a binary file object, or an array with its `sample_rate`.
"""

from typing import Any

from quiparle.api import takes_options
from quiparle.api.voices import voice
from quiparle.audio.decode import AudioSource, open_audio
from quiparle.core import Progress, StrPath, no_progress
from quiparle.core.errors import LibraryError, UsageError
from quiparle.core.options import Options
from quiparle.core.result import Result
from quiparle.indexing.gallery import enrolled
from quiparle.loader import Models
from quiparle.pipeline import Pipeline
from quiparle.speakers.naming.identification import Gallery


def _gallery(models: Models) -> Gallery | None:
    return None if models.options.anonymous else enrolled(models)


@takes_options
def diarize(
    source: AudioSource, *, sample_rate: int | None = None, progress: Progress = no_progress, **options: Any
) -> Result:
    """Speaker turns and sound events. Whoever is enrolled in the library is named, unless `anonymous`."""
    models = Models(Options(**options))
    with open_audio(source, sample_rate=sample_rate, stream=models.options.stream) as audio:
        return Pipeline(models, progress).diarize(audio, _gallery(models))


@takes_options
def events(
    source: AudioSource, *, sample_rate: int | None = None, progress: Progress = no_progress, **options: Any
) -> Result:
    """Speech and music, with the gender of each anonymous speaker and the band of each turn."""
    return diarize(source, sample_rate=sample_rate, progress=progress, anonymous=True, **options)


@takes_options
def transcribe(
    source: AudioSource, *, sample_rate: int | None = None, progress: Progress = no_progress, **options: Any
) -> Result:
    """What `diarize` gives, and every word with its times, its speaker and a confidence.

    `language` is a code or an English name; without one, each speaker's is detected. `model` is a Whisper
    checkpoint on the hub or in a folder, or a folder from `train_recogniser`. `vocabulary` holds names and
    terms to spell right: a list, or a file with one on each line.
    """
    pipeline = Pipeline(models := Models(Options(**options)), progress)
    with open_audio(source, sample_rate=sample_rate, stream=models.options.stream) as audio:
        models.load()
        _, gallery, _ = (
            models.vocabulary,
            _gallery(models),
            models.recogniser,
        )  # each may refuse, before any work
        return pipeline.transcribe(audio, pipeline.diarize(audio, gallery))


@takes_options
def track(
    source: AudioSource, *, sample_rate: int | None = None, progress: Progress = no_progress, **options: Any
) -> Result:
    """The turns of the enrolled people, or of those in `who`, and nobody else's.

    A name is given from a probability of `threshold`. Everyone who is enrolled competes for a turn, whoever
    is sought.
    """
    models = Models(chosen := Options(**options))
    _, sought = models.transition_weights, {_name(who, chosen.library) for who in chosen.who}
    with open_audio(source, sample_rate=sample_rate, stream=chosen.stream) as audio:
        if (gallery := enrolled(models)) is None:
            raise LibraryError("nobody is enrolled; add a voice with `quiparle enroll NAME FILE`")
        if missing := sought.difference(gallery.names):
            raise LibraryError(
                f'"{min(missing)}" has no {models.voice_model.name} voiceprint; `quiparle enroll` a clip'
            )
        if chosen.recognisers and not models.voice_model.ubms:
            raise UsageError("--recogniser applies to the voice model gmm only; add --voice-model gmm")
        return Pipeline(models, progress).track(audio, gallery, sought or set(filter(None, gallery.names)))


def _name(who: str, library: StrPath | None) -> str:
    found = voice(who, library=library)
    if found.name is None:
        raise LibraryError(f"{found.id} has no name yet; give it one with `quiparle voices rename`")
    return found.name
