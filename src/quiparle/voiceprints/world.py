"""The weights of the `gmm` voice model: for each band, world mixtures and a space of voices."""

import io
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from quiparle.arrays import Floats
from quiparle.errors import ModelError
from quiparle.result import Band
from quiparle.stats.mixture import Mixture
from quiparle.stats.subspace import Subspace, shifts
from quiparle.stats.vectors import unit
from quiparle.voiceprints.features import PASSBANDS
from quiparle.voiceprints.metric import Metric
from quiparle.voiceprints.recognisers import STREAMS, Stream

BUNDLED = Path(__file__).parents[1] / "weights" / "world.npz"
FORMAT = 1

_MIXTURE = [field.name for field in fields(Mixture)]


@dataclass(frozen=True)
class World:
    streams: dict[str, Stream]
    subspace: Subspace
    centre: Floats
    projection: Floats
    """From i-vectors to a space that both bands share, where sessions of one voice differ least."""

    metric: Metric

    def voiceprints(self, speech: list[Floats]) -> Floats:
        statistics = np.stack([shifts(self.streams["adapted"].world, frames) for frames in speech])
        return unit((self.subspace.vectors(statistics) - self.centre) @ self.projection)


def serialised(worlds: dict[Band, World]) -> bytes:
    arrays: dict[str, Floats] = {}
    for band, world in worlds.items():
        parts = {"centre": world.centre, "projection": world.projection}
        parts |= {f"metric.{name}": part for name, part in vars(world.metric).items()}
        for name, stream in world.streams.items():
            parts |= {f"{name}.{part}": getattr(stream.world, part) for part in _MIXTURE}
            if stream.selection is not None:
                parts[f"{name}.selection"] = stream.selection
        arrays |= {f"{band}.{name}": part.astype(np.float32) for name, part in parts.items()}
        arrays[f"{band}.directions"] = world.subspace.directions.astype(np.float16)
    np.savez(file := io.BytesIO(), allow_pickle=False, format=FORMAT, **arrays)
    return file.getvalue()


def _world(arrays: Mapping[str, Floats], band: Band) -> World:
    streams = {
        name: Stream(
            Mixture(*(arrays[f"{band}.{name}.{part}"] for part in _MIXTURE)),
            arrays.get(f"{band}.{name}.selection"),
        )
        for names in STREAMS.values()
        for name in names
    }
    subspace = Subspace(arrays[f"{band}.directions"].astype(np.float32))
    metric = Metric(*(arrays[f"{band}.metric.{field.name}"] for field in fields(Metric)))
    return World(streams, subspace, arrays[f"{band}.centre"], arrays[f"{band}.projection"], metric)


def read_worlds(path: Path) -> dict[Band, World]:
    try:
        with np.load(path) as arrays:
            if arrays["format"] > FORMAT:
                raise ModelError(f"{path} was made by a newer quiparle; upgrade to use it")
            return {band: _world(arrays, band) for band in PASSBANDS}
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
        raise ModelError(f"{path} is not a model from `quiparle train world`, or is damaged") from None
