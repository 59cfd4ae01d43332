"""What was said: timed words for the turns of a diarization."""

from quiparle.transcription.recogniser import DEFAULT_MODEL, Recogniser, load_recogniser, transcribe

__all__ = ["DEFAULT_MODEL", "Recogniser", "load_recogniser", "transcribe"]
