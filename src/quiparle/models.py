"""Which models run: the best that is on disk or can be fetched, unless the user names one.

Each is loaded once and stays loaded.
"""

import logging
import os
import threading
from functools import cache, lru_cache
from pathlib import Path

from quiparle.acoustics import network
from quiparle.acoustics.segmentation import Segmenter
from quiparle.errors import ModelError, UsageError
from quiparle.networks import hub
from quiparle.options import METHODS, StrPath
from quiparle.voiceprints import world
from quiparle.voiceprints.campplus import CamPlusPlus
from quiparle.voiceprints.gmm import Gmm
from quiparle.voiceprints.model import VoiceModel

log = logging.getLogger("quiparle")
_loading = threading.Lock()  # threads that ask together get one copy


def _stamp(name: StrPath, role: str) -> tuple[Path, int]:
    """A user's file and its date, so that a model that was trained again is loaded again."""
    path = Path(name).expanduser()
    if not path.is_file():
        raise ModelError(f"there is no file {path} to use as the {role}")
    return path.resolve(), path.stat().st_mtime_ns


@lru_cache(maxsize=4)
def _voices_from(path: Path, date: int, threads: int) -> VoiceModel:
    with path.open("rb") as file:
        zipped = file.read(2) == b"PK"
    return Gmm(path, threads) if zipped else CamPlusPlus(path, threads)


@cache
def _campplus(threads: int) -> VoiceModel:
    return CamPlusPlus(hub.fetch(hub.CAMPPLUS), threads)


@cache
def _best_voices(threads: int) -> VoiceModel:
    try:
        return _campplus(threads)
    except ModelError as error:
        log.warning(f"using the voice model gmm, as {error}; `quiparle download` fetches the better campplus")
        return _named_voices("gmm", threads)


def _named_voices(choice: StrPath, threads: int) -> VoiceModel:
    if choice != "campplus":
        role = "voice model; give campplus, gmm or a file"
        return _voices_from(*_stamp(world.BUNDLED if choice == "gmm" else choice, role), threads)
    try:
        return _campplus(threads)
    except ModelError as error:
        raise ModelError(f"{error}; run `quiparle download`, or use --voice-model gmm") from None


def voice_model(choice: StrPath | None, threads: int) -> VoiceModel:
    choice = choice or os.environ.get("QUIPARLE_VOICE_MODEL")
    with _loading:
        return _named_voices(choice, threads) if choice else _best_voices(threads)


@cache
def _neural(threads: int) -> Segmenter:
    return Segmenter(hub.fetch(hub.SEGMENTATION), threads)


@cache
def _best_segmenter(threads: int) -> Segmenter | None:
    try:
        return _neural(threads)
    except ModelError as error:
        log.warning(f"using the method bic, as {error}; `quiparle download` fetches the better neural")
        return None


def segmenter(method: str | None, threads: int) -> Segmenter | None:
    """None for the methods that need none."""
    if method not in (None, *METHODS):
        raise UsageError(f'no method is called "{method}"; choose from {", ".join(METHODS)}')
    with _loading:
        if method != "neural":
            return None if method else _best_segmenter(threads)
        try:
            return _neural(threads)
        except ModelError as error:
            raise ModelError(f"{error}; run `quiparle download`, or use --method bic") from None


@lru_cache(maxsize=4)
def _events_from(path: Path, date: int, threads: int) -> network.EventsModel:
    return network.EventsModel(path, threads)


def events_model(choice: StrPath | None, threads: int) -> network.EventsModel:
    chosen = choice or os.environ.get("QUIPARLE_EVENTS_MODEL") or network.BUNDLED
    with _loading:
        return _events_from(*_stamp(chosen, "events model"), threads)


def forget_fallbacks() -> None:
    """After a download, the next call chooses again."""
    _best_voices.cache_clear()
    _best_segmenter.cache_clear()
