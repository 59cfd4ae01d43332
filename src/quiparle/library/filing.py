"""An outcome goes into the library, in one transaction."""

import json
import os
from dataclasses import replace
from typing import Literal

from quiparle.acoustics import segmentation
from quiparle.errors import AudioError, LibraryError
from quiparle.formats.labels import one_line
from quiparle.library import catalogue, entries, people
from quiparle.library.catalogue import name_for
from quiparle.library.entries import UNLINKED, Appearance, Entry
from quiparle.library.envelope import Alignment, digest
from quiparle.library.inheritance import inherit, inherit_words
from quiparle.library.jobs import Job, Outcome
from quiparle.library.linking import Linker
from quiparle.library.profiles import IndexingModel, centroid, is_indexed_with
from quiparle.library.scanning import Known, known, known_at
from quiparle.library.store import Database
from quiparle.library.walking import is_there
from quiparle.pipeline import Survey
from quiparle.result import Result

Fate = Literal["added", "updated", "moved", "unchanged"]

_TWINS = 8  # a jingle may be in an archive thousands of times


def _entry(survey: Survey, envelope: bytes) -> Entry:
    result = survey.result
    speakers = {
        speaker.id: Appearance(gender=speaker.gender, profile=survey.profiles[speaker.id])
        for speaker in result.speakers
    }
    return Entry(
        result.recording, dict(result.models), speakers, list(result.turns), list(result.events), [], envelope
    )


def _link(db: Database, entry: Entry, linker: Linker, *, afresh: bool) -> list[int]:
    """Returns the unknown voices that were heard again.

    With `afresh`, an unknown voice that was inherited is only an id to fall back on.
    """
    waiting = [
        (speaker, speaker.profile)
        for speaker in entry.speakers.values()
        if speaker.profile is not None
        and speaker.link == "automatic"
        and (speaker.voice == UNLINKED or (afresh and not people.name_of(db, speaker.voice)))
    ]
    matches = linker.matches(db, [profile for _, profile in waiting])
    for (speaker, _), match in zip(waiting, matches, strict=True):
        if match:
            speaker.voice, speaker.confidence = match
        elif speaker.voice == UNLINKED or centroid(db, speaker.voice) is not None:
            speaker.voice, speaker.confidence = people.new_voice(db), None
    return sorted({match[0] for match in matches if match and not people.name_of(db, match[0])})


def _earlier(db: Database, path: str, sound: bytes) -> Known | None:
    """The recording at that path, or one with that sound whose file is gone."""
    twins = known(db, "sound = ?", sound, limit=_TWINS)
    gone = (other for other in twins if not is_there(other.file.path))
    return known_at(db, path) or next(gone, None)


def _transcribed(entry: Entry, transcript: Result | None) -> Entry:
    if not transcript:
        return entry
    return replace(
        entry, words=list(transcript.words), models=entry.models | {"words": transcript.models["words"]}
    )


def _register(db: Database, job: Job, outcome: Outcome, before: Known | None) -> int:
    file, sound, turns, words = job.file, digest(outcome.envelope), job.turns, job.words
    if outcome.survey and outcome.survey.result.models["segmentation"] == segmentation.NAME:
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
        "outdated": bool(before and before.outdated and not outcome.survey),
        "settings": json.dumps({"turns": turns, "words": words}),
    }
    return catalogue.put(db, before.id if before else None, columns)


def file_away(db: Database, job: Job, outcome: Outcome, model: IndexingModel, linker: Linker) -> Fate:
    """The old entry is read only now, so that corrections made during the work are in it."""
    if not is_indexed_with(db, model):
        raise LibraryError("the library was moved to another voice model meanwhile; run the command again")
    sound, entry, returning = digest(outcome.envelope), None, []
    before = _earlier(db, job.file.path, sound)
    if outcome.survey:
        entry = _transcribed(_entry(outcome.survey, outcome.envelope), outcome.transcript)
        if before:
            inherit(entries.load(db, before.id), entry)
        returning = _link(db, entry, linker, afresh=bool(before and before.outdated))
    elif not before or before.sound != sound:
        raise AudioError(f"{one_line(job.file.path)} was changed in the library meanwhile; index it again")
    elif outcome.transcript:
        old = entries.load(db, before.id)
        entry = _transcribed(old, outcome.transcript)
        inherit_words(old, entry, Alignment(old.envelope, entry.envelope))
    recording = _register(db, job, outcome, before)
    if entry:
        entries.save(db, recording, entry)
    linker.gather(db, returning)
    if not before:
        return "added"
    return "moved" if before.file.path != job.file.path else "updated" if entry else "unchanged"
