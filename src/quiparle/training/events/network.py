"""The events network, and its training on random scenes."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from quiparle.audio.features import MEL_BINS
from quiparle.models.segmentation.events import CLASSES
from quiparle.training.corpus import Versions
from quiparle.training.events.scenes import FRAMES, UNKNOWN, Scenes
from quiparle.training.networks import exported, fit, half_precision, start

_BATCH = 16
_WIDTH = 96
_IMPORTANCE = {"speech": 2.0, "music": 1.0, "female": 0.5, "narrow": 0.3}


def _planar(inputs: int, outputs: int) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, 3, stride=(1, 2), padding=1, bias=False)
    return [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]


def _temporal(inputs: int, kernel: int, dilation: int) -> nn.Module:
    convolution = nn.Conv1d(inputs, _WIDTH, kernel, 1, dilation * (kernel // 2), dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm1d(_WIDTH), nn.ReLU(inplace=True))


class _EventsNetwork(nn.Module):  # type: ignore[misc]
    """Convolutions over time and frequency find local patterns; dilated ones then look 3 s each way."""

    def __init__(self) -> None:
        super().__init__()
        self.patterns = nn.Sequential(
            nn.Conv2d(1, 24, (9, 5), stride=(5, 2), padding=2),
            nn.ReLU(inplace=True),
            *_planar(24, 32),
            nn.AvgPool2d((2, 1)),
            *_planar(32, 32),
        )
        self.gather = _temporal(32 * MEL_BINS // 8, 1, 1)
        self.context = nn.ModuleList(_temporal(_WIDTH, 3, dilation) for dilation in (1, 2, 4, 8, 14))
        self.decide = nn.Conv1d(_WIDTH, len(CLASSES), 1)

    def forward(self, energies: Tensor) -> Tensor:
        patterns = self.patterns((energies[:, None] + 6) / 4)
        steps = self.gather(patterns.transpose(2, 3).flatten(1, 2))
        for layer in self.context:
            steps = steps + layer(steps)
        return self.decide(steps).transpose(1, 2)


def train(corpus: Sequence[Versions], steps: int, threads: int, progress: Callable[[float], None]) -> bytes:
    """An ONNX file of the network after that many batches of random scenes."""
    start(threads)
    scenes, network = Scenes(corpus, np.random.default_rng(0)), _EventsNetwork()
    network.patterns.to(memory_format=torch.channels_last)
    importance = torch.tensor([_IMPORTANCE[name] for name in CLASSES])

    def loss() -> Tensor:
        batch = zip(*(scenes.scene() for _ in range(_BATCH)), strict=True)
        energies, truth = (torch.from_numpy(np.stack(part)) for part in batch)
        with half_precision():
            logits = network(energies)
        weights = importance * (truth != UNKNOWN)
        return nn.functional.binary_cross_entropy_with_logits(logits.float(), truth.clamp(min=0), weights)

    fit(network, loss, steps, 4e-3, progress)
    return exported(network, FRAMES, ["logits"], "quiparle events")
