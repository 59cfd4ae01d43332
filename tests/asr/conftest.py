from pathlib import Path

import pytest

from quiparle import formats
from quiparle.asr.whisper.checkpoint import Checkpoint
from quiparle.audio.decode import read_audio
from quiparle.core.errors import ModelError
from quiparle.core.options import Options
from quiparle.loader import Models

SAMPLES = Path(__file__).parents[2] / "samples"


@pytest.fixture(scope="session")
def checkpoint():
    try:
        tiny = Checkpoint.named("openai/whisper-tiny")
        tiny.source.require("tokenizer.json")
    except ModelError as error:
        pytest.skip(f"needs openai/whisper-tiny: {error}")
    return tiny


@pytest.fixture(scope="session")
def whisper(checkpoint):
    return Models(Options(model=checkpoint.source.name, threads=1)).recogniser


@pytest.fixture(scope="session")
def interview():
    """The sample's audio, its turns, and what is said."""
    turns, said = (formats.read(SAMPLES / f"interview.{suffix}")[0] for suffix in ("rttm", "stm"))
    return read_audio(SAMPLES / "interview.opus"), turns, said
