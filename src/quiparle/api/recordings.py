"""Who spoke when, and where the music is, in one recording."""

from typing import Unpack

from quiparle.api.options import PipelineOptions
from quiparle.api.voices import enrolled
from quiparle.audio.decode import Source, open_audio
from quiparle.diarization.count import Count
from quiparle.options import THRESHOLD, StrPath, check_threshold
from quiparle.pipeline import Pipeline
from quiparle.result import Result


def diarize(
    source: Source,
    *,
    sample_rate: int | None = None,
    stream: int | None = None,
    speakers: int | None = None,
    min_speakers: int | None = None,
    max_speakers: int | None = None,
    anonymous: bool = False,
    threshold: float = THRESHOLD,
    library: StrPath | None = None,
    **options: Unpack[PipelineOptions],
) -> Result:
    """Speaker turns and sound events. Whoever is enrolled in the library is named, unless `anonymous`.

    `source` is a path, a binary file object, or an array with its `sample_rate`.
    """
    count, pipeline = Count.of(speakers, min_speakers, max_speakers), Pipeline(**options)
    check_threshold(threshold)
    with open_audio(source, sample_rate=sample_rate, stream=stream) as audio:
        return pipeline.diarize(audio, count, None if anonymous else enrolled(library, pipeline), threshold)


def events(
    source: Source,
    *,
    sample_rate: int | None = None,
    stream: int | None = None,
    **options: Unpack[PipelineOptions],
) -> Result:
    """Speech and music, with the gender of each anonymous speaker and the band of each turn."""
    return diarize(source, sample_rate=sample_rate, stream=stream, anonymous=True, **options)
