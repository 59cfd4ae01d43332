"""The one voice model that a library's recordings are indexed with."""

import logging
import os
from pathlib import Path
from typing import Any

from quiparle.errors import ModelError
from quiparle.library import clips
from quiparle.library.linking import Linker
from quiparle.library.profiles import IndexingModel, indexing_model, is_indexed_with
from quiparle.library.store import Store
from quiparle.options import THRESHOLD, StrPath
from quiparle.pipeline import Pipeline

log = logging.getLogger("quiparle")
_BEST = "campplus"


def _loaded(choice: StrPath | None, options: dict[str, Any]) -> tuple[Pipeline, IndexingModel]:
    pipeline = Pipeline(voice_model=choice, **options)
    voices = pipeline.voices
    source = voices.name if choice in (None, voices.name) else str(Path(choice or "").expanduser().resolve())
    return pipeline, IndexingModel(voices.fingerprint, source)


def _same_as(model: IndexingModel, options: dict[str, Any]) -> tuple[Pipeline, IndexingModel]:
    is_gone = model.fingerprint == _BEST and not Path(model.source).is_file()
    try:
        pipeline, found = _loaded(_BEST if is_gone else model.source, options)
        if found.fingerprint == model.fingerprint:
            return pipeline, found
        cause = f"{model.source} is now another model"
    except ModelError as error:
        cause = str(error).partition(";")[0]
    raise ModelError(
        f"the library is indexed with the voice model {model.fingerprint}, but {cause}; give it with "
        "--voice-model, or move the library to another with `quiparle index --upgrade --voice-model MODEL`"
    )


def model_in_use(store: Store) -> IndexingModel | None:
    with store.reading() as db:
        return indexing_model(db) if db.execute("SELECT 1 FROM recordings").fetchone() else None


def choose(
    store: Store, choice: StrPath | None, *, upgrade: bool, **options: Any
) -> tuple[Pipeline, IndexingModel]:
    """The model to index with: the library's own, unless it has none yet or is to `upgrade`."""
    current = model_in_use(store)
    if current and not choice and not (upgrade and current.fingerprint != _BEST):
        return _same_as(current, options)
    pipeline, model = _loaded(choice, options)
    if current and model.fingerprint != current.fingerprint:
        if not upgrade:
            raise ModelError(
                f"the library is indexed with the voice model {current.fingerprint}, "
                f"not {model.fingerprint}; leave out --voice-model and $QUIPARLE_VOICE_MODEL, "
                "or move the library with --upgrade"
            )
        if not choice and model.fingerprint != _BEST and current.source != model.source:
            return _same_as(current, options)  # a fallback is no better than the user's own model
    return pipeline, model


def adopt(store: Store, model: IndexingModel, *, upgrade: bool) -> None:
    """Any other model's profiles go at once, so two are never compared. All else stays usable meanwhile."""
    with store.writing(create=True) as db:
        if indexing_model(db) == model:
            return
        if not is_indexed_with(db, model):
            if not upgrade and db.execute("SELECT 1 FROM recordings").fetchone():
                raise ModelError(
                    "another run has just indexed with another voice model; run the command again"
                )
            db.execute("UPDATE speakers SET profile = NULL")
            db.execute("UPDATE recordings SET outdated = 1")
            db.execute("UPDATE voices SET unsought = name NOT NULL")
            db.execute("DELETE FROM centroids")
        db.execute("DELETE FROM indexing_model")
        db.execute("INSERT INTO indexing_model VALUES (?, ?)", (model.fingerprint, os.fsencode(model.source)))


def is_anyone_unsought(store: Store) -> bool:
    with store.reading() as db:
        return bool(db.execute("SELECT 1 FROM voices WHERE unsought").fetchone())


def seek(store: Store, pipeline: Pipeline, model: IndexingModel, linker: Linker) -> None:
    clips.make_profiles(store, pipeline)
    with store.writing() as db:
        if is_indexed_with(db, model):
            linker.seek(db)


def name_throughout(store: Store, pipeline: Pipeline | None = None) -> None:
    """Search the indexed voiceprints for whoever was just named or enrolled. No recording is read."""
    if not (model := model_in_use(store)) or not is_anyone_unsought(store):
        return
    try:
        if not pipeline or pipeline.voices.fingerprint != model.fingerprint:
            pipeline, _ = _same_as(model, {"threads": pipeline and pipeline.threads})
        linker = Linker(pipeline.calibration, THRESHOLD)
    except ModelError as error:
        log.warning(f"the next `quiparle index` will search the archive for this voice, as {error}")
    else:
        seek(store, pipeline, model, linker)
