"""Adding recordings to the library."""

import os
from typing import Any

from quiparle.api import takes_options
from quiparle.core import Progress, StrPath, no_progress
from quiparle.core.errors import OnError, UsageError
from quiparle.core.options import Options
from quiparle.indexing.run import IndexReport, IndexRequest, Run


@takes_options
def index(
    *paths: StrPath,
    transcribe: bool = False,
    redo: bool = False,
    upgrade: bool = False,
    cluster: str | None = None,
    on_error: OnError = lambda error: None,
    progress: Progress = no_progress,
    **options: Any,
) -> IndexReport:
    """Bring the library up to date with files and folders. A file that fails does not stop the others.

    `redo` works on unchanged files too. `upgrade` moves the whole library to `voice_model`, by default the
    best one. `cluster` is the address of a Dask scheduler whose workers see the same paths.
    """
    chosen = Options(**options)
    if not paths and not upgrade:
        raise UsageError("give a file or a folder to index")
    if not all(map(os.fspath, paths)) or "-" in paths:
        raise UsageError("only files and folders can be indexed, not standard input or an empty path")
    if not transcribe and (chosen.language or chosen.model or chosen.vocabulary):
        raise UsageError("--language, --model and --vocabulary need --transcribe")
    request = IndexRequest.of(chosen, transcribe=transcribe, redo=redo)
    return Run(chosen, cluster, on_error, progress).index(paths, request, upgrade=upgrade)
