"""What was said: timed words for the turns of a diarization."""

from quiparle.transcription.recogniser import (
    DEFAULT_MODEL,
    Recogniser,
    download_recogniser,
    load_recogniser,
    transcribe,
)
from quiparle.transcription.vocabulary import terms_of

__all__ = ["DEFAULT_MODEL", "Recogniser", "download_recogniser", "load_recogniser", "terms_of", "transcribe"]
