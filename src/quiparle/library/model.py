"""The one voice model that a library's recordings are indexed with."""

import logging
from pathlib import Path
from typing import Any

from quiparle.errors import ModelError
from quiparle.library import clips
from quiparle.library.linking import Linker
from quiparle.library.profiles import IndexingModel, indexing_model
from quiparle.library.store import Store
from quiparle.pipeline import Pipeline

log = logging.getLogger("quiparle")


def pipeline_for(model: IndexingModel, **options: Any) -> Pipeline:
    """A pipeline with exactly that voice model."""
    source = model.source
    if model.fingerprint == "campplus" and not Path(source).is_file():
        source = "campplus"
    options["voice_model"] = source
    pipeline = Pipeline(**options)
    try:
        if pipeline.voices.fingerprint == model.fingerprint:
            return pipeline
        cause = f"{source} is now another model"
    except ModelError as error:
        cause = str(error).partition(";")[0]
    raise ModelError(
        f"the library is indexed with the voice model {model.fingerprint}, but {cause}; give it with "
        "--voice-model, or move the library to another with `quiparle index --upgrade`"
    )


def name_throughout(store: Store, **options: Any) -> None:
    """Search the indexed voiceprints for whoever was just named or enrolled. No recording is read."""
    with store.reading() as db:
        model = indexing_model(db)
        if not model or not db.execute("SELECT 1 FROM voices WHERE unsought").fetchone():
            return
    try:
        pipeline = pipeline_for(model, **options)
    except ModelError as error:
        log.warning(f"the archive will be searched for this voice by the next `quiparle index`: {error}")
        return
    clips.make_profiles(store, pipeline)
    with store.writing() as db:
        if indexing_model(db) == model:
            Linker(pipeline.calibration).seek(db)
