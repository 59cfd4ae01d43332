"""Who said what, in one recording."""

from collections.abc import Sequence
from typing import Unpack

from quiparle.api.options import PipelineOptions
from quiparle.api.voices import enrolled
from quiparle.audio.decode import Source, open_audio
from quiparle.diarization.count import Count
from quiparle.options import THRESHOLD, StrPath, check_threshold
from quiparle.pipeline import Pipeline
from quiparle.result import Result
from quiparle.transcription import load_recogniser, terms_of


def transcribe(
    source: Source,
    *,
    language: str | None = None,
    model: StrPath | None = None,
    vocabulary: StrPath | Sequence[str] | None = None,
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
    """What `diarize` gives, and every word with its times, its speaker and a confidence.

    `language` is a code or an English name; without one, each speaker's is detected. `model` is a Whisper
    checkpoint on the hub or in a folder, or a folder from `train_recogniser`. `vocabulary` holds names and
    terms to spell right: a list, or a file with one on each line.
    """
    count, pipeline = Count.of(speakers, min_speakers, max_speakers), Pipeline(**options)
    check_threshold(threshold)
    terms = terms_of(vocabulary)
    with open_audio(source, sample_rate=sample_rate, stream=stream) as audio:
        pipeline.load()
        gallery = None if anonymous else enrolled(library, pipeline)
        recogniser = load_recogniser(model, threads=pipeline.threads, language=language)
        result = pipeline.diarize(audio, count, gallery, threshold)
        return pipeline.transcribe(audio, result, recogniser, language=language, vocabulary=terms)
