"""Searching, reading and correcting the indexed recordings.

A recording is given by its id, its path or its file's stem; a voice by its name or its id.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from quiparle.core import StrPath
from quiparle.core.errors import AudioError, LibraryError, OnError, OutputError, UsageError, log, stop
from quiparle.core.files import check_writable, write_file
from quiparle.core.paths import distinct_stems
from quiparle.core.result import Result
from quiparle.core.text import one_line
from quiparle.library import corrections, search
from quiparle.library.entries import Entry, entry_result, load_entry, remove_entries, save_entry
from quiparle.library.recordings import (
    File,
    Indexed,
    Which,
    describe_recording,
    matching_recordings,
    recordings_called,
    resolve_recording,
    resolve_recordings,
    stored_files,
)
from quiparle.library.search import Hit, Scope, TalkTime
from quiparle.library.store import Database, Store, page
from quiparle.library.voices import Voice, describe_voice, keep_apart, receiver, resolve_voice, seek_again
from quiparle.library.words import any_words, phrases, purge_index

LONGEST_QUERY = 1000
_MARGIN = 0.1  # a word's times often clip its first and last sounds


def _scope(db: Database, who: str | None, within: Which | Sequence[Which] = ()) -> Scope:
    chosen = [within] if isinstance(within, int | str | os.PathLike) else within
    return Scope(_voice(db, who), resolve_recordings(db, chosen) or None)


def _voice(db: Database, who: str | None) -> int | None:
    return None if who is None else resolve_voice(db, who)


def find(
    text: str | None = None,
    *,
    who: str | None = None,
    within: Which | Sequence[Which] = (),
    limit: int | None = None,
    offset: int = 0,
    library: StrPath | None = None,
) -> list[Hit]:
    """The sentences that hold every word and every "quoted phrase" of the text, whatever case and accents.

    Without a text, all the turns of `who`. Hits come by recording, oldest in the library first, then by time.
    """
    if not text and who is None:
        raise UsageError("give a text to find, a person with --who, or both")
    if text and len(text) > LONGEST_QUERY:
        raise UsageError(f"a query has at most {LONGEST_QUERY} characters, not {len(text)}")
    with Store(library).reading() as db:
        scope, wanted = _scope(db, who, within), page(limit, offset)
        return list(
            search.said(db, phrases(text), scope, wanted) if text else search.turns(db, scope, wanted)
        )


def samples(who: str, *, limit: int | None = 3, offset: int = 0, library: StrPath | None = None) -> list[Hit]:
    """A voice's longest turn in each of its recordings."""
    with Store(library).reading() as db:
        return list(search.turns(db, _scope(db, who), page(limit, offset), longest=True))


def talk_time(
    by: Literal["person", "gender"] = "person",
    *,
    who: str | None = None,
    within: Which | Sequence[Which] = (),
    library: StrPath | None = None,
) -> list[TalkTime]:
    """Seconds of speech, from the largest, each with its share of all the speech `within` the recordings."""
    if by not in ("person", "gender"):
        raise UsageError(f'talk time is by "person" or by "gender", not by "{by}"')
    with Store(library).reading() as db:
        return search.talk_time(db, by, _scope(db, who, within))


def cut_clips(
    hits: Sequence[Hit],
    folder: StrPath,
    *,
    overwrite: bool = False,
    library: StrPath | None = None,
    on_error: OnError = stop,
) -> list[Path]:
    """Write the sound of each hit as a FLAC file in the folder. Returns the files."""

    from quiparle.audio.playback import Playback

    stems, wanted = distinct_stems(hit.path for hit in hits), dict[int, dict[Path, Hit]]()
    for hit in hits:
        file = Path(folder, f"{stems[hit.path]}_{hit.start:08.2f}-{hit.end:08.2f}.flac")
        check_writable(file, overwrite, [hit.path], parents=True)
        wanted.setdefault(hit.recording_id, {})[file] = hit
    written = []
    for number, files in wanted.items():
        try:
            with Store(library).reading() as db:
                source, [stored] = (
                    describe_recording(db, resolve_recording(db, number)),
                    stored_files(db, "id = ?", number),
                )
            if File.at(source.path) != stored.file:
                log.warning(f"{one_line(source.path)} has changed, so its clips may be off; index it again")
            playback = Playback(Path(source.path), source.stream, source.duration)
            for file, hit in files.items():
                sound = playback.flac(hit.start - _MARGIN, hit.end + _MARGIN)
                Path(folder).mkdir(parents=True, exist_ok=True)
                write_file(file, sound, overwrite=overwrite)
                written.append(file)
        except (AudioError, OutputError) as error:
            on_error(error)
    return written


