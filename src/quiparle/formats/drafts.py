"""Results put together from a file's records, which may come in any order."""

import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

from quiparle.result import Band, Event, Gender, Models, Recording, Result, Speaker, Turn, Word

_NO_BANDS = {"band": "assumed"}


def has_bands(result: Result) -> bool:
    """False for a result read from a format without bands, whose turns are all taken to be wide."""
    return not _NO_BANDS.items() <= result.models.items()


class _Spellings(dict[str, str]):
    """Gives each name as it was first spelt: an accent may be part of its letter, or follow it."""

    def __call__(self, name: str) -> str:
        return self.setdefault(unicodedata.normalize("NFC", name), name)


@dataclass(slots=True)
class Draft:
    genders: dict[str, Gender | None] = field(default_factory=dict)
    turns: list[Turn] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    words: list[Word] = field(default_factory=list)
    duration: float = 0.0
    banded: bool = False
    spelling: _Spellings = field(default_factory=_Spellings)

    def add_turn(
        self, start: float, end: float, label: str, gender: Gender | None = None, band: Band | None = None
    ) -> None:
        label = self.spelling(label)
        self.genders[label] = self.genders.get(label) or gender
        self.turns.append(Turn(start, end, label, band or "wide"))
        self.banded |= band is not None

    def result(self, name: str) -> Result:
        """These formats do not tell names from ids, so each label is an id; the last time is the duration."""
        ends = [self.duration, *(turn.end for turn in self.turns), *(event.end for event in self.events)]
        turns = sorted(self.turns, key=lambda turn: (turn.start, turn.end, turn.speaker))
        labels = dict.fromkeys(turn.speaker for turn in turns)
        return Result(
            Recording(name, max(ends)),
            models=Models({} if self.banded or not turns else _NO_BANDS),
            speakers=tuple(Speaker(label, gender=self.genders[label]) for label in labels),
            turns=tuple(turns),
            events=tuple(sorted(self.events, key=lambda event: (event.start, event.end, event.kind))),
            words=tuple(self.words),
        )


class Drafts(dict[str, Draft]):
    """A draft for each recording's name."""

    def __init__(self) -> None:
        self._spelling = _Spellings()

    def __missing__(self, name: str) -> Draft:
        return self.setdefault(self._spelling(name), Draft())

    def results(self, path: Path) -> list[Result]:
        """A file without records stands for a recording of the file's name in which nothing was found."""
        return [draft.result(name) for name, draft in self.items()] or [Draft().result(path.stem)]
