"""What has become of the files since they were indexed, as far as can be told without decoding them."""

import os
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from quiparle.core import StrPath
from quiparle.core.errors import AudioError, OnError, log
from quiparle.core.paths import is_folder, media_in
from quiparle.core.text import one_line
from quiparle.library.entries import remove_entries
from quiparle.library.recordings import File, StoredFile, canonical, name_for, stored_file_at
from quiparle.library.store import Database


def files_in(paths: Iterable[StrPath], on_error: OnError) -> Iterator[File]:
    """A file that is named is taken whatever its suffix."""
    seen, folder = set(), cache(canonical)
    for given in paths:
        root = canonical(given)
        if not (found := list(media_in(root, on_error)) if is_folder(root) else [root]):
            log.warning(f"{one_line(str(given))} holds no file with the suffix of an audio or video format")
        for path in found:
            if (text := str(folder(path.parent) / path.name)) not in seen:
                seen.add(text)
                try:
                    yield File.at(text)
                except AudioError as error:
                    on_error(error)


def moves(files: Sequence[File], recordings: Sequence[StoredFile]) -> list[StoredFile]:
    """The recordings whose file has left its path and is among these, each under its new path.

    Each keeps its old date, so that a file that was also touched is listened to.
    """
    indexed = {recording.file for recording in recordings}
    strangers = {file.path: file for file in files if file not in indexed}
    sizes, displaced = {file.size for file in strangers.values()}, []
    for recording in (recording for recording in recordings if recording.file.size in sizes):
        with suppress(AudioError):
            there = File.at(recording.file.path)
            if there == recording.file or there.sketch == recording.sketch:
                strangers.pop(there.path, None)
                continue
        displaced.append(recording)
    sizes, found = {recording.file.size for recording in displaced}, dict[int, StoredFile]()
    for by_name in True, False:  # among copies, the name decides
        waiting = defaultdict[tuple[bytes, object], deque[StoredFile]](deque)
        for recording in (recording for recording in displaced if recording.id not in found):
            waiting[recording.sketch, by_name and Path(recording.file.path).name].append(recording)
        for path, file in list(strangers.items()):
            if file.size in sizes and (twins := waiting.get((file.sketch, by_name and Path(path).name))):
                recording = twins.popleft()
                found[recording.id] = replace(recording, file=replace(recording.file, path=path))
                del strangers[path]
    return list(found.values())


def follow(db: Database, moved: Sequence[StoredFile]) -> None:
    """Files may have swapped places. A recording whose file was replaced by another's is removed."""
    db.executemany("UPDATE recordings SET path = NULL WHERE id = ?", [(recording.id,) for recording in moved])
    for recording in moved:
        path = recording.file.path
        if replaced := stored_file_at(db, path):
            remove_entries(db, [replaced.id])
        db.execute(
            "UPDATE recordings SET path = ?, name = ? WHERE id = ?",
            (os.fsencode(path), name_for(path), recording.id),
        )
