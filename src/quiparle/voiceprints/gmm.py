"""The `gmm` voice model: i-vectors over a world mixture. It ships with the package."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from quiparle.arrays import Floats
from quiparle.audio.spectrogram import Spectrogram
from quiparle.result import Band
from quiparle.stats.subspace import shifts
from quiparle.voiceprints.features import voice_features
from quiparle.voiceprints.model import Linkage, Speech, VoiceModel
from quiparle.voiceprints.world import read_worlds

_CROPS_FOR_SHIFTS = 8


class Gmm(VoiceModel):
    name = "gmm"
    crop = 400
    batch = 32
    glance = 3
    reach = 1
    noise = 400
    surely_same = 0.68
    linkage = Linkage(
        bias=0.66,
        coherence=-0.4,
        duration=-0.42,
        unrelated=-2,
        linkable=0.25,
        spectrum=-0.58,
        shared_tracks=3,
        cross_ratio=0.6,
    )

    def __init__(self, path: Path, threads: int) -> None:
        super().__init__(threads)
        self.worlds = read_worlds(path)
        self.dimension = self.worlds["wide"].projection.shape[1]
        self.fingerprint = f"gmm-{hashlib.sha256(path.read_bytes()).hexdigest()[:12]}"

    def encode(self, crops: Sequence[Floats], band: Band) -> Floats:
        features = (voice_features(crop, band) for crop in crops)
        return self.worlds[band].voiceprints([frames[usable] for frames, usable in features])

    def placed(self, directions: Floats, band: Band) -> Floats:
        return self.worlds[band].metric.placed(directions)

    def shifts(self, spectrogram: Spectrogram, speech: Speech) -> Floats:
        """Each band's components in turn, of which only the speech's own band has counts."""
        worlds = {band: world.streams["adapted"].world for band, world in self.worlds.items()}
        crops = self._crops(speech.frames, _CROPS_FOR_SHIFTS)
        features = (voice_features(spectrogram[crop], speech.band) for crop in crops)
        own = shifts(worlds[speech.band], np.concatenate([frames[usable] for frames, usable in features]))
        both = np.zeros((len(worlds), len(own), 1 + worlds["wide"].family.dimension), np.float32)
        both[list(worlds).index(speech.band), :, : own.shape[1]] = own
        return both.reshape(-1, both.shape[2])
