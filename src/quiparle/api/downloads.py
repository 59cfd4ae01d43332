"""Fetching models ahead of time."""

from pathlib import Path

from quiparle import models
from quiparle.errors import ModelError
from quiparle.networks import hub
from quiparle.transcription import download_recogniser


def download(model: str | None = None) -> dict[str, Path | ModelError]:
    """Fetch the models of diarization, and the Whisper checkpoint `model` if one is named.

    Gives for each its path, or what went wrong.
    """
    outcomes = hub.download()
    models.forget_fallbacks()
    if model is not None:
        try:
            outcomes[model] = download_recogniser(model)
        except ModelError as error:
            outcomes[model] = error
    return outcomes
