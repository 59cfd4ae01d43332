"""The choices and defaults that the command line and the Python functions share. Light to import."""

import os
from collections.abc import Callable

from quiparle.errors import UsageError

StrPath = str | os.PathLike[str]

Progress = Callable[[str, float, float | None], None]
"""Called with the current step, how much of it is done, and its total if that is known."""

METHODS = ("neural", "bic", "bic-fast")
STRATEGIES = ("clusters", "segments", "swgm", "hmm")
RECOGNISERS = ("adapted", "full-covariance", "sub-bands", "dynamic")
FUSIONS = ("mean", "pruned")
THRESHOLD = 0.8
WORLD_COMPONENTS = 64
WORLD_RANK = 120
EVENTS_STEPS = 8000
LM_WORDS = 65_530
LM_ORDER = 4
LM_CUTOFF = 2
SELF_TRAINING_ROUNDS = 3


def no_progress(step: str, done: float, total: float | None) -> None:
    """The default `Progress`."""


def check_threshold(threshold: float) -> None:
    if not 0 < threshold < 1:
        raise UsageError(f"the threshold is a probability between 0 and 1, not {threshold}")


def check_within(name: str, value: int, lowest: int, highest: int) -> None:
    if not lowest <= value <= highest:
        raise UsageError(f"{name} must be from {lowest} to {highest}, not {value}")
