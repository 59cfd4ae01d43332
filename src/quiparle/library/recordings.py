"""The indexed recordings and their files."""

import json
import os
import stat
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from quiparle.core import StrPath
from quiparle.core.errors import AudioError, LibraryError
from quiparle.core.paths import is_folder, unreadable
from quiparle.core.text import one_line
from quiparle.library.store import Database
from quiparle.library.words import tokens

_SKETCHED_PARTS, _PART = 8, 2**14

Which = int | StrPath
"""A recording's id, its path, its file's stem, or a folder that holds several."""


@dataclass(frozen=True, slots=True)
class Indexed:
    id: int
    name: str
    path: str
    duration: float
    stream: int | None
    speakers: int
    transcribed: bool


def canonical(path: StrPath) -> Path:
    """One spelling of a path. A link to a file keeps its own name, which is the recording's."""
    given = Path(path)
    return (
        Path(os.path.realpath(given))
        if is_folder(given)
        else Path(os.path.realpath(given.parent), given.name)
    )


def name_for(path: str) -> str:
    return os.fsencode(Path(path).stem).decode(errors="replace")


def put_recording(db: Database, recording: int | None, columns: dict[str, object]) -> int:
    """Set those columns of a recording, or of a new one."""
    names, places, values = ", ".join(columns), ", ".join("?" * len(columns)), list(columns.values())
    if recording is None:
        return db.execute(f"INSERT INTO recordings ({names}) VALUES ({places})", values).lastrowid or 0
    db.execute(f"UPDATE recordings SET ({names}) = ({places}) WHERE id = ?", [*values, recording])
    return recording


def _where(db: Database, condition: str, *values: object) -> list[int]:
    return [
        number for (number,) in db.execute(f"SELECT id FROM recordings WHERE {condition} ORDER BY id", values)
    ]


def recordings_inside(db: Database, folder: StrPath) -> list[int]:
    prefix = os.fsencode(canonical(folder) / "_")[:-1]
    return _where(db, "path BETWEEN ? AND ?", prefix, prefix + b"\xff" * 8)


def recordings_called(db: Database, which: Which) -> list[int]:
    if isinstance(which, int):
        return _where(db, "id = ?", which if 0 < which < 2**63 else 0)
    by_path = _where(db, "path = ?", os.fsencode(canonical(which)))
    return by_path or _where(db, "name = ?", os.fsencode(which).decode(errors="replace"))


def _matching(db: Database, which: Which) -> list[int]:
    if isinstance(which, int):
        return recordings_called(db, which)
    return (
        []
        if which == "" or "\0" in str(which)
        else recordings_called(db, which) or recordings_inside(db, which)
    )


def resolve_recordings(db: Database, chosen: Iterable[Which]) -> list[int]:
    found: dict[int, None] = {}
    for which in chosen:
        if not (matches := _matching(db, which)):
            raise LibraryError(
                f'no recording "{one_line(str(which))}" in the library; list them with `quiparle archive`'
            )
        found |= dict.fromkeys(matches)
    return list(found)


def resolve_recording(db: Database, which: Which) -> int:
    first, *others = resolve_recordings(db, [which])
    if others:
        raise LibraryError(
            f'"{one_line(str(which))}" stands for {len(others) + 1} recordings; '
            f"give the path of one, such as {one_line(describe_recording(db, first).path)}"
        )
    return first


def matching_recordings(db: Database, within: Sequence[Which], words: str) -> list[int]:
    """In order of path: those `within`, if any are given, that have all of the words in their path."""
    chosen, wanted = set(resolve_recordings(db, within)), tokens(words)
    return [
        number
        for number, path in db.execute("SELECT id, path FROM recordings ORDER BY path")
        if (not within or number in chosen)
        and all(word in "".join(tokens(os.fsdecode(path))) for word in wanted)
    ]


def describe_recording(db: Database, recording: int) -> Indexed:
    name, path, duration, stored, speakers = db.execute(
        """SELECT name, path, duration, settings,
                  (SELECT count(DISTINCT voice) FROM speakers WHERE recording = id)
           FROM recordings WHERE id = ?""",
        (recording,),
    ).fetchone()
    settings = json.loads(stored)
    stream, transcribed = settings["turns"].get("stream"), settings["words"] is not None
    return Indexed(recording, name, os.fsdecode(path), duration, stream, speakers, transcribed)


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
        import hashlib  # it loads OpenSSL, which a search can do without

        digest = hashlib.sha256(str(self.size).encode())
        with suppress(OSError), Path(self.path).open("rb") as file:
            for part in range(_SKETCHED_PARTS):
                file.seek(max(0, self.size - _PART) * part // (_SKETCHED_PARTS - 1))
                digest.update(file.read(_PART))
        return digest.digest()[:16]


@dataclass(frozen=True)
class StoredFile:
    """A recording's file, as it was when last indexed."""

    id: int
    file: File
    sketch: bytes
    sound: bytes
    outdated: bool
    settings: dict[str, Any]


def stored_files(db: Database, condition: str = "1", *values: object, limit: int = -1) -> list[StoredFile]:
    rows = db.execute(
        f"""SELECT id, path, size, modified, sketch, sound, outdated, settings
            FROM recordings WHERE {condition} ORDER BY id LIMIT ?""",
        (*values, limit),
    )
    return [
        StoredFile(
            number, File(os.fsdecode(path), size, modified), sketch, sound, outdated, json.loads(settings)
        )
        for number, path, size, modified, sketch, sound, outdated, settings in rows
    ]


def stored_file_at(db: Database, path: str) -> StoredFile | None:
    return next(iter(stored_files(db, "path = ?", os.fsencode(path))), None)
