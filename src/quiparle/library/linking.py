"""Which speakers of different recordings are one person."""

from collections.abc import Iterator, Sequence

import numpy as np

from quiparle.arrays import Floats
from quiparle.library import people
from quiparle.library.centroids import Centroids
from quiparle.library.profiles import refresh_centroid
from quiparle.library.store import Database
from quiparle.voiceprints.comparison import Calibration, probabilities

Match = tuple[int, float]
"""A voice, and the probability that it is the one."""

_STRANGERS = 200
"""A speaker is far less likely to be a given unknown voice than somebody whom a user cared to name."""

_HEAD_START = 3.0
"""By how much an unknown voice must outscore a named one to be preferred: it may well be the same person."""

_CONTENDERS = 16
_AT_ONCE = 32


def _heard_together(db: Database, voice: int, other: int) -> bool:
    query = "SELECT recording FROM speakers WHERE voice = ?"
    return bool(db.execute(f"{query} INTERSECT {query}", (voice, other)).fetchone())


class Linker:
    """Serves a whole run, but must be discarded if a transaction that used it is rolled back."""

    def __init__(self, calibration: Calibration, threshold: float) -> None:
        self._log_ratios, self._threshold = calibration.log_ratios, threshold
        self._centroids = Centroids()

    def _sure(self, voice: int, ratios: Sequence[float], strangers: int = 0) -> Match | None:
        """`ratios` has the evidence for the voice, then for each of its rivals."""
        chance = float(probabilities(np.array(ratios), len(self._centroids) + strangers)[0])
        return (voice, round(chance, 4)) if chance >= self._threshold else None

    def _contenders(self, ratios: Floats, most: int | None = None) -> dict[int, float]:
        """The voices that there is some evidence for, best first. Of equals, the oldest."""
        rows = np.flatnonzero(ratios > 0)
        rows = rows[np.lexsort((self._centroids.voices[rows], -ratios[rows]))][:most]
        return dict(zip(self._centroids.voices[rows].tolist(), ratios[rows].tolist(), strict=True))

    def _person(self, db: Database, contenders: dict[int, float]) -> Match | None:
        named = [voice for voice in contenders if people.name_of(db, voice)]
        return self._sure(named[0], [contenders[voice] for voice in named]) if named else None

    def _match(self, db: Database, ratios: Floats) -> Match | None:
        if not (contenders := self._contenders(ratios, _CONTENDERS)):
            return None
        best, *others = contenders
        apart, person = people.apart_from(db, best), self._person(db, contenders)
        if person and person[0] not in apart and contenders[best] <= contenders[person[0]] + _HEAD_START:
            return person
        if people.name_of(db, best):
            return None
        # A voice that resembles the best one is no rival: else a person with two ids would get a third.
        likeness = self._log_ratios(self._centroids.of([best]), self._centroids.of(others))[0]
        rivals = [
            contenders[other]
            for other, ratio in zip(others, likeness, strict=True)
            if other in apart or ratio < np.log(len(self._centroids))
        ]
        return self._sure(best, [contenders[best], *rivals], _STRANGERS)

    def matches(self, db: Database, profiles: Sequence[Floats]) -> list[Match | None]:
        """For each speaker of one recording, the voice that they surely are."""
        self._centroids.catch_up(db)
        if not profiles or not self._centroids:
            return [None] * len(profiles)
        return [
            self._match(db, row) for row in self._log_ratios(np.stack(profiles), self._centroids.profiles)
        ]

    def _twins(
        self, db: Database, voice: int, ratios: Floats, named: list[int]
    ) -> Iterator[tuple[int, Match]]:
        """Unknown voices, this one or others, each with the voice that it is part of.

        Two voices of one recording are left alone: diarization told them apart, and voiceprints of one
        recording are more alike than the calibration knows.
        """
        apart = {voice, *people.apart_from(db, voice)}
        for other, ratio in self._contenders(ratios).items():
            if other in apart or not self._sure(other, [ratio]) or _heard_together(db, voice, other):
                continue
            unknown = [one for one in (voice, other) if not people.name_of(db, one)]
            match = None
            if len(unknown) == 2:
                match = self._sure(min(unknown), [ratio], _STRANGERS)
            elif unknown:
                evidence = self._log_ratios(self._centroids.of(unknown), self._centroids.of(named))[0]
                order = np.argsort(-evidence)
                match = self._sure(named[order[0]], evidence[order].tolist())
            if match and match[0] in (voice, other):
                yield max(unknown), match
                if voice in unknown:
                    return

    def gather(self, db: Database, voices: Sequence[int]) -> None:
        """More is known of these voices than before, which may show that others are the same person."""
        everyone = [voice for (voice,) in db.execute("SELECT id FROM voices WHERE folded > ''")]
        for first in range(0, len(voices), _AT_ONCE):
            self._centroids.catch_up(db)
            if not (
                some := [voice for voice in voices[first : first + _AT_ONCE] if voice in self._centroids]
            ):
                continue
            named = [voice for voice in everyone if voice in self._centroids]
            ratios = self._log_ratios(self._centroids.of(some), self._centroids.profiles)
            twins = [
                twin for pair in zip(some, ratios, strict=True) for twin in self._twins(db, *pair, named)
            ]
            parts: dict[int, list[int]] = {}
            taken = set()
            for part, (whole, chance) in twins:
                is_free = part not in taken and part not in parts and whole not in taken
                if is_free and set(parts.get(whole, ())).isdisjoint(people.apart_from(db, part)):
                    taken.add(part)
                    parts.setdefault(whole, []).append(part)
                    db.execute("UPDATE speakers SET confidence = ? WHERE voice = ?", (chance, part))
            for whole, found in parts.items():
                people.merge(db, found, whole)

    def seek(self, db: Database) -> None:
        """Give everyone who was just named or enrolled the unknown voices that are surely theirs."""
        sought = [voice for (voice,) in db.execute("SELECT id FROM voices WHERE unsought")]
        for voice in sought:
            refresh_centroid(db, voice)
        if db.execute("SELECT 1 FROM speakers").fetchone():
            self.gather(db, sought)
        db.execute("UPDATE voices SET unsought = 0 WHERE unsought")
