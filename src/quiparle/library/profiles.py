"""Stored profiles: the one voice model that they come from, and the centroid of each voice."""

import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from quiparle.core.arrays import Floats, Ints
from quiparle.core.errors import ModelError
from quiparle.core.result import BANDS
from quiparle.library.store import Database

_STORED = np.dtype("<f4")


class IndexingModel(NamedTuple):
    fingerprint: str
    source: str
    """What to give as `voice_model` to load it."""


def indexing_model(db: Database) -> IndexingModel | None:
    row = db.execute("SELECT fingerprint, source FROM indexing_model").fetchone()
    return row and IndexingModel(row[0], os.fsdecode(row[1]))


def is_indexed_with(db: Database, model: IndexingModel) -> bool:
    return (current := indexing_model(db)) is not None and current.fingerprint == model.fingerprint


def packed(profile: Floats | None) -> bytes | None:
    return None if profile is None else profile.astype(_STORED).tobytes()


def unpacked(blobs: Sequence[bytes]) -> Floats:
    """A stack of one or more profiles."""
    return np.frombuffer(bytearray().join(blobs), _STORED).reshape(len(blobs), len(BANDS), -1)


def centroid(db: Database, voice: int) -> Floats | None:
    row = db.execute(
        "SELECT profile FROM centroids WHERE voice = ? AND profile NOT NULL", (voice,)
    ).fetchone()
    return row and unpacked(row)[0]


def _set_centroid(db: Database, voice: int, profile: Floats | None) -> None:
    db.execute("REPLACE INTO centroids (voice, profile) VALUES (?, ?)", (voice, packed(profile)))


def grow_centroid(db: Database, voice: int, profile: Floats) -> None:
    """One more speaker of an unknown voice, without reading a host's thousands of others."""
    before = centroid(db, voice)
    _set_centroid(db, voice, profile if before is None else before + profile)


def refresh_centroid(db: Database, voice: int) -> None:
    """Call after any change to a voice's name, speakers or clips.

    A named person is known by what a user vouched for, if any of that is left: else each wrong name would
    invite the next.
    """
    heard = "SELECT profile FROM speakers WHERE voice = :voice AND profile IS NOT NULL"
    trusted = f"""{heard} AND (link = 'confirmed' OR (SELECT name FROM voices WHERE id = :voice) IS NULL)
                  UNION ALL
                  SELECT profile FROM clips JOIN clip_profiles ON clip = id
                  WHERE voice = :voice AND model = (SELECT fingerprint FROM indexing_model)"""
    blobs = db.execute(trusted, {"voice": voice}).fetchall() or db.execute(heard, {"voice": voice}).fetchall()
    _set_centroid(db, voice, unpacked([blob for (blob,) in blobs]).sum(axis=0) if blobs else None)


class Centroids:
    """Every voice's centroid, kept in memory from one transaction to the next.

    It follows a transaction's own changes, so it must be discarded if that is rolled back.
    """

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


def model_in_use(db: Database) -> IndexingModel | None:
    return indexing_model(db) if db.execute("SELECT 1 FROM recordings").fetchone() else None


def adopt(db: Database, model: IndexingModel, *, upgrade: bool) -> None:
    """Any other model's profiles go at once, so two are never compared. All else stays usable meanwhile."""
    if indexing_model(db) == model:
        return
    if not is_indexed_with(db, model):
        if not upgrade and model_in_use(db):
            raise ModelError("another run has just indexed with another voice model; run the command again")
        db.execute("UPDATE speakers SET profile = NULL")
        db.execute("UPDATE recordings SET outdated = 1")
        db.execute("UPDATE voices SET unsought = name NOT NULL")
        db.execute("DELETE FROM centroids")
    db.execute("DELETE FROM indexing_model")
    db.execute("INSERT INTO indexing_model VALUES (?, ?)", (model.fingerprint, os.fsencode(model.source)))
