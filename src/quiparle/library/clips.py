"""Enrolled speech. It is kept, so that any voice model can make its own profiles of it."""

import hashlib
import io
from typing import Literal

from quiparle.audio import SAMPLE_RATE
from quiparle.audio.decode import read_audio
from quiparle.audio.encode import encode
from quiparle.core.arrays import Floats
from quiparle.library.store import Database, Store
from quiparle.library.voices import seek_again


def add_clip(db: Database, voice: int, speech: Floats) -> None:
    """Speech that the voice already has is not kept twice."""
    db.execute(
        "INSERT OR IGNORE INTO clips (voice, digest, seconds, flac) VALUES (?, ?, ?, ?)",
        (voice, hashlib.sha256(speech.tobytes()).digest(), len(speech) / SAMPLE_RATE, encode(speech, "flac")),
    )
    seek_again(db, voice)


def clip_speech(store: Store, column: Literal["id", "voice"], value: int) -> list[Floats]:
    with store.reading() as db:
        rows = db.execute(f"SELECT flac FROM clips WHERE {column} = ? ORDER BY id", (value,)).fetchall()
    return [read_audio(io.BytesIO(flac)) for (flac,) in rows]


def clips_without_profile(db: Database, model: str) -> list[int]:
    query = "SELECT id FROM clips EXCEPT SELECT clip FROM clip_profiles WHERE model = ?"
    return [clip for (clip,) in db.execute(query, (model,))]


def save_clip_profile(db: Database, clip: int, model: str, profile: bytes | None) -> None:
    db.execute(
        "INSERT OR IGNORE INTO clip_profiles SELECT id, ?, ? FROM clips WHERE id = ?", (model, profile, clip)
    )
