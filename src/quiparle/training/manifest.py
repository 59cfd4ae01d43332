"""The table that lists training audio."""

import os
from dataclasses import dataclass
from pathlib import Path

from quiparle.errors import FormatError
from quiparle.formats.tables import read_table
from quiparle.options import StrPath
from quiparle.result import Gender

SOUNDS = ("speech", "song", "instrumental", "noise")
KINDS = (*SOUNDS, "room")
_GENDERS: dict[str, Gender | None] = {
    "": None,
    "f": "female",
    "female": "female",
    "m": "male",
    "male": "male",
}


@dataclass(frozen=True)
class Clip:
    path: Path
    kind: str
    speaker: str | None
    gender: Gender | None


def read_manifest(manifest: StrPath) -> list[Clip]:
    """The clips of a table with a `path` column, and `kind`, `speaker` and `gender` where known."""
    clips = []
    for line, row in read_table(manifest, required=["path"]):
        path = Path(manifest).parent / row["path"]
        kind, gender = (row.get("kind") or "speech").lower(), row.get("gender", "").lower()
        if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
            raise FormatError(f"{manifest}, line {line}: there is no file {path}")
        if kind not in KINDS:
            raise FormatError(f'{manifest}, line {line}: kind "{kind}" is none of {", ".join(KINDS)}')
        if gender not in _GENDERS:
            raise FormatError(f'{manifest}, line {line}: gender "{gender}" is not female, male or empty')
        clips.append(Clip(path, kind, row.get("speaker") or None, _GENDERS[gender]))
    return clips
