"""Adding recordings to the library."""

import logging
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Unpack

from quiparle import models
from quiparle.api.options import PipelineOptions
from quiparle.errors import QuiparleError, UsageError
from quiparle.library import model as library_model
from quiparle.library import scanning
from quiparle.library.indexing import Request, Run
from quiparle.library.jobs import Settings
from quiparle.library.store import Store
from quiparle.library.walking import OnError, is_there
from quiparle.options import THRESHOLD, StrPath, check_threshold, no_progress
from quiparle.parallel import thread_count

log = logging.getLogger("quiparle")


@dataclass(frozen=True, slots=True)
class IndexReport:
    """How many files met each fate, and the error of each one that failed."""

    added: int
    updated: int
    moved: int
    unchanged: int
    failures: tuple[QuiparleError, ...]


def _given(**settings: Any) -> Settings:
    return {name: value for name, value in settings.items() if value is not None and value is not False}


def _anywhere(name: StrPath | None) -> str | None:
    """A model's name, or its path as it holds from any folder."""
    if name is None:
        return None
    path = os.path.expanduser(name)  # noqa: PTH111 (Path's own raises for an unknown user)
    return os.path.realpath(path) if is_there(path) else path


def _word_settings(
    model: StrPath | None, language: str | None, vocabulary: StrPath | Sequence[str] | None
) -> Settings:
    from quiparle.transcription import terms_of

    return _given(model=_anywhere(model), language=language, vocabulary=list(terms_of(vocabulary)) or None)


def _outdated(store: Store, besides: Sequence[scanning.File]) -> list[scanning.File]:
    with store.reading() as db:
        paths = [recording.file.path for recording in scanning.known(db, "outdated")]
    listed = {file.path for file in besides}
    return list(scanning.files_in((path for path in paths if path not in listed), lambda error: None))


def index(
    *paths: StrPath,
    transcribe: bool = False,
    language: str | None = None,
    model: StrPath | None = None,
    vocabulary: StrPath | Sequence[str] | None = None,
    stream: int | None = None,
    threshold: float = THRESHOLD,
    redo: bool = False,
    upgrade: bool = False,
    cluster: str | None = None,
    library: StrPath | None = None,
    on_error: OnError = lambda error: None,
    **options: Unpack[PipelineOptions],
) -> IndexReport:
    """Bring the library up to date with files and folders. A file that fails does not stop the others.

    `redo` works on unchanged files too. `upgrade` moves the whole library to `voice_model`, by default the
    best one. `cluster` is the address of a Dask scheduler whose workers see the same paths.
    """
    if not paths and not upgrade:
        raise UsageError("give a file or a folder to index")
    if not all(map(os.fspath, paths)) or "-" in paths:
        raise UsageError("only files and folders can be indexed, not standard input or an empty path")
    if not transcribe and (language or model or vocabulary):
        raise UsageError("--language, --model and --vocabulary need --transcribe")
    check_threshold(threshold)
    store, threads, failures = Store(library), thread_count(options.get("threads")), list[QuiparleError]()
    choice = options.get("voice_model") or os.environ.get("QUIPARLE_VOICE_MODEL")
    turns = _given(
        method=options.get("method"),
        events_model=_anywhere(options.get("events_model") or os.environ.get("QUIPARLE_EVENTS_MODEL")),
        keep_music=options.get("keep_music"),
        stream=stream,
    )
    request = Request(turns, _word_settings(model, language, vocabulary) if transcribe else None, redo)

    def fail(error: QuiparleError) -> None:
        failures.append(error)
        on_error(error)

    run = Run(store, fail, options.get("progress", no_progress))
    files = list(scanning.files_in(paths, fail))
    jobs = run.plan(files, request)
    in_use = library_model.model_in_use(store)
    if jobs or (in_use and (upgrade or choice or library_model.is_anyone_unsought(store))):
        shared = {"threads": threads, "calibration": options.get("calibration")}
        pipeline, voices = library_model.choose(store, choice, upgrade=upgrade, **shared)
        _ = pipeline.calibration
        if jobs or upgrade:
            models.events_model(turns.get("events_model"), threads)
            models.segmenter(turns.get("method"), threads)
        words = next((job.words for job in jobs if job.redo_words), None)
        if words is not None and not cluster:
            from quiparle.transcription import load_recogniser

            load_recogniser(words.get("model"), threads=threads, language=words.get("language"))
        library_model.adopt(store, voices, upgrade=upgrade)
        if upgrade:
            jobs = run.plan([*files, *_outdated(store, files)], request)
        run.work(jobs, pipeline, voices, threshold, cluster)
    run.notice_what_is_left(paths)
    fates = Counter(run.fates.values())
    return IndexReport(fates["added"], fates["updated"], fates["moved"], fates["unchanged"], tuple(failures))