def has_words(*, library: StrPath | None = None) -> bool:
    with Store(library).reading() as db:
        return any_words(db)


def recordings(
    *within: Which,
    matching: str = "",
    limit: int | None = None,
    offset: int = 0,
    library: StrPath | None = None,
) -> list[Indexed]:
    """The indexed recordings, in order of path. `matching` keeps those with all of its words in the path."""
    with Store(library).reading() as db:
        found = matching_recordings(db, within, matching)
        return [describe_recording(db, number) for number in found[page(limit, offset)]]


def recording(which: Which, *, library: StrPath | None = None) -> Indexed:
    with Store(library).reading() as db:
        return describe_recording(db, resolve_recording(db, which))


def export(which: Which, *, library: StrPath | None = None) -> Result:
    """A recording with its names and corrections. Each speaker's id is that of their voice."""
    with Store(library).reading() as db:
        return entry_result(db, load_entry(db, resolve_recording(db, which)))


def remove(*which: Which, library: StrPath | None = None) -> int:
    """Erase recordings, or folders of them, from the library, and say how many. Their files stay."""
    store = Store(library)
    with store.writing() as db:
        for one in which:  # a name that several recordings share must not take them all
            if recordings_called(db, one):
                resolve_recording(db, one)
        remove_entries(db, found := resolve_recordings(db, which))
        purge_index(db)
    if found:
        store.scrub()
    return len(found)


@contextmanager
def _editing(db: Database, which: Which) -> Iterator[Entry]:
    entry = load_entry(db, number := resolve_recording(db, which))
    yield entry
    save_entry(db, number, entry)


def _check_times(start: float, end: float | None) -> None:
    if not 0 <= start < (float("inf") if end is None else end) or end == float("inf"):
        raise UsageError(f"the start ({start:g} s) must be at least 0 and before the end")


def detach(
    which: Which, who: str, *, to: str | None = None, at: float | None = None, library: StrPath | None = None
) -> Voice:
    """Say that `who` in this recording is someone else: the voice or new name `to`, or a new unknown voice.

    If several of the recording's speakers were taken for `who`, `at` picks the one who speaks at that time.
    """
    from quiparle.indexing.seeking import name_throughout

    with (store := Store(library)).writing() as db:
        with _editing(db, which) as entry:
            wrong, right = resolve_voice(db, who), receiver(db, to)
            labels = entry.labels_of(wrong)
            if not labels:
                raise LibraryError(f'"{one_line(who)}" is not heard in {one_line(entry.recording.name)}')
            for label in labels if at is None else [corrections.speech_at(entry, at, None, wrong)[0].speaker]:
                speaker = entry.speakers[label]
                speaker.voice, speaker.confidence = right, None
                speaker.link = "confirmed" if speaker.link == "automatic" else speaker.link
            keep_apart(db, wrong, right)
        seek_again(db, right)
    name_throughout(library)
    with store.reading() as db:
        return describe_voice(db, right)


def reassign(
    which: Which,
    start: float,
    end: float | None = None,
    *,
    who: str | None = None,
    to: str | None = None,
    library: StrPath | None = None,
) -> Voice:
    """Give speech, with its words, to the voice or new name `to`, or to a new unknown voice.

    It is the speech of `who`, by default the main speaker, between two times; or the whole turn at `start`.
    """
    _check_times(start, end)
    with Store(library).writing() as db:
        with _editing(db, which) as entry:
            turns, right = corrections.speech_at(entry, start, end, _voice(db, who)), receiver(db, to)
            for turn in turns:
                corrections.give(entry, turn, right)
        return describe_voice(db, right)


def correct_words(
    which: Which,
    start: float,
    end: float,
    text: str,
    *,
    who: str | None = None,
    library: StrPath | None = None,
) -> None:
    """Put `text` in place of the words between two times: only of those of `who`, if that is given."""
    _check_times(start, end)
    with Store(library).writing() as db, _editing(db, which) as entry:
        corrections.rewrite(entry, start, end, one_line(text), _voice(db, who))
