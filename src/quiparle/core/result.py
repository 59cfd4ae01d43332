"""The one value that every command returns and every format writes.

Times are seconds on the clock that a player shows.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, get_args

from quiparle.core.timeline import Span, union

Band = Literal["wide", "narrow"]
Gender = Literal["female", "male"]
Kind = Literal["speech", "music"]
BANDS: tuple[Band, ...] = get_args(Band)
GENDERS: tuple[Gender, ...] = get_args(Gender)
KINDS: tuple[Kind, ...] = get_args(Kind)


class ModelNames(dict[str, str]):
    """Which model filled each role. Read-only, like the rest of a result."""

    def _refuse(self, *args: object, **kwargs: object) -> None:
        raise TypeError("a result cannot be changed; make another with dataclasses.replace")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse  # type: ignore[assignment]

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[type["ModelNames"], tuple[dict[str, str]]]:
        return ModelNames, (dict(self),)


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
    confidence: float = 1.0


@dataclass(frozen=True, slots=True)
class Result:
    recording: Recording
    models: ModelNames = field(default_factory=ModelNames)
    speakers: tuple[Speaker, ...] = ()
    turns: tuple[Turn, ...] = ()
    events: tuple[Event, ...] = ()
    words: tuple[Word, ...] = ()


def genders(result: Result) -> dict[str, Gender | None]:
    return {speaker.id: speaker.gender for speaker in result.speakers}


def labels(result: Result) -> dict[str, str]:
    """The label of each speaker's id: the name where there is one, else the id.

    Speakers of one name are one person and share a label. An id that is someone else's name is made distinct.
    """
    names = {speaker.name for speaker in result.speakers}
    taken = names | {speaker.id for speaker in result.speakers}
    found = {}
    for speaker in result.speakers:
        label = speaker.label
        if not speaker.name and label in names:
            while label in taken:
                label += "_"
            taken.add(label)
        found[speaker.id] = label
    return found


def genders_by_label(result: Result) -> dict[str, str]:
    """The genders that are known."""
    label = labels(result)
    return {label[speaker.id]: speaker.gender for speaker in result.speakers if speaker.gender}


def renamed(result: Result, names: Mapping[str, str]) -> Result:
    """The result with new names, given by id or by present name. An empty name makes a speaker anonymous."""
    speakers = []
    for speaker in result.speakers:
        name = names.get(speaker.id, names.get(speaker.label))
        # The confidence was that of the old name.
        speakers.append(speaker if name is None else replace(speaker, name=name or None, confidence=None))
    return replace(result, speakers=tuple(speakers))


def extent(result: Result) -> float:
    """The recording's duration, or the end of whatever goes on past it."""
    items: list[Turn | Event | Word] = [*result.turns, *result.events, *result.words]
    return max([result.recording.duration, *(item.end for item in items)])


def heard(result: Result, kind: Kind) -> list[Span]:
    """Where there is speech, or music. The turns stand in for speech in a result without such events."""
    spans = [(event.start, event.end) for event in result.events if event.kind == kind]
    if kind == "speech" and not spans:
        spans = [(turn.start, turn.end) for turn in result.turns]
    return union(spans)


NO_BANDS = {"band": "assumed"}


def has_bands(result: Result) -> bool:
    """False for a result read from a format without bands, whose turns are all taken to be wide."""
    return not NO_BANDS.items() <= result.models.items()
