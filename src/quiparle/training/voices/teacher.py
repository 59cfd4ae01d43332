"""The teacher: Resemblyzer's speaker encoder, which has heard thousands of people. None of it ships."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import nn

from quiparle.audio import SAMPLE_RATE
from quiparle.audio.features import EMPHASIS, FRAME_LENGTH, MEL_CENTRES, slaney_filters
from quiparle.core import StrPath
from quiparle.core.arrays import Floats, summed, unit
from quiparle.core.errors import ModelError
from quiparle.stats.ivectors import discriminants
from quiparle.training.networks import half_precision
from quiparle.training.voices.crops import WARPS, Reading, warping

_FRAMES = 160
_CROPS_A_CLIP, _CLIPS_A_PERSON = 3, 6
_BATCH = 256
_POWER = 0.03  # the mean of its input for speech at -26 dB of full scale


class Teacher:
    def __init__(self, path: StrPath) -> None:
        self._layers = nn.ModuleDict(
            {"lstm": nn.LSTM(40, 256, 3, batch_first=True), "linear": nn.Linear(256, 256)}
        )
        try:
            state = torch.load(path, map_location="cpu", weights_only=True)["model_state"]
            self._layers.load_state_dict({name: state[name] for name in self._layers.state_dict()})
        except Exception:  # PyTorch raises many kinds for a file that it cannot take
            raise ModelError(f"{path} cannot be read as Resemblyzer's pretrained.pt") from None
        # Its 40 filters, on Slaney's scale, laid over our bins with their pre-emphasis undone.
        hertz = np.fft.rfftfreq(FRAME_LENGTH, 1 / SAMPLE_RATE)
        filters = np.stack([np.interp(MEL_CENTRES, hertz, column) for column in slaney_filters(40).T], axis=1)
        emphasis = np.abs(1 - EMPHASIS * np.exp(2j * np.pi * MEL_CENTRES / SAMPLE_RATE)) ** 2
        self._filters = (filters / emphasis[:, None]).astype(np.float32)

    @torch.no_grad()  # type: ignore[untyped-decorator]
    def embed(self, powers: Floats) -> Floats:
        """A unit vector for each crop of band powers [crop, frame, bin]."""
        mels = powers @ self._filters
        with half_precision():
            states = self._layers["lstm"](
                torch.from_numpy(mels * (_POWER / mels.mean(axis=(1, 2), keepdims=True)))
            )[1][0]
            return unit(self._layers["linear"](states[-1]).relu().float().numpy())

    def targets(
        self, people: Sequence[Sequence[Reading]], dimension: int, progress: Callable[[float], None]
    ) -> Floats:
        """[person × warps + warp, dimension]: mean embeddings of clean speech, on discriminant axes."""
        crops = [
            (person, reading.versions.original, np.resize(reading.frames[first:], _FRAMES))
            for person, readings in enumerate(people)
            for reading in readings[:: -(-len(readings) // _CLIPS_A_PERSON)]
            for count in [min(_CROPS_A_CLIP, max(1, round(len(reading.frames) / _FRAMES)))]
            for first in np.linspace(0, max(0, len(reading.frames) - _FRAMES), count, dtype=int)
        ]
        embeddings, owners = [], []
        for first in range(0, len(crops), _BATCH):
            progress(first / len(crops))
            some = crops[first : first + _BATCH]
            powers = np.exp([spectrogram[frames] for _, spectrogram, frames in some])
            for number, warp in enumerate(WARPS):
                embeddings.append(self.embed(powers @ warping(warp)))
                owners += [person * len(WARPS) + number for person, _, _ in some]
        vectors, classes = np.concatenate(embeddings), np.array(owners)
        axes, between = discriminants(vectors, classes, shrinkage=0.3)
        projection = (axes * np.sqrt(between / (1 + between)))[:, :dimension]
        return unit(summed(vectors - vectors.mean(axis=0), classes) @ projection).astype(np.float32)
