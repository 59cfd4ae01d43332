"""The `gmm` voice model and its file: for each band, UBMs and i-vectors. It ships with the package."""

import io
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from quiparle.core.arrays import Floats, unit
from quiparle.core.errors import ModelError
from quiparle.core.result import Band
from quiparle.models import WEIGHTS
from quiparle.models.embeddings.base import VoiceModel
from quiparle.models.embeddings.ubm import PASSBANDS, STREAMS, Ubm, voice_features
from quiparle.stats.ivectors import Metric, Subspace, baum_welch
from quiparle.stats.mixture import Mixture

FORMAT = 1

_MIXTURE = [field.name for field in fields(Mixture)]


@dataclass(frozen=True)
class Extractor:
    """One band's i-vector extractor."""

    ubms: dict[str, Ubm]
    subspace: Subspace
    centre: Floats
    projection: Floats
    """From i-vectors to a space that both bands share, where sessions of one voice differ least."""

    metric: Metric

    def embeddings(self, speech: list[Floats]) -> Floats:
        statistics = np.stack([baum_welch(self.ubms["adapted"].mixture, frames) for frames in speech])
        return unit((self.subspace.vectors(statistics) - self.centre) @ self.projection)


def serialised(extractors: dict[Band, Extractor]) -> bytes:
    arrays: dict[str, Floats] = {}
    for band, extractor in extractors.items():
        parts = {"centre": extractor.centre, "projection": extractor.projection}
        parts |= {f"metric.{name}": part for name, part in vars(extractor.metric).items()}
        for name, ubm in extractor.ubms.items():
            parts |= {f"{name}.{part}": getattr(ubm.mixture, part) for part in _MIXTURE}
            if ubm.selection is not None:
                parts[f"{name}.selection"] = ubm.selection
        arrays |= {f"{band}.{name}": part.astype(np.float32) for name, part in parts.items()}
        arrays[f"{band}.directions"] = extractor.subspace.directions.astype(np.float16)
    np.savez(file := io.BytesIO(), allow_pickle=False, format=FORMAT, **arrays)
    return file.getvalue()


def _extractor(arrays: Mapping[str, Floats], band: Band) -> Extractor:
    ubms = {
        name: Ubm(
            Mixture(*(arrays[f"{band}.{name}.{part}"] for part in _MIXTURE)),
            arrays.get(f"{band}.{name}.selection"),
        )
        for names in STREAMS.values()
        for name in names
    }
    subspace = Subspace(arrays[f"{band}.directions"].astype(np.float32))
    metric = Metric(*(arrays[f"{band}.metric.{field.name}"] for field in fields(Metric)))
    return Extractor(ubms, subspace, arrays[f"{band}.centre"], arrays[f"{band}.projection"], metric)


def read_extractors(path: Path) -> dict[Band, Extractor]:
    try:
        with np.load(path) as arrays:
            if arrays["format"] > FORMAT:
                raise ModelError(f"{path} was made by a newer quiparle; upgrade to use it")
            return {band: _extractor(arrays, band) for band in PASSBANDS}
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
        raise ModelError(f"{path} is not a model from `quiparle train world`, or is damaged") from None


class Gmm(VoiceModel):
    name = "gmm"
    crop = 400
    batch = 32
    crops_per_segment = 3
    segments_per_minute = 4
    noise = 400

    def __init__(self, path: Path, threads: int) -> None:
        super().__init__(path, threads)
        self._extractors = read_extractors(path)
        self.ubms = {band: extractor.ubms for band, extractor in self._extractors.items()}
        self.dimension = self._extractors["wide"].projection.shape[1]

    @classmethod
    def standard_file(cls) -> Path:
        return WEIGHTS / "world.npz"

    @classmethod
    def reads(cls, head: bytes) -> bool:
        return head.startswith(b"PK")  # NumPy's archive is a ZIP file

    def embed(self, crops: Sequence[Floats], band: Band) -> Floats:
        features = (voice_features(crop, band) for crop in crops)
        return self._extractors[band].embeddings([frames[usable] for frames, usable in features])

    def normalised(self, directions: Floats, band: Band) -> Floats:
        return self._extractors[band].metric.normalised(directions)
