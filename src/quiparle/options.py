"""The choices and defaults that the command line and the Python functions share. Light to import."""

import os
from collections.abc import Callable

StrPath = str | os.PathLike[str]

Progress = Callable[[str, float, float | None], None]
"""Called with the current step, how much of it is done, and its total if that is known."""

METHODS = ("neural", "bic", "bic-fast")
STRATEGIES = ("clusters", "segments", "swgm", "hmm")
RECOGNISERS = ("adapted", "full-covariance", "sub-bands", "dynamic")
FUSIONS = ("mean", "pruned")
THRESHOLD = 0.8


def no_progress(step: str, done: float, total: float | None) -> None:
    """The default `Progress`."""
