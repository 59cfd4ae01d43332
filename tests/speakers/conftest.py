import pytest

from quiparle.audio.decode import read_audio


@pytest.fixture(scope="session")
def speech(sample):
    return read_audio(sample)
