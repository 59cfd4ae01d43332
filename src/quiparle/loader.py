"""The one place that chooses and loads models: the best that can be had, unless the user names one.

Each is loaded once and stays loaded.
"""

import importlib
import os
import threading
from collections.abc import Hashable
from dataclasses import replace
from functools import cache, cached_property, lru_cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any, Self, cast

from quiparle.asr.recogniser import Recogniser
from quiparle.asr.vocabulary import terms_of
from quiparle.classic.amiral.strategies import Weights, read_weights
from quiparle.core import StrPath
from quiparle.core.arrays import Floats
from quiparle.core.errors import ModelError, log
from quiparle.core.options import Options
from quiparle.core.threads import thread_count
from quiparle.library.profiles import IndexingModel
from quiparle.models import hub
from quiparle.models.embeddings.base import VoiceModel
from quiparle.models.embeddings.campplus import CamPlusPlus
from quiparle.models.embeddings.compact import Compact
from quiparle.models.embeddings.gmm import Gmm
from quiparle.models.hub import ModelFile
from quiparle.models.segmentation import events, local
from quiparle.models.segmentation.events import EventsModel
from quiparle.models.segmentation.local import Segmenter
from quiparle.speakers.clustering.linkage import read_linkage
from quiparle.speakers.naming.calibration import Calibration

VOICE_MODELS: dict[str, type[VoiceModel]] = {kind.name: kind for kind in (CamPlusPlus, Compact, Gmm)}
"""From the best to the one that can always be had."""

RECOGNISERS = {
    "quiparle.asr.kaldi.recogniser": "a folder from `quiparle train recogniser`",
    "quiparle.asr.whisper.recogniser": "a Whisper model",
}
"""The module of each kind, which is imported only once those before it have declined a name."""

DEFAULT_RECOGNISER = "openai/whisper-small"

_BEST = next(iter(VOICE_MODELS))
_loading = threading.Lock()  # threads that ask together get one copy
_loading_words = threading.Lock()


def _stamp(name: StrPath, role: str) -> tuple[Path, int]:
    """A user's file and its date, so that a model that was trained again is loaded again."""
    path = Path(name).expanduser()
    if not path.is_file():
        raise ModelError(f"there is no file {path} to use as the {role}")
    return path.resolve(), path.stat().st_mtime_ns


@cache
def _standard_voice_model(name: str, threads: int) -> VoiceModel:
    file = VOICE_MODELS[name].standard_file()
    return VOICE_MODELS[name](file if isinstance(file, Path) else hub.fetch(file), threads)


@lru_cache(maxsize=4)
def _voice_model_from(path: Path, date: int, threads: int) -> VoiceModel:
    with path.open("rb") as file:
        head = file.read(64)
    for kind in reversed(VOICE_MODELS.values()):  # our own files are the easier to know
        if kind.reads(head):
            return kind(path, threads)
    raise ModelError(f"{path} is not a voice model, or is damaged")


def _named_voice_model(choice: StrPath, threads: int) -> VoiceModel:
    with _loading:
        if choice in VOICE_MODELS:
            return _standard_voice_model(str(choice), threads)
        return _voice_model_from(*_stamp(choice, "voice model"), threads)


@cache
def _best_voice_model(threads: int) -> VoiceModel:
    for name, lesser in pairwise(VOICE_MODELS):
        try:
            return _standard_voice_model(name, threads)
        except ModelError as error:
            log.warning(
                f"using the voice model {lesser}, as {error}; `quiparle download` fetches the better {name}"
            )
    return _standard_voice_model(lesser, threads)


@cache
def _segmenter(threads: int) -> Segmenter:
    return Segmenter(hub.fetch(local.FILE), threads)


@cache
def _best_segmenter(threads: int) -> Segmenter | None:
    try:
        return _segmenter(threads)
    except ModelError as error:
        log.warning(f"using the method bic, as {error}; `quiparle download` fetches the better neural")
        return None


@lru_cache(maxsize=4)
def _events_from(path: Path, date: int, threads: int) -> EventsModel:
    return EventsModel(path, threads)


def _first_to_take(name: str, verb: str, *arguments: object) -> Any:
    """What the first kind of recogniser that takes this name gives for it."""
    for module in RECOGNISERS:
        if found := getattr(importlib.import_module(module), verb)(name, *arguments):
            return found
    raise ModelError(
        f"{name} is not {' nor '.join(reversed(RECOGNISERS.values()))}; choose another with --model"
    )


_recognisers: dict[Hashable, Recogniser] = {}


