"""Which unknown speakers of different recordings are one person. Linking gives ids, and never a name."""

from collections.abc import Sequence

import numpy as np

from quiparle.core.arrays import Floats
from quiparle.library.profiles import Centroids
from quiparle.library.store import Database
from quiparle.library.voices import apart_from, merge_into, name_of
from quiparle.loader import Models
from quiparle.speakers.naming.calibration import probabilities

Match = tuple[int, float]
"""A voice, and the probability that it is the one."""

_STRANGERS = 200
"""A speaker is far less likely to be a given unknown voice than somebody whom a user cared to name."""
_CONTENDERS = 16
_AT_ONCE = 32


def _heard_together(db: Database, voice: int, other: int) -> bool:
    query = "SELECT recording FROM speakers WHERE voice = ?"
    return bool(db.execute(f"{query} INTERSECT {query}", (voice, other)).fetchone())


class Linker:
    """Serves a whole run, but must be discarded if a transaction that used it is rolled back."""

    def __init__(self, models: Models) -> None:
        self._log_ratios, self._threshold = models.calibration.log_ratios, models.options.threshold
        self._centroids = Centroids()

    def _sure(self, voice: int, ratios: Sequence[float]) -> Match | None:
        """`ratios` has the evidence for the voice, then for each of its rivals."""
        chance = float(probabilities(np.array(ratios), len(self._centroids) + _STRANGERS)[0])
        return (voice, round(chance, 4)) if chance >= self._threshold else None

    def _contenders(self, ratios: Floats, most: int | None = None) -> dict[int, float]:
        """The voices that there is some evidence for, best first. Of equals, the oldest."""
        rows = np.flatnonzero(ratios > 0)
        rows = rows[np.lexsort((self._centroids.voices[rows], -ratios[rows]))][:most]
        return dict(zip(self._centroids.voices[rows].tolist(), ratios[rows].tolist(), strict=True))

    def _match(self, db: Database, ratios: Floats) -> Match | None:
        contenders = self._contenders(ratios, _CONTENDERS)
        if (best := next((voice for voice in contenders if not name_of(db, voice)), None)) is None:
            return None
        others, apart = [voice for voice in contenders if voice != best], apart_from(db, best)
        # A voice that resembles the best one is no rival: else a person with two ids would get a third.
        likeness = self._log_ratios(self._centroids.of([best]), self._centroids.of(others))[0]
        rivals = [
            contenders[other]
            for other, ratio in zip(others, likeness, strict=True)
            if other in apart or ratio < np.log(len(self._centroids))
        ]
        return self._sure(best, [contenders[best], *rivals])

    def matches(self, db: Database, profiles: Sequence[Floats]) -> list[Match | None]:
        """For each speaker of one recording, the unknown voice that they surely are."""
        self._centroids.catch_up(db)
        if not profiles or not self._centroids:
            return [None] * len(profiles)
        return [
            self._match(db, row) for row in self._log_ratios(np.stack(profiles), self._centroids.profiles)
        ]

    def resembling(self, db: Database, voices: Sequence[int]) -> list[tuple[int, int, float]]:
        """Each of these voices with each other one that there is some evidence for, and that evidence."""
        self._centroids.catch_up(db)
        voices, found = [voice for voice in voices if voice in self._centroids], []
        for first in range(0, len(voices), _AT_ONCE):
            some = voices[first : first + _AT_ONCE]
            for voice, ratios in zip(
                some, self._log_ratios(self._centroids.of(some), self._centroids.profiles), strict=True
            ):
                found += [
                    (voice, other, ratio)
                    for other, ratio in self._contenders(ratios).items()
                    if other != voice
                ]
        return found

    def gather(self, db: Database, voices: Sequence[int]) -> None:
        """More is known of these unknown voices than before, which may show that others are the same person.

        Two voices of one recording are left alone: diarization told them apart, and voiceprints of one
        recording are more alike than the calibration knows.
        """
        gone: set[int] = set()
        for voice, other, ratio in self.resembling(db, voices):
            if gone & {voice, other} or name_of(db, other) or other in apart_from(db, voice):
                continue
            if (match := self._sure(min(voice, other), [ratio])) and not _heard_together(db, voice, other):
                gone.add(newer := max(voice, other))
                db.execute("UPDATE speakers SET confidence = ? WHERE voice = ?", (match[1], newer))
                merge_into(db, [newer], match[0])
