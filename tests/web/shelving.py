"""What the page's tests and benchmark share: a library of known content, and a quiet browser."""

import json
import os

from quiparle.library.entries import Appearance, Entry, save_entry
from quiparle.library.recordings import put_recording
from quiparle.library.store import Store
from quiparle.library.voices import new_voice, person_called

_OFF = "gpu", "quic", "background-networking", "component-update", "sync"
CHROMIUM_FLAGS = ["--no-first-run", *(f"--disable-{feature}" for feature in _OFF)]


def shelve(path, result, stream=None, library=None):
    """Gives the recording's id. Speakers of one name share a voice."""
    settings = json.dumps({"turns": {"stream": stream}, "words": {} if result.words else None})
    with Store(library).writing(create=True) as db:
        file = {"path": os.fsencode(path), "name": path.stem, "settings": settings}
        unread = dict.fromkeys(("size", "modified", "sketch", "sound", "outdated"), 0)
        number = put_recording(db, None, file | unread)
        speakers = {
            one.id: Appearance(person_called(db, one.name) if one.name else new_voice(db), gender=one.gender)
            for one in result.speakers
        }
        parts = map(list, (result.turns, result.events, result.words))
        save_entry(db, number, Entry(result.recording, {}, speakers, *parts, b""))
    return number
