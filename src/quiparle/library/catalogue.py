"""The indexed recordings and their files."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from quiparle.errors import LibraryError
from quiparle.formats.labels import one_line
from quiparle.library.store import Database
from quiparle.library.walking import is_folder
from quiparle.options import StrPath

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


def put(db: Database, recording: int | None, columns: dict[str, object]) -> int:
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


def inside(db: Database, folder: StrPath) -> list[int]:
    prefix = os.fsencode(canonical(folder) / "_")[:-1]
    return _where(db, "path BETWEEN ? AND ?", prefix, prefix + b"\xff" * 8)


def called(db: Database, which: Which) -> list[int]:
    if isinstance(which, int):
        return _where(db, "id = ?", which if 0 < which < 2**63 else 0)
    by_path = _where(db, "path = ?", os.fsencode(canonical(which)))
    return by_path or _where(db, "name = ?", os.fsencode(which).decode(errors="replace"))


def _matching(db: Database, which: Which) -> list[int]:
    if isinstance(which, int):
        return called(db, which)
    return [] if which == "" or "\0" in str(which) else called(db, which) or inside(db, which)


def resolve_all(db: Database, chosen: Iterable[Which]) -> list[int]:
    found: dict[int, None] = {}
    for which in chosen:
        if not (matches := _matching(db, which)):
            raise LibraryError(
                f'no recording "{one_line(str(which))}" in the library; list them with `quiparle archive`'
            )
        found |= dict.fromkeys(matches)
    return list(found)


def resolve(db: Database, which: Which) -> int:
    first, *others = resolve_all(db, [which])
    if others:
        raise LibraryError(
            f'"{one_line(str(which))}" stands for {len(others) + 1} recordings; '
            f"give the path of one, such as {one_line(described(db, first).path)}"
        )
    return first


def described(db: Database, recording: int) -> Indexed:
    name, path, duration, stored, speakers = db.execute(
        """SELECT name, path, duration, settings,
                  (SELECT count(DISTINCT voice) FROM speakers WHERE recording = id)
           FROM recordings WHERE id = ?""",
        (recording,),
    ).fetchone()
    settings = json.loads(stored)
    stream, transcribed = settings["turns"].get("stream"), settings["words"] is not None
    return Indexed(recording, name, os.fsdecode(path), duration, stream, speakers, transcribed)
