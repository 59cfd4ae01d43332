"""Every voice's centroid, kept in memory from one transaction to the next."""

from collections.abc import Sequence

import numpy as np

from quiparle.arrays import Floats, Ints
from quiparle.library.profiles import unpacked
from quiparle.library.store import Database


class Centroids:
    """It follows a transaction's own changes, so it must be discarded if that is rolled back."""

    def __init__(self) -> None:
        self._revision = 0
        self._rows: dict[int, int] = {}
        self._voices: Ints = np.zeros(0, int)
        self._profiles: Floats = np.zeros((0, 0, 0), np.float32)

    def __len__(self) -> int:
        return len(self._rows)

    def __contains__(self, voice: int) -> bool:
        return voice in self._rows

    @property
    def voices(self) -> Ints:
        return self._voices[: len(self)]

    @property
    def profiles(self) -> Floats:
        return self._profiles[: len(self)]

    def of(self, voices: Sequence[int]) -> Floats:
        return self._profiles[[self._rows[voice] for voice in voices]]

    def _drop(self, voice: int) -> None:
        """The last row takes its place."""
        row, last = self._rows.pop(voice), len(self._rows)
        if row != last:
            self._voices[row], self._profiles[row] = self._voices[last], self._profiles[last]
            self._rows[int(self._voices[row])] = row

    def catch_up(self, db: Database) -> None:
        query = "SELECT revision, voice, profile FROM centroids WHERE revision > ? ORDER BY revision"
        changed = {}
        for revision, voice, blob in db.execute(query, (self._revision,)):
            self._revision = revision
            if blob:
                changed[voice] = blob
            elif voice in self:
                self._drop(voice)
        if not changed:
            return
        profiles, held = unpacked(list(changed.values())), len(self)
        rows = [self._rows.setdefault(voice, len(self._rows)) for voice in changed]
        if len(self) > len(self._voices):
            before, room = self._profiles[:held], len(self) * 5 // 4
            self._voices = np.concatenate([self._voices[:held], np.zeros(room - held, int)])
            self._profiles = np.zeros((room, *profiles.shape[1:]), np.float32)
            self._profiles[:held] = before.reshape(held, *profiles.shape[1:])
        self._voices[rows], self._profiles[rows] = list(changed), profiles
