"""Which speakers of different recordings are one person."""

from collections.abc import Sequence

import numpy as np

from quiparle.arrays import Floats, Ints
from quiparle.library import people
from quiparle.library.profiles import refresh_centroid, unpacked
from quiparle.library.store import Database
from quiparle.stats.calibration import open_set_probabilities, sigmoid
from quiparle.voiceprints.comparison import Calibration


class Linker:
    """The centroid of every voice, kept in memory between transactions. Discard it if one fails."""

    def __init__(self, calibration: Calibration, threshold: float) -> None:
        self._calibration, self._threshold = calibration, threshold
        self._revision = 0
        self._rows: dict[int, int] = {}
        self._voices: Ints = np.zeros(0, int)
        self._centroids: Floats = np.zeros((0, 0, 0), np.float32)

    def _catch_up(self, db: Database) -> None:
        query = "SELECT revision, voice, profile FROM centroids WHERE revision > ? ORDER BY revision"
        changed = []
        for revision, voice, blob in db.execute(query, (self._revision,)):
            self._revision = revision
            if blob:
                changed.append((self._rows.setdefault(voice, len(self._rows)), voice, blob))
            elif voice in self._rows:
                self._voices[self._rows[voice]] = self._centroids[self._rows[voice]] = 0
        if changed:
            rows, voices, blobs = map(list, zip(*changed, strict=True))
            profiles = unpacked(blobs)
            if len(self._rows) > (held := len(self._voices)):
                room = len(self._rows) * 5 // 4
                self._voices = np.concatenate([self._voices, np.zeros(room - held, int)])
                before, self._centroids = self._centroids, np.zeros((room, *profiles.shape[1:]), np.float32)
                self._centroids[:held] = before.reshape(held, *profiles.shape[1:])
            self._voices[rows], self._centroids[rows] = voices, profiles

    def _ratios(self, profiles: Floats) -> tuple[Ints, Floats]:
        """The voices that have a centroid, and the evidence that each profile is each of them."""
        used = len(self._rows)
        alive = self._voices[:used] > 0
        if not alive.any():
            return np.zeros(0, int), np.zeros((len(profiles), 0), np.float32)
        ratios = self._calibration.log_ratios(profiles, self._centroids[:used])
        return self._voices[:used][alive], ratios[:, alive]

    def matches(self, db: Database, profiles: Sequence[Floats]) -> list[tuple[int, float] | None]:
        """For each speaker of one recording, the voice that they surely are, and how surely."""
        self._catch_up(db)
        if not profiles:
            return []
        voices, ratios = self._ratios(np.stack(profiles))
        if not len(voices):
            return [None] * len(profiles)
        return [
            (int(voices[row.argmax()]), round(float(row.max()), 4)) if row.max() >= self._threshold else None
            for row in open_set_probabilities(ratios, len(voices))
        ]

    def seek(self, db: Database) -> None:
        """Give everyone who was just named or enrolled the unknown voices that are surely theirs."""
        sought = [voice for (voice,) in db.execute("SELECT id FROM voices WHERE unsought")]
        for voice in sought:
            refresh_centroid(db, voice)
        named = [voice for (voice,) in db.execute("SELECT id FROM voices WHERE folded > ''")]
        for voice in sought:
            self._catch_up(db)
            if voice in self._rows:
                voices, [ratios] = self._ratios(self._centroids[[self._rows[voice]]])
                chances = sigmoid(ratios - np.log(max(1, len(voices))))
                found = (chances >= self._threshold) & ~np.isin(
                    voices, [*named, *people.apart_from(db, voice)]
                )
                people.merge(db, voices[found].tolist(), voice)
        db.execute("UPDATE voices SET unsought = 0 WHERE unsought")
