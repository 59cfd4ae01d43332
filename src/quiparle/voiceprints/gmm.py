"""The `gmm` voice model: i-vectors over a world mixture. It ships with the package."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from quiparle.arrays import Floats
from quiparle.result import Band
from quiparle.voiceprints.features import voice_features
from quiparle.voiceprints.model import VoiceModel
from quiparle.voiceprints.world import read_worlds


class Gmm(VoiceModel):
    name = "gmm"
    crop = 400
    batch = 32
    glance = 3
    noise = 400
    surely_same = 0.58
    same = 0.28
    doubt = 0.15
    spectral_weight = 0.07

    def __init__(self, path: Path, threads: int) -> None:
        super().__init__(threads)
        self.worlds = read_worlds(path)
        self.dimension = self.worlds["wide"].projection.shape[1]
        self.fingerprint = f"gmm-{hashlib.sha256(path.read_bytes()).hexdigest()[:12]}"

    def encode(self, crops: Sequence[Floats], band: Band) -> Floats:
        features = (voice_features(crop, band) for crop in crops)
        return self.worlds[band].voiceprints([frames[usable] for frames, usable in features])
