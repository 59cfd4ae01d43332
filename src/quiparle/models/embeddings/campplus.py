"""The `campplus` voice model: 3D-Speaker's CAM++ network."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from quiparle.audio.features import MEL_BINS
from quiparle.core.arrays import Floats, unit
from quiparle.core.errors import ModelError
from quiparle.core.result import Band
from quiparle.models import WEIGHTS
from quiparle.models.embeddings.base import VoiceModel
from quiparle.models.hub import ModelFile
from quiparle.models.runtime import Network, onnx_network, read_graph

CHECKPOINT = "speech_campplus_sv_zh_en_16k-common_advanced"
MEASUREMENTS = WEIGHTS / "campplus-measurements.npz"
"""The embedding of `probe()`, and for each band the mean embedding of a few hundred people."""


def probe() -> Floats:
    """A made-up crop: drifting ripples across the bands."""
    time, band = np.ogrid[: CamPlusPlus.crop, :MEL_BINS]
    return (2 * np.sin(band / 3 + np.sin(time / 9)) * np.cos(time / 13) + np.sin(band * time / 97)).astype(
        np.float32
    )


class CamPlusPlus(VoiceModel):
    name = fingerprint = "campplus"
    dimension = 192
    crop = 200  # runtimes disagree on the network's pooling at any length that is no multiple of this
    batch = 2
    crops_per_segment = 1
    segments_per_minute = 8
    noise = 150

    def __init__(self, path: Path, threads: int) -> None:
        super().__init__(path, threads)
        with np.load(MEASUREMENTS) as arrays:
            self._measurements = dict(arrays)
        self._network = onnx_network(path, (self.batch, self.crop, MEL_BINS), threads, self._check)

    @classmethod
    def standard_file(cls) -> ModelFile:
        return ModelFile(
            "csukuangfj/speaker-embedding-models",
            "0743f301363dec56491a490f6d6cbc9d67f9a3bf",
            "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
            "aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2",
        )

    @classmethod
    def reads(cls, head: bytes) -> bool:
        return head.startswith(b"\x08")  # an ONNX file opens with its version

    def _check(self, network: Network) -> None:
        """Exports of the checkpoint differ in bytes, so a file is known by its metadata and its output."""
        notes = dict(read_graph(self.path).get_rt_info().items())
        metadata = {key: str(value.value) for key, value in notes.get("framework", {}).items()}
        if metadata.get("framework") != "3d-speaker" or CHECKPOINT not in metadata.get("url", ""):
            raise ModelError(f"{self.path} is not 3D-Speaker's {CHECKPOINT}, the CAM++ that quiparle knows")
        embedding, expected = (
            network.in_batches([self.batch], probe()[None])[0][0],
            self._measurements["probe"],
        )
        if embedding.shape != expected.shape or not unit(embedding) @ expected > 0.98:
            raise ModelError(f"{self.path} does not compute what CAM++ should; it may be damaged")

    def outputs(self, crops: Sequence[Floats]) -> Floats:
        """The network's own output."""
        filled = self.filled(crops)
        return self._network.in_batches([self.batch], filled - filled.mean(axis=1, keepdims=True))[0]

    def embed(self, crops: Sequence[Floats], band: Band) -> Floats:
        # All telephone voices lean the same way; what is left without that tells them apart.
        return unit(unit(self.outputs(crops)) - self._measurements[band])
