"""The indexed recordings and their files."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from quiparle.errors import LibraryError
from quiparle.formats.labels import one_line
from quiparle.library.store import Database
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
        Path(os.path.realpath(given)) if given.is_dir() else Path(os.path.realpath(given.parent), given.name)
    )


def name_for(path: str) -> str:
    return os.fsencode(Path(path).stem).decode(errors="replace")


def _matches(db: Database, which: Which) -> list[int]:
    if isinstance(which, int):
        return [which] if db.execute("SELECT 1 FROM recordings WHERE id = ?", (which,)).fetchone() else []
    path, separator = os.fsencode(canonical(which)), os.fsencode(os.sep)
    folder = path.rstrip(separator) + separator
    for condition, values in (
        ("path = ?", [path]),
        ("name = ?", [one_line(os.fspath(which))]),
        ("path BETWEEN ? AND ?", [folder, folder + b"\xff" * 8]),
    ):
        if rows := db.execute(f"SELECT id FROM recordings WHERE {condition} ORDER BY id", values).fetchall():
            return [recording for (recording,) in rows]
    return []


def resolve_all(db: Database, chosen: Iterable[Which]) -> list[int]:
    found: dict[int, None] = {}
    for which in chosen:
        if which == "" or not (matches := _matches(db, which)):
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
