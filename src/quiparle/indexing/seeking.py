"""Names for the speakers who were indexed before a person was enrolled or named. No recording is read."""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import groupby

from quiparle.core import StrPath
from quiparle.core.errors import ModelError, log
from quiparle.core.options import Options
from quiparle.indexing.gallery import gallery_in, make_profiles
from quiparle.indexing.linking import Linker
from quiparle.library.profiles import is_indexed_with, model_in_use, refresh_centroid, unpacked
from quiparle.library.store import Database, Store
from quiparle.library.voices import (
    apart_from,
    keep_apart,
    merge_into,
    name_of,
    resolve_voice,
    settle_voices,
    unsought,
)
from quiparle.loader import Models
from quiparle.pipeline import Pipeline
from quiparle.speakers.naming.identification import Identifier


def may_name(db: Database, voice: int, person: int, vouched: Collection[int]) -> bool:
    """Whether a speaker who has that voice may be given to the person.

    An unknown voice stays as it is if a user told the two apart, or vouched for the person elsewhere in the
    same recording, where all voiceprints are more alike than the calibration knows.
    """
    return bool(name_of(db, voice)) or not (person in vouched or person in apart_from(db, voice))


def _claims(
    db: Database, models: Models, voices: Collection[int]
) -> dict[tuple[int, int], list[tuple[float, int]]]:
    """For each of those voices and a person, the confidence and the row of each speaker who gets the name."""
    claims = defaultdict(list)
    if not voices or not (gallery := gallery_in(db, models)):
        return {}
    query = """SELECT recording, rowid, voice, link, profile FROM speakers WHERE profile NOT NULL
               AND recording IN (SELECT recording FROM speakers, json_each(?) WHERE voice = value)
               ORDER BY recording"""
    for _, speakers in groupby(db.execute(query, (json.dumps(list(voices)),)), lambda row: row[0]):
        _, rows, owners, links, profiles = zip(*speakers, strict=True)
        found = Identifier(unpacked(profiles), gallery, models.calibration, models.options.threshold)
        vouched = {owner for owner, link in zip(owners, links, strict=True) if link == "confirmed"}
        for row, owner, place, confidence in zip(
            rows, owners, found.people, found.confidences.tolist(), strict=True
        ):
            if owner in voices and (name := gallery.name(place)):
                person = resolve_voice(db, name)
                if person != owner and may_name(db, owner, person, vouched):
                    claims[owner, person].append((round(confidence, 4), row))
    return claims


def _give(db: Database, voice: int, person: int, speakers: Sequence[tuple[float, int]]) -> None:
    """An unknown voice whose speakers all get the name becomes the person, and its id still works."""
    query = "SELECT count(profile) FROM speakers WHERE voice = ?"
    if not name_of(db, voice) and db.execute(query, (voice,)).fetchone()[0] == len(speakers):
        db.executemany("UPDATE speakers SET confidence = ? WHERE rowid = ?", speakers)
        merge_into(db, [voice], person)
        return
    update = "UPDATE speakers SET voice = ?, confidence = ? WHERE rowid = ? AND link = 'automatic'"
    if db.executemany(update, [(person, *speaker) for speaker in speakers]).rowcount:
        for other in [] if name_of(db, voice) else apart_from(db, voice):
            keep_apart(db, person, other)
        settle_voices(db, [voice])


def seek(store: Store, models: Models, linker: Linker) -> None:
    """Identify anew the recordings that hold a voice like that of somebody who was just named or enrolled."""
    make_profiles(store, Pipeline(models))
    with store.writing() as db:
        if not is_indexed_with(db, models.indexing_model):
            return
        for person in (sought := unsought(db)):
            refresh_centroid(db, person)
        db.execute("UPDATE voices SET unsought = 0 WHERE unsought")
        alike = (
            {other for _, other, _ in linker.resembling(db, sought)} if sought and model_in_use(db) else set()
        )
        for (voice, person), speakers in sorted(_claims(db, models, alike).items()):
            if person in sought and may_name(
                db, voice, person, ()
            ):  # an earlier claim may have set them apart
                _give(db, voice, person, speakers)


def name_throughout(library: StrPath | None, models: Models | None = None) -> None:
    """`seek` with the library's own voice model, unless `models` already have it."""
    with (store := Store(library)).reading() as db:
        if not (indexed := model_in_use(db)) or not unsought(db):
            return
    try:
        if not models or models.voice_model.fingerprint != indexed.fingerprint:
            models = Models.as_indexed(
                Options(library=library, threads=models.threads if models else None), indexed
            )
        linker = Linker(models)
    except ModelError as error:
        log.warning(f"the next `quiparle index` will search the archive for this voice, as {error}")
    else:
        seek(store, models, linker)
