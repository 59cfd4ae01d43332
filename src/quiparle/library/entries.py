"""All that the library holds of one recording, read and written as a whole."""

import json
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Literal

from quiparle.core.arrays import Floats
from quiparle.core.result import Event, Gender, ModelNames, Recording, Result, Speaker, Turn, Word
from quiparle.core.timeline import Span, bridged
from quiparle.library.profiles import grow_centroid, packed, unpacked
from quiparle.library.store import Database
from quiparle.library.voices import name_of, settle_voices, voice_id
from quiparle.library.words import load_words, save_words

Link = Literal["automatic", "confirmed", "reassigned", "forgotten"]
"""How a speaker came by their voice. A `reassigned` speaker holds only turns that a user gave them."""

UNLINKED = 0


@dataclass
class Appearance:
    """A speaker of one recording."""

    voice: int = UNLINKED
    link: Link = "automatic"
    confidence: float | None = None
    gender: Gender | None = None
    profile: Floats | None = None


@dataclass
class Entry:
    """Turns and words refer to `speakers` by label, which means nothing outside the recording."""

    recording: Recording
    models: dict[str, str]
    speakers: dict[str, Appearance]
    turns: list[Turn]
    events: list[Event]
    words: list[Word]
    envelope: bytes
    rewritten: list[Span] = field(default_factory=list)
    """Where a user corrected the words."""

    def labels_of(self, voice: int) -> list[str]:
        return [label for label, speaker in self.speakers.items() if speaker.voice == voice]


def _json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def turns_of(label: str, stored: str) -> list[Turn]:
    return [Turn(start, end, label, band) for start, end, band in json.loads(stored)]


def load_entry(db: Database, recording: int, *, words: bool = True) -> Entry:
    name, duration, models, events, rewritten, envelope = db.execute(
        """SELECT name, duration, models, events, rewritten, envelope
           FROM recordings JOIN timelines ON recording = id WHERE id = ?""",
        (recording,),
    ).fetchone()
    speakers, turns = {}, []
    for label, voice, link, confidence, gender, stored, profile in db.execute(
        """SELECT label, voice, link, confidence, gender, turns, profile FROM speakers
           WHERE recording = ? ORDER BY rowid""",
        (recording,),
    ):
        speakers[label] = Appearance(voice, link, confidence, gender, profile and unpacked([profile])[0])
        turns += turns_of(label, stored)
    return Entry(
        Recording(name, duration),
        json.loads(models),
        speakers,
        sorted(turns, key=lambda turn: (turn.start, turn.end)),
        [Event(*event) for event in json.loads(events)],
        load_words(db, recording) if words else [],
        envelope,
        [(start, end) for start, end in json.loads(rewritten)],
    )


def _drop_speakers(db: Database, recording: int) -> list[int]:
    voices = [
        voice for (voice,) in db.execute("SELECT voice FROM speakers WHERE recording = ?", (recording,))
    ]
    db.execute("DELETE FROM speakers WHERE recording = ?", (recording,))
    return voices


def save_entry(db: Database, recording: int, entry: Entry) -> None:
    """A speaker who has neither turns nor words is left out."""
    turns = defaultdict(list)
    for turn in sorted(entry.turns, key=lambda turn: turn.start):
        turns[turn.speaker].append((turn.start, turn.end, turn.band))
    heard = {*turns, *(word.speaker for word in entry.words)}
    changed = _drop_speakers(db, recording)
    db.executemany(
        "INSERT INTO speakers VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [
            (
                *(recording, label, speaker.voice, speaker.link, speaker.confidence, speaker.gender),
                round(sum(end - start for start, end, _ in turns[label]), 3),
                _json(turns[label]),
                packed(speaker.profile),
            )
            for label, speaker in entry.speakers.items()
            if label in heard
        ],
    )
    events = [(event.start, event.end, event.kind) for event in entry.events]
    db.execute(
        "REPLACE INTO timelines VALUES (?, ?, ?, ?)",
        (recording, _json(events), _json(entry.rewritten), entry.envelope),
    )
    db.execute(
        "UPDATE recordings SET duration = ?, models = ? WHERE id = ?",
        (entry.recording.duration, _json(entry.models), recording),
    )
    save_words(db, recording, entry.words)
    for label, speaker in entry.speakers.items():
        if label not in heard or speaker.link != "automatic":
            changed.append(speaker.voice)
        elif speaker.profile is not None and not name_of(db, speaker.voice):
            grow_centroid(db, speaker.voice, speaker.profile)
    settle_voices(db, changed)


def remove_entries(db: Database, recordings: Collection[int]) -> None:
    voices = []
    for recording in recordings:
        voices += _drop_speakers(db, recording)
        save_words(db, recording, [])
        db.execute("DELETE FROM recordings WHERE id = ?", (recording,))
    settle_voices(db, voices)


def without_self_overlap(turns: list[Turn]) -> list[Turn]:
    """In order of time. Two speakers who became one voice may have talked at once."""
    turns = sorted(turns, key=lambda turn: (turn.start, turn.end))
    ends: dict[tuple[str, float], float] = {}
    for speaker, own in groupby(sorted(turns, key=lambda turn: turn.speaker), lambda turn: turn.speaker):
        ends |= {(speaker, start): end for start, end in bridged(((turn.start, turn.end) for turn in own), 0)}
    firsts = (turn for turn in turns if (turn.speaker, turn.start) in ends)
    return [replace(turn, end=ends.pop((turn.speaker, turn.start))) for turn in firsts]


def entry_result(db: Database, entry: Entry) -> Result:
    """The recording with one speaker for each voice, under the voice's id."""
    ids = {label: voice_id(speaker.voice) for label, speaker in entry.speakers.items()}
    speakers = []
    for voice in dict.fromkeys(speaker.voice for speaker in entry.speakers.values()):
        parts, name = [entry.speakers[label] for label in entry.labels_of(voice)], name_of(db, voice)
        confidences = [part.confidence for part in parts if name and part.confidence is not None]
        gender = next((part.gender for part in parts if part.gender), None)
        speakers.append(Speaker(voice_id(voice), name, min(confidences, default=None), gender))
    return Result(
        entry.recording,
        ModelNames(entry.models),
        tuple(speakers),
        tuple(without_self_overlap([replace(turn, speaker=ids[turn.speaker]) for turn in entry.turns])),
        tuple(entry.events),
        tuple(Word(w.start, w.end, w.text, ids[w.speaker], w.confidence) for w in entry.words),
    )
