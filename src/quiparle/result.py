"""The one value that every command returns and every format writes.

Times are seconds on the clock that a player shows.
"""

from dataclasses import dataclass, field
from typing import Literal

Band = Literal["wide", "narrow"]
Gender = Literal["female", "male"]
Kind = Literal["speech", "music"]


class Models(dict[str, str]):
    """Which model filled each role. Read-only, like the rest of a result."""

    def _refuse(self, *args: object, **kwargs: object) -> None:
        raise TypeError("a result cannot be changed; make another with dataclasses.replace")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse  # type: ignore[assignment]

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[type["Models"], tuple[dict[str, str]]]:
        return Models, (dict(self),)


@dataclass(frozen=True, slots=True)
class Recording:
    name: str
    duration: float


@dataclass(frozen=True, slots=True)
class Speaker:
    """A voice in one recording. `confidence` is the probability that `name` is right."""

    id: str
    name: str | None = None
    confidence: float | None = None
    gender: Gender | None = None

    @property
    def label(self) -> str:
        return self.name or self.id


@dataclass(frozen=True, slots=True)
class Turn:
    """A stretch of speech by the speaker with that id. Turns of different speakers may overlap."""

    start: float
    end: float
    speaker: str
    band: Band = "wide"


@dataclass(frozen=True, slots=True)
class Event:
    """A stretch of speech or of music. The two kinds may overlap."""

    start: float
    end: float
    kind: Kind


@dataclass(frozen=True, slots=True)
class Word:
    start: float
    end: float
    text: str
    speaker: str
    confidence: float


@dataclass(frozen=True, slots=True)
class Result:
    recording: Recording
    models: Models = field(default_factory=Models)
    speakers: tuple[Speaker, ...] = ()
    turns: tuple[Turn, ...] = ()
    events: tuple[Event, ...] = ()
    words: tuple[Word, ...] = ()
