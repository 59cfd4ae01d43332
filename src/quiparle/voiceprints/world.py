"""The weights of the `gmm` voice model: for each band, a world mixture and a space of voices."""

import io
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from quiparle.arrays import Flags, Floats
from quiparle.audio.features import BANDS, band_at, cepstra, deltas
from quiparle.errors import ModelError
from quiparle.result import Band
from quiparle.stats.mixture import Mixture
from quiparle.stats.subspace import Subspace, shifts
from quiparle.stats.vectors import unit

BUNDLED = Path(__file__).parents[1] / "weights" / "world.npz"
FORMAT = 1

PASSBANDS: dict[Band, slice] = {"wide": slice(0, BANDS), "narrow": slice(band_at(280), band_at(3500))}
_CEPSTRA: dict[Band, tuple[int, int]] = {"wide": (30, 20), "narrow": (22, 16)}  # static, deltas


def voice_features(energies: Floats, band: Band) -> tuple[Floats, Flags]:
    """Cepstra and deltas of one voice's frames, and which frames are loud enough to use."""
    energies, (static, moving) = energies[:, PASSBANDS[band]], _CEPSTRA[band]
    peaks = energies.max(axis=1)
    quiet, loud = np.quantile(peaks, [0.3, 0.9]).astype(np.float32)
    usable = peaks >= min(quiet, loud - 5)
    coefficients = cepstra(np.maximum(energies, loud - 15), static + 1)
    features = np.hstack([coefficients[:, 1:], deltas(coefficients[:, :moving])])
    # The mean spectrum is part voice and part microphone. Removing half of it tells people apart best
    # both within a recording and across recordings.
    features[:, :static] -= features[usable, :static].mean(axis=0) / 2
    return features, usable


@dataclass(frozen=True)
class World:
    mixture: Mixture
    subspace: Subspace
    centre: Floats
    projection: Floats
    """From i-vectors to a space that both bands share, where sessions of one voice differ least."""

    def voiceprints(self, speech: list[Floats]) -> Floats:
        vectors = self.subspace.vectors(np.stack([shifts(self.mixture, frames) for frames in speech]))
        return unit((vectors - self.centre) @ self.projection)


def serialised(worlds: dict[Band, World]) -> bytes:
    arrays = {"format": np.array(FORMAT)}
    for band, world in worlds.items():
        parts = vars(world.mixture) | {"centre": world.centre, "projection": world.projection}
        arrays |= {f"{band}.{name}": parts[name].astype(np.float32) for name in _PARTS}
        arrays[f"{band}.directions"] = world.subspace.directions.astype(np.float16)
    np.savez(file := io.BytesIO(), allow_pickle=False, **arrays)
    return file.getvalue()


_PARTS = ("weights", "means", "covariances", "centre", "projection")


def read_worlds(path: Path) -> dict[Band, World]:
    worlds = {}
    try:
        with np.load(path) as arrays:
            if arrays["format"] > FORMAT:
                raise ModelError(f"{path} was made by a newer quiparle; upgrade to use it")
            for band in PASSBANDS:
                weights, means, covariances, centre, projection = (
                    arrays[f"{band}.{name}"] for name in _PARTS
                )
                subspace = Subspace(arrays[f"{band}.directions"].astype(np.float32))
                worlds[band] = World(Mixture(weights, means, covariances), subspace, centre, projection)
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
        raise ModelError(f"{path} is not a model from `quiparle train world`, or is damaged") from None
    return worlds
