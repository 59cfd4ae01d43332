"""What has become of the files since they were indexed, as far as can be told without decoding them."""

import hashlib
import json
import logging
import os
import stat
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from quiparle.errors import AudioError
from quiparle.formats.labels import one_line
from quiparle.library import entries
from quiparle.library.catalogue import canonical, name_for
from quiparle.library.store import Database
from quiparle.library.walking import OnError, is_folder, media_in, unreadable
from quiparle.options import StrPath

log = logging.getLogger("quiparle")
_SKETCHED_PARTS, _PART = 8, 2**14


@dataclass(frozen=True)
class File:
    path: str
    size: int
    modified: str

    @classmethod
    def at(cls, path: str) -> "File":
        try:
            status = os.stat(path)  # noqa: PTH116 (twice as fast, for thousands of files)
        except OSError as error:
            raise unreadable(path, error) from None
        if not stat.S_ISREG(status.st_mode):
            raise AudioError(f"{one_line(path)} is not a plain file; save the recording as one to index it")
        return cls(path, status.st_size, str(status.st_mtime_ns))

    @cached_property
    def sketch(self) -> bytes:
        """A digest of parts of the file, to look for it under another path."""
        digest = hashlib.sha256(str(self.size).encode())
        with suppress(OSError), Path(self.path).open("rb") as file:
            for part in range(_SKETCHED_PARTS):
                file.seek(max(0, self.size - _PART) * part // (_SKETCHED_PARTS - 1))
                digest.update(file.read(_PART))
        return digest.digest()[:16]


@dataclass(frozen=True)
class Known:
    """A recording's file, as it was when last indexed."""

    id: int
    file: File
    sketch: bytes
    sound: bytes
    outdated: bool
    settings: dict[str, Any]


def known(db: Database, condition: str = "1", *values: object, limit: int = -1) -> list[Known]:
    rows = db.execute(
        f"""SELECT id, path, size, modified, sketch, sound, outdated, settings
            FROM recordings WHERE {condition} ORDER BY id LIMIT ?""",
        (*values, limit),
    )
    return [
        Known(number, File(os.fsdecode(path), size, modified), sketch, sound, outdated, json.loads(settings))
        for number, path, size, modified, sketch, sound, outdated, settings in rows
    ]


def known_at(db: Database, path: str) -> Known | None:
    return next(iter(known(db, "path = ?", os.fsencode(path))), None)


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


def moves(files: Sequence[File], recordings: Sequence[Known]) -> list[Known]:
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
    sizes, found = {recording.file.size for recording in displaced}, dict[int, Known]()
    for by_name in True, False:  # among copies, the name decides
        waiting = defaultdict[tuple[bytes, object], deque[Known]](deque)
        for recording in (recording for recording in displaced if recording.id not in found):
            waiting[recording.sketch, by_name and Path(recording.file.path).name].append(recording)
        for path, file in list(strangers.items()):
            if file.size in sizes and (twins := waiting.get((file.sketch, by_name and Path(path).name))):
                recording = twins.popleft()
                found[recording.id] = replace(recording, file=replace(recording.file, path=path))
                del strangers[path]
    return list(found.values())


def follow(db: Database, moved: Sequence[Known]) -> None:
    """Files may have swapped places. A recording whose file was replaced by another's is removed."""
    db.executemany("UPDATE recordings SET path = NULL WHERE id = ?", [(recording.id,) for recording in moved])
    for recording in moved:
        path = recording.file.path
        if replaced := known_at(db, path):
            entries.remove(db, [replaced.id])
        db.execute(
            "UPDATE recordings SET path = ?, name = ? WHERE id = ?",
            (os.fsencode(path), name_for(path), recording.id),
        )
