"""Where quiparle keeps its own files."""

import os
from pathlib import Path


def cache_folder() -> Path:
    """The folder for what can be made again. It may not exist yet."""
    if chosen := os.environ.get("QUIPARLE_CACHE"):
        return Path(chosen).expanduser()
    import platformdirs

    return platformdirs.user_cache_path("quiparle", appauthor=False)
