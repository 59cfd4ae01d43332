"""An outcome goes into the library, in one transaction."""

import json
import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

from quiparle.core.errors import AudioError, LibraryError
from quiparle.core.paths import is_there
from quiparle.core.result import Result
from quiparle.core.text import one_line
from quiparle.indexing.carry_over import carry_over, carry_words_over, predecessors
from quiparle.indexing.envelope import SoundMatch, sound_digest
from quiparle.indexing.gallery import gallery_in
from quiparle.indexing.jobs import Job, Outcome
from quiparle.indexing.linking import Linker, Match
from quiparle.indexing.seeking import may_name
from quiparle.library.corrections import attributed
from quiparle.library.entries import UNLINKED, Appearance, Entry, load_entry, save_entry
from quiparle.library.profiles import centroid, is_indexed_with
from quiparle.library.recordings import StoredFile, name_for, put_recording, stored_file_at, stored_files
from quiparle.library.store import Database
from quiparle.library.voices import name_of, new_voice, resolve_voice
from quiparle.loader import Models
from quiparle.models.segmentation import local
from quiparle.speakers.diarization import Diarization
from quiparle.speakers.naming.identification import named

Fate = Literal["added", "updated", "moved", "unchanged"]

_TWINS = 8  # a jingle may be in an archive thousands of times


def _named_entry(
    db: Database, outcome: Outcome, anonymous: Diarization, models: Models
) -> tuple[Entry, dict[str, Match]]:
    """The entry, and the person of each speaker who gets a name.

    Naming waits until now, so that it knows whoever was enrolled meanwhile, and no worker is sent a gallery.
    Clusters of one name stay separate speakers, so that a user can detach one.
    """
    clusters = named(anonymous.clusters, gallery_in(db, models), models.calibration, models.options)
    result = (diarization := replace(anonymous, clusters=clusters)).result()
    speakers = {
        one.id: Appearance(gender=one.gender, profile=diarization.speakers[one.id].profile)
        for one in result.speakers
    }
    entry = Entry(
        result.recording,
        dict(result.models),
        speakers,
        list(result.turns),
        list(result.events),
        [],
        outcome.envelope,
    )
    entry = _transcribed(entry, outcome.transcript)
    if outcome.transcript and outcome.transcript.turns != result.turns:  # a cluster was split
        heirs = {
            old: new
            for new, (old, is_main) in predecessors(outcome.transcript.turns, result.turns).items()
            if is_main
        }
        entry.words = attributed(
            [replace(word, speaker=heirs.get(word.speaker, "")) for word in entry.words], entry.turns
        )
    return entry, {
        one.id: (resolve_voice(db, one.name), one.confidence or 0) for one in result.speakers if one.name
    }


def _link(
    db: Database, entry: Entry, people: Mapping[str, Match], linker: Linker, *, upgrading: bool
) -> list[int]:
    """Give each speaker a voice, unless a user did. Returns the unknown voices that were heard again.

    An unknown voice that was carried over stays, and a name must be earned again. While `upgrading` it is
    the other way round: the new model has yet to hear most people, and may group the unknown better.
    """
    vouched = {speaker.voice for speaker in entry.speakers.values() if speaker.link == "confirmed"}
    waiting = []
    for label, speaker in entry.speakers.items():
        if speaker.profile is None or speaker.link != "automatic":
            continue
        is_new = speaker.voice == UNLINKED
        if label in people and (is_new or may_name(db, speaker.voice, people[label][0], vouched)):
            speaker.voice, speaker.confidence = people[label]
        elif is_new or bool(name_of(db, speaker.voice)) != upgrading:
            speaker.voice = speaker.voice if upgrading else UNLINKED
            waiting.append((speaker, speaker.profile))
    matches = linker.matches(db, [profile for _, profile in waiting])
    for (speaker, _), match in zip(waiting, matches, strict=True):
        if match:
            speaker.voice, speaker.confidence = match
        elif speaker.voice == UNLINKED or centroid(db, speaker.voice) is not None:
            speaker.voice, speaker.confidence = new_voice(db), None
    return sorted({match[0] for match in matches if match})


def _earlier(db: Database, path: str, sound: bytes) -> StoredFile | None:
    """The recording at that path, or one with that sound whose file is gone."""
    twins = stored_files(db, "sound = ?", sound, limit=_TWINS)
    gone = (other for other in twins if not is_there(other.file.path))
    return stored_file_at(db, path) or next(gone, None)


def _transcribed(entry: Entry, transcript: Result | None) -> Entry:
    if not transcript:
        return entry
    return replace(
        entry, words=list(transcript.words), models=entry.models | {"words": transcript.models["words"]}
    )


def _register(db: Database, job: Job, outcome: Outcome, before: StoredFile | None) -> int:
    file, sound, turns, words = job.file, sound_digest(outcome.envelope), job.turns, job.words
    if outcome.diarization and outcome.diarization.models["segmentation"] == local.NAME:
        turns = turns | {"method": "neural"}  # so that no fallback redoes it less well
    if words is None and before and before.sound == sound:
        words = before.settings["words"]
    columns = {
        "path": os.fsencode(file.path),
        "name": name_for(file.path),
        "size": file.size,
        "modified": file.modified,
        "sketch": file.sketch,
        "sound": sound,
        "outdated": bool(before and before.outdated and not outcome.diarization),
        "settings": json.dumps({"turns": turns, "words": words}),
    }
    return put_recording(db, before.id if before else None, columns)


def ingest(db: Database, job: Job, outcome: Outcome, models: Models, linker: Linker) -> Fate:
    """The old entry is read only now, so that corrections made during the work are in it."""
    if not is_indexed_with(db, models.indexing_model):
        raise LibraryError("the library was moved to another voice model meanwhile; run the command again")
    sound, entry, returning = sound_digest(outcome.envelope), None, []
    before = _earlier(db, job.file.path, sound)
    if outcome.diarization:
        entry, people = _named_entry(db, outcome, outcome.diarization, models)
        if before:
            carry_over(load_entry(db, before.id), entry)
        returning = _link(db, entry, people, linker, upgrading=bool(before and before.outdated))
    elif not before or before.sound != sound:
        raise AudioError(f"{one_line(job.file.path)} was changed in the library meanwhile; index it again")
    elif outcome.transcript:
        old = load_entry(db, before.id)
        entry = _transcribed(old, outcome.transcript)
        carry_words_over(old, entry, SoundMatch(old.envelope, entry.envelope))
    recording = _register(db, job, outcome, before)
    if entry:
        save_entry(db, recording, entry)
    linker.gather(db, returning)
    if not before:
        return "added"
    return "moved" if before.file.path != job.file.path else "updated" if entry else "unchanged"
