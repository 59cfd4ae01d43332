"""What a recogniser consists of, its adaptation to each speaker (CMLLR), and the folder that holds one."""

import json
import shutil
from collections.abc import Mapping
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import Literal

import msgspec

from quiparle.asr.kaldi.speech import Part
from quiparle.asr.kaldi.steps import StepCache
from quiparle.core.errors import ModelError
from quiparle.core.result import BANDS, GENDERS, Band, Gender

SILENCE = 1
"""The number of the phone that may stand between any two words."""

Adaptation = Literal["speaker", "segment"]
"""A full transform for each speaker, or a diagonal one for each segment."""


@dataclass(frozen=True)
class Transforms:
    file: str
    adaptation: Adaptation

    def lookup(self, part: Part) -> str:
        return f"--utt2spk=ark:{part.folder}/speakers" if self.adaptation == "speaker" else ""


@dataclass(frozen=True)
class AcousticModel:
    """`projection` takes seven frames of cepstra to one of features. Without one, deltas are used."""

    model: str
    band: Band
    projection: str | None = None

    def spliced(self, part: Part) -> str:
        return f"splice-feats --left-context=3 --right-context=3 ark:{part.folder}/{self.band} ark:- |"

    def features(self, part: Part, transforms: Transforms | None = None) -> str:
        """As an argument of a command."""
        if self.projection:
            pipe = f"{self.spliced(part)} transform-feats {self.projection} ark:- ark:- |"
        else:
            pipe = f"add-deltas ark:{part.folder}/{self.band} ark:- |"
        if transforms:
            pipe += f" transform-feats {transforms.lookup(part)} ark:{transforms.file} ark:- ark:- |"
        return f"'ark,s,cs:{pipe}'"

    def without_silence(self, posteriors: str) -> str:
        """A command that writes posteriors, continued so that silence has no say."""
        return f"{posteriors} | weight-silence-post 0 {SILENCE} {self.model} ark:- ark:-"


def adapt(
    steps: StepCache,
    acoustic: AcousticModel,
    part: Part,
    posteriors: str,
    adaptation: Adaptation,
    start: Transforms | None = None,
) -> Transforms:
    """The transforms under which the model best explains a part, given the command that writes its states.

    Those of `start` are improved upon. Whoever is not heard to say anything gets the identity.
    """
    if adaptation == "speaker":
        choices = [
            f"--fmllr-update-type={kind} --spk2utt=ark:{part.folder}/{kind}" for kind in part.transform_kinds
        ]
    else:
        choices = ["--fmllr-update-type=diag"]
    commands = [f"{acoustic.without_silence(posteriors)} > @/scratch/states"]
    commands += [
        f"gmm-est-fmllr --fmllr-min-count=100 {choice} {acoustic.model} {acoustic.features(part, start)} "
        "ark,s,cs:@/scratch/states ark:- >> @/scratch/new"
        for choice in choices
    ]
    if start:
        commands.append(f"compose-transforms --b-is-affine=true ark:@/scratch/new ark:{start.file} ark:@/all")
    else:
        commands.append("mv @/scratch/new @/all")
    return Transforms(steps.make("\n".join(commands)) + "/all", adaptation)


MANIFEST = "recogniser.json"
FORMAT = 1
_KEYS = [(band, gender) for band in BANDS for gender in (None, *GENDERS)]


@dataclass(frozen=True)
class AcousticModels:
    """Models by band and gender. The narrow band has one for any gender, which fits all speech."""

    models: dict[tuple[Band, Gender | None], AcousticModel]

    def of(self, part: Part) -> AcousticModel:
        band: Band = part.band if (part.band, None) in self.models else "narrow"
        return self.models.get((band, part.gender)) or self.models[band, None]


@dataclass(frozen=True)
class LanguageFiles:
    """The files that hold the words."""

    graph: str
    trigram: str
    fourgram: str
    words: str
    boundaries: str


@dataclass(frozen=True)
class KaldiModel:
    """`plain` serves the first pass, and `adapted` the second."""

    plain: AcousticModels
    adapted: AcousticModels
    adaptation: Adaptation
    language: LanguageFiles


@dataclass(frozen=True)
class _Manifest:
    adaptation: Adaptation
    language: str | None
    sizes: dict[str, int]


_LANGUAGE_FILES = LanguageFiles("graph.fst", "3-gram.fst", "4-gram.carpa", "words.txt", "phone-places.txt")


def _files(kind: str, band: Band, gender: Gender | None) -> AcousticModel:
    return AcousticModel(f"{kind}-{band}-{gender or 'any'}.mdl", band, f"{band}.mat")


def is_own_file(name: str) -> bool:
    acoustic = (_files(kind, *key) for kind in ("plain", "adapted") for key in _KEYS)
    return name in (MANIFEST, *astuple(_LANGUAGE_FILES)) or any(
        name in (a.model, a.projection) for a in acoustic
    )


def save_model(model: KaldiModel, source: Path, folder: Path, details: Mapping[str, object]) -> None:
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


def load_model(folder: Path, alias: str) -> tuple[KaldiModel, str | None]:
    """The model, with its files named as if the folder were called `alias`, and its language if known."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] != FORMAT:
            raise ModelError(
                f"{folder} is a recogniser of format {manifest['format']}, and this quiparle reads {FORMAT}; "
                "use the version that trained it, or train it again"
            )
        stated = msgspec.convert(manifest, _Manifest)
    except (OSError, ValueError, KeyError, TypeError):
        raise ModelError(f"{folder / MANIFEST} is damaged; copy the model again") from None

    def checked(name: str | None) -> str:
        file = folder / str(name)
        if not file.is_file() or file.stat().st_size != stated.sizes.get(str(name)):
            raise ModelError(f"{file} is missing or incomplete; copy the model again")
        return f"{alias}/{name}"

    def acoustics(kind: str) -> AcousticModels:
        models = {}
        for key in _KEYS:
            names = _files(kind, *key)
            if names.model in stated.sizes or key == ("narrow", None):
                models[key] = replace(names, model=checked(names.model), projection=checked(names.projection))
        return AcousticModels(models)

    files = LanguageFiles(*map(checked, astuple(_LANGUAGE_FILES)))
    return KaldiModel(acoustics("plain"), acoustics("adapted"), stated.adaptation, files), stated.language
