"""What a recogniser consists of, and the folder that holds one."""

import json
import shutil
from collections.abc import Mapping
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import get_args

from quiparle.errors import ModelError
from quiparle.result import Band, Gender
from quiparle.transcription.kaldi.acoustic import Acoustic, Adaptation
from quiparle.transcription.kaldi.speech import Part

MANIFEST = "recogniser.json"
FORMAT = 1
_KEYS = [(band, gender) for band in get_args(Band) for gender in (None, *get_args(Gender))]


@dataclass(frozen=True)
class Acoustics:
    """Models by band and gender. The narrow band has one for any gender, which fits all speech."""

    models: dict[tuple[Band, Gender | None], Acoustic]

    def of(self, part: Part) -> Acoustic:
        band: Band = part.band if (part.band, None) in self.models else "narrow"
        return self.models.get((band, part.gender)) or self.models[band, None]


@dataclass(frozen=True)
class Language:
    """The files that hold the words."""

    graph: str
    trigram: str
    fourgram: str
    words: str
    boundaries: str


@dataclass(frozen=True)
class Model:
    """`plain` serves the first pass, and `adapted` the second."""

    plain: Acoustics
    adapted: Acoustics
    adaptation: Adaptation
    language: Language


_LANGUAGE_FILES = Language("graph.fst", "3-gram.fst", "4-gram.carpa", "words.txt", "phone-places.txt")


def _files(kind: str, band: Band, gender: Gender | None) -> Acoustic:
    return Acoustic(f"{kind}-{band}-{gender or 'any'}.mdl", band, f"{band}.mat")


def is_own_file(name: str) -> bool:
    acoustic = (_files(kind, *key) for kind in ("plain", "adapted") for key in _KEYS)
    return name in (MANIFEST, *astuple(_LANGUAGE_FILES)) or any(
        name in (a.model, a.projection) for a in acoustic
    )


def save(model: Model, source: Path, folder: Path, details: Mapping[str, object]) -> None:
    """Copy the model's files, whose names are relative to `source`, into an empty folder."""
    copies = dict(zip(astuple(_LANGUAGE_FILES), astuple(model.language), strict=True))
    kinds = {"plain": model.plain, "adapted": model.adapted}
    for kind, acoustics in kinds.items():
        for key, acoustic in acoustics.models.items():
            names = _files(kind, *key)
            copies |= {names.model: acoustic.model, names.projection: acoustic.projection}
    for name, original in copies.items():
        shutil.copyfile(source / original, folder / name)
    manifest = {
        "format": FORMAT,
        "adaptation": model.adaptation,
        **details,
        "sizes": {name: (folder / name).stat().st_size for name in copies},
    }
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n")


def load(folder: Path, alias: str) -> tuple[Model, str | None]:
    """The model, with its files named as if the folder were called `alias`, and its language if known."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] != FORMAT:
            raise ModelError(
                f"{folder} is a recogniser of format {manifest['format']}, and this quiparle reads {FORMAT}; "
                "use the version that trained it, or train it again"
            )
        sizes, language = dict(manifest["sizes"]), manifest["language"]
        adaptation: Adaptation = {name: name for name in get_args(Adaptation)}[manifest["adaptation"]]
    except (OSError, ValueError, KeyError, TypeError):
        raise ModelError(f"{folder / MANIFEST} is damaged; copy the model again") from None

    def checked(name: str | None) -> str:
        file = folder / str(name)
        if not file.is_file() or file.stat().st_size != sizes.get(name):
            raise ModelError(f"{file} is missing or incomplete; copy the model again")
        return f"{alias}/{name}"

    def acoustics(kind: str) -> Acoustics:
        models = {}
        for key in _KEYS:
            names = _files(kind, *key)
            if names.model in sizes or key == ("narrow", None):
                models[key] = replace(names, model=checked(names.model), projection=checked(names.projection))
        return Acoustics(models)

    files = Language(*map(checked, astuple(_LANGUAGE_FILES)))
    return Model(acoustics("plain"), acoustics("adapted"), adaptation, files), language and str(language)
