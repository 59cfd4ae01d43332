"""Profiles as the library stores them, and the one voice model that the indexed ones come from."""

import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from quiparle.arrays import Floats
from quiparle.library.store import Database
from quiparle.voiceprints.profile import BANDS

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
