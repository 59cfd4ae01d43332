"""The enrolled people, as tracking sees them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from quiparle.arrays import Floats


@dataclass(frozen=True)
class Gallery:
    names: tuple[str, ...]
    profiles: Floats
    """[person, band, voiceprint], all from one voice model."""

    clips: Callable[[str], Sequence[Floats]]
    """The samples that a person was enrolled with."""
