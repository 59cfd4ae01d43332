"""What every layer shares: the result, errors, options, time, threads, files and text."""

import os
from collections.abc import Callable

StrPath = str | os.PathLike[str]
Progress = Callable[[str, float, float | None], None]
"""Called with the current step, how much of it is done, and its total if that is known."""


def no_progress(step: str, done: float, total: float | None) -> None:
    """The default `Progress`."""
