import signal
from pathlib import Path

import pytest

import quiparle
from quiparle.loader import forget_fallbacks

SHARED = Path(__file__).parents[2] / "shared"

# A background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the evaluation data in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def sample():
    return Path(__file__).parents[1] / "samples" / "interview.opus"


@pytest.fixture(scope="session")
def campplus(shared):
    return shared / "models" / "campplus.onnx"


@pytest.fixture(scope="session", autouse=True)
def downloaded():
    """Before any test goes offline."""
    quiparle.download()


@pytest.fixture(autouse=True)
def own_library(tmp_path, monkeypatch):
    """No test reads the user's voices or settings, or leaves its choice of models to the next."""
    monkeypatch.setenv("QUIPARLE_LIBRARY", str(tmp_path / "library" / "voices.db"))
    for name in "QUIPARLE_VOICE_MODEL", "QUIPARLE_EVENTS_MODEL", "QUIPARLE_CALIBRATION":
        monkeypatch.delenv(name, raising=False)
    yield
    forget_fallbacks()