class Models:
    """Whatever the options name, each loaded when it is first needed."""

    def __init__(self, options: Options) -> None:
        self.options, self.threads = options, thread_count(options.threads)

    @cached_property
    def segmenter(self) -> Segmenter | None:
        """None for the methods that need none."""
        with _loading:
            if self.options.method != "neural":
                return None if self.options.method else _best_segmenter(self.threads)
            try:
                return _segmenter(self.threads)
            except ModelError as error:
                raise ModelError(f"{error}; run `quiparle download`, or use --method bic") from None

    @cached_property
    def events(self) -> EventsModel:
        with _loading:
            return _events_from(
                *_stamp(self.options.events_model or events.BUNDLED, "events model"), self.threads
            )

    @cached_property
    def voice_model(self) -> VoiceModel:
        if not (choice := self.options.voice_model):
            with _loading:
                return _best_voice_model(self.threads)
        try:
            return _named_voice_model(choice, self.threads)
        except ModelError as error:
            others = " or ".join(name for name in VOICE_MODELS if name != choice)
            way_out = "run `quiparle download`, or use" if choice in VOICE_MODELS else "give a file, or"
            raise ModelError(f"{error}; {way_out} --voice-model {others}") from None

    @cached_property
    def gender_model(self) -> Compact | None:
        """`compact`, whichever model compares voices. A user's own events model judges gender itself."""
        return (
            None
            if self.options.events_model
            else cast(Compact, _named_voice_model(Compact.name, self.threads))
        )

    @cached_property
    def linkage(self) -> Floats:
        return read_linkage(self.voice_model)

    @cached_property
    def calibration(self) -> Calibration:
        return Calibration.read(self.options.calibration, self.voice_model)

    @cached_property
    def recogniser(self) -> Recogniser:
        """It stays loaded until another is asked for, or its folder changes."""
        name = DEFAULT_RECOGNISER if self.options.model is None else os.fspath(self.options.model)
        folder = Path(os.path.expanduser(name))  # noqa: PTH111 (Path's own raises for an unknown user)
        files = sorted(folder.iterdir()) if name and folder.is_dir() else []
        key = (
            name,
            self.threads,
            *((file.resolve(), file.stat().st_mtime_ns) for file in files if file.is_file()),
        )
        with _loading_words:
            if key not in _recognisers:
                _recognisers.clear()
                _recognisers[key] = _first_to_take(name, "load", self.threads, self.options.language)
            recogniser = _recognisers[key]
        recogniser.check_language(self.options.language)
        return recogniser

    @cached_property
    def vocabulary(self) -> tuple[str, ...]:
        return terms_of(self.options.vocabulary)

    @cached_property
    def transition_weights(self) -> Weights | None:
        return None if self.options.weights is None else read_weights(self.options.weights)

    def load(self, *, segmenter: bool = True, voice_model: bool = False) -> None:
        """Fail now on a model that cannot be had. The voice model is left alone where nothing will use it."""
        _ = self.events, self.gender_model
        if (segmenter and self.segmenter) or voice_model or self.options.voice_model:
            _ = self.calibration if self.options.calibration else self.voice_model

    @property
    def indexing_model(self) -> IndexingModel:
        """The voice model as a library records it."""
        model = self.voice_model
        is_standard = self.options.voice_model in (None, model.name)
        return IndexingModel(model.fingerprint, model.name if is_standard else str(model.path))

    @classmethod
    def as_indexed(cls, options: Options, indexed: IndexingModel) -> Self:
        """With the voice model that a library was indexed with. Where its file is gone, any copy will do."""
        is_gone = indexed.fingerprint in VOICE_MODELS and not Path(indexed.source).is_file()
        models = cls(
            replace(options, voice_model=(source := indexed.fingerprint if is_gone else indexed.source))
        )
        try:
            if _named_voice_model(source, models.threads).fingerprint != indexed.fingerprint:
                raise ModelError(f"{source} is now another model")
        except ModelError as error:
            raise ModelError(
                f"the library is indexed with the voice model {indexed.fingerprint}, but {error}; "
                "give it with --voice-model, or move the library to another with "
                "`quiparle index --upgrade --voice-model MODEL`"
            ) from None
        return models

    @classmethod
    def for_indexing(cls, options: Options, indexed: IndexingModel | None, *, upgrade: bool = False) -> Self:
        """With the library's own voice model, unless it has none yet or is to `upgrade`."""
        if indexed and not options.voice_model and not (upgrade and indexed.fingerprint != _BEST):
            return cls.as_indexed(options, indexed)
        found = (models := cls(options)).indexing_model
        if indexed and found.fingerprint != indexed.fingerprint:
            if not upgrade:
                raise ModelError(
                    f"the library is indexed with the voice model {indexed.fingerprint}, "
                    f"not {found.fingerprint}; leave out --voice-model and $QUIPARLE_VOICE_MODEL, "
                    "or move the library with --upgrade"
                )
            if not options.voice_model and found.fingerprint != _BEST and indexed.source != found.source:
                return cls.as_indexed(options, indexed)  # a fallback is no better than the user's own model
        return models


def hub_files() -> dict[str, ModelFile]:
    """What diarization would download."""
    files = {"segmentation": local.FILE} | {name: kind.standard_file() for name, kind in VOICE_MODELS.items()}
    return {name: file for name, file in files.items() if isinstance(file, ModelFile)}


def forget_fallbacks() -> None:
    """After a download, the next call chooses again."""
    _best_voice_model.cache_clear()
    _best_segmenter.cache_clear()


def download(model: str | None = None) -> dict[str, Path | ModelError]:
    """Fetch the models of diarization, and the recogniser `model` if one is named, whatever failed before.

    Gives for each its path, or what went wrong.
    """
    fetches = {name: partial(hub.fetch, file, insist=True) for name, file in hub_files().items()}
    if model is not None:
        fetches[model] = partial(_first_to_take, model, "download")
    outcomes: dict[str, Path | ModelError] = {}
    for name, fetch in fetches.items():
        try:
            outcomes[name] = fetch()
        except ModelError as error:
            outcomes[name] = error
    forget_fallbacks()
    return outcomes
