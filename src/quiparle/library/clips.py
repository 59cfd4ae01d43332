"""Enrolled speech. It is kept, so that any voice model can make its own profiles of it."""

import hashlib
import io
import logging
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from quiparle.arrays import Floats
from quiparle.audio import SAMPLE_RATE
from quiparle.audio.decode import read_audio
from quiparle.audio.encode import encode
from quiparle.errors import LibraryError
from quiparle.library import people
from quiparle.library.profiles import indexing_model, packed, unpacked
from quiparle.library.store import Database, Store
from quiparle.pipeline import Pipeline
from quiparle.stats.agglomeration import summed
from quiparle.tracking.gallery import Gallery
from quiparle.voiceprints.comparison import probabilities

log = logging.getLogger("quiparle")
_WORTH_A_NOTICE = 20
_SURELY_THE_SAME = 0.95


def add(db: Database, voice: int, speech: Floats) -> None:
    """Speech that the voice already has is not kept twice."""
    db.execute(
        "INSERT OR IGNORE INTO clips (voice, digest, seconds, flac) VALUES (?, ?, ?, ?)",
        (voice, hashlib.sha256(speech.tobytes()).digest(), len(speech) / SAMPLE_RATE, encode(speech, "flac")),
    )
    people.seek_again(db, voice)


def _speech(store: Store, column: str, value: int) -> list[Floats]:
    with store.reading() as db:
        rows = db.execute(f"SELECT flac FROM clips WHERE {column} = ? ORDER BY id", (value,)).fetchall()
    return [read_audio(io.BytesIO(flac)) for (flac,) in rows]


def make_profiles(store: Store, pipeline: Pipeline) -> dict[int, bytes | None]:
    """Give each clip a profile from the pipeline's model. Returns those that the library could not take."""
    model, unsaved = pipeline.voices.fingerprint, {}
    with store.reading() as db:
        query = "SELECT id FROM clips EXCEPT SELECT clip FROM clip_profiles WHERE model = ?"
        missing = [clip for (clip,) in db.execute(query, (model,))]
    if len(missing) >= _WORTH_A_NOTICE:
        log.warning(f"making {pipeline.voices.name} voiceprints of {len(missing)} enrolled clips, once")
    for clip in missing:
        for speech in _speech(store, "id", clip):  # none, if it was forgotten meanwhile
            profile = packed(pipeline.profile(speech))
            try:
                with store.writing() as db:
                    db.execute(
                        "INSERT OR IGNORE INTO clip_profiles SELECT id, ?, ? FROM clips WHERE id = ?",
                        (model, profile, clip),
                    )
            except LibraryError:  # a read-only library still names people
                unsaved[clip] = profile
    return unsaved


def _speech_of(store: Store, voices: dict[str, int], name: str) -> Sequence[Floats]:
    return _speech(store, "voice", voices[name])


def gallery(store: Store, pipeline: Pipeline) -> Gallery | None:
    """Everyone who is enrolled and, if the model is the archive's, those who were only named there."""
    with store.reading() as db:
        if not db.execute("SELECT 1 FROM voices WHERE folded NOT NULL").fetchone():
            return None
    model, unsaved = pipeline.voices.fingerprint, make_profiles(store, pipeline)
    with store.reading() as db:
        clips = db.execute(
            """SELECT name, voice, clips.id, profile FROM voices JOIN clips ON voice = voices.id
               LEFT JOIN clip_profiles ON clip = clips.id AND model = ? WHERE folded NOT NULL""",
            (model,),
        )
        rows = [
            (name, voice, blob) for name, voice, clip, kept in clips if (blob := kept or unsaved.get(clip))
        ]
        archived = db.execute(
            """SELECT name, id, profile FROM voices CROSS JOIN centroids ON voice = id
               WHERE folded > '' AND profile NOT NULL AND id NOT IN (SELECT voice FROM clips)"""
        ).fetchall()
        if (indexed := indexing_model(db)) and indexed.fingerprint == model:
            rows += archived
        elif indexed and archived:
            others = f" and {len(archived) - 1} more" if archived[1:] else ""
            log.warning(
                f'not looking for "{archived[0][0]}"{others}, named in the archive but never enrolled: '
                f"enroll them, or use --voice-model {indexed.source}"
            )
    if not rows:
        return None
    voices = dict(sorted((name, voice) for name, voice, _ in rows))
    places = {name: place for place, name in enumerate(voices)}
    profiles = unpacked([blob for _, _, blob in rows])
    totals = summed(profiles, np.array([places[name] for name, _, _ in rows]))
    return Gallery(tuple(voices), totals, partial(_speech_of, store, voices))


def lookalikes(store: Store, pipeline: Pipeline, names: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Those of these people whose enrolled speech would be taken for somebody else's, and whose."""
    known = gallery(store, pipeline)
    if not known or not known.names[1:]:
        return
    places, told = {name: place for place, name in enumerate(known.names)}, set()
    for place in (places[name] for name in names if name in places):
        ratios = pipeline.calibration.log_ratios(known.profiles[[place]], known.profiles)[0]
        ratios[place] = -np.inf
        if probabilities(ratios, len(ratios)).max() >= _SURELY_THE_SAME:
            told.add((place, other := int(ratios.argmax())))
            if (other, place) not in told:
                yield known.names[place], known.names[other]
