"""The `campplus` voice model: 3D-Speaker's CAM++ network."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from quiparle.arrays import Floats
from quiparle.audio.features import BANDS
from quiparle.errors import ModelError
from quiparle.networks.network import Network, read_graph
from quiparle.result import Band
from quiparle.stats.vectors import unit
from quiparle.voiceprints.model import Linkage, VoiceModel

CHECKPOINT = "speech_campplus_sv_zh_en_16k-common_advanced"
MEASUREMENTS = Path(__file__).parents[1] / "weights" / "campplus-measurements.npz"
"""The embedding of `probe()`, and for each band the mean embedding of a few hundred people."""


def probe() -> Floats:
    """A made-up crop: drifting ripples across the bands."""
    time, band = np.ogrid[: CamPlusPlus.crop, :BANDS]
    return (2 * np.sin(band / 3 + np.sin(time / 9)) * np.cos(time / 13) + np.sin(band * time / 97)).astype(
        np.float32
    )


class CamPlusPlus(VoiceModel):
    name = fingerprint = "campplus"
    dimension = 192
    crop = 200  # runtimes disagree on the network's pooling at any length that is no multiple of this
    batch = 2
    glance = 1
    reach = 4
    noise = 150
    surely_same = 0.4
    linkage = Linkage(bias=0.08, coherence=-0.35, duration=-0.05, unrelated=-0.4, linkable=0.1)

    def __init__(self, path: Path, threads: int) -> None:
        super().__init__(threads)
        self._path = path
        with np.load(MEASUREMENTS) as arrays:
            self._measurements = dict(arrays)
        self._network = Network(path, (self.batch, self.crop, BANDS), threads, check=self._check)

    def _check(self, network: Network) -> None:
        """Exports of the checkpoint differ in bytes, so a file is known by its metadata and its output."""
        notes = dict(read_graph(self._path).get_rt_info().items())
        metadata = {key: str(value.value) for key, value in notes.get("framework", {}).items()}
        if metadata.get("framework") != "3d-speaker" or CHECKPOINT not in metadata.get("url", ""):
            raise ModelError(f"{self._path} is not 3D-Speaker's {CHECKPOINT}, the CAM++ that quiparle knows")
        embedding, expected = network(probe()[None])[0], self._measurements["probe"]
        if embedding.shape != expected.shape or not unit(embedding) @ expected > 0.98:
            raise ModelError(f"{self._path} does not compute what CAM++ should; it may be damaged")

    def embeddings(self, crops: Sequence[Floats]) -> Floats:
        """The network's own output. Shorter speech is repeated to fill a crop."""
        filled = np.stack([np.resize(crop, (self.crop, BANDS)) for crop in crops])
        return self._network(filled - filled.mean(axis=1, keepdims=True))

    def encode(self, crops: Sequence[Floats], band: Band) -> Floats:
        # All telephone voices lean the same way; what is left without that tells them apart.
        return unit(unit(self.embeddings(crops)) - self._measurements[band])
