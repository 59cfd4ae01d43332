"""The `compact` network, and its training."""

from collections.abc import Callable, Iterable
from itertools import cycle

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from quiparle.audio.features import MEL_BINS
from quiparle.core.arrays import Floats, unit
from quiparle.models.embeddings.compact import PRODUCER, Compact
from quiparle.stats.logistic import fit_log_ratios
from quiparle.training.networks import exported, fit, half_precision
from quiparle.training.voices.crops import Crops

_PAIRS = 40
_LENGTHS = (100, 160, 200, 200)
_WIDTH = 256
_RANGE = 14.0  # of the log energies that count: 60 dB
_RIVALS = 4096
_SHARPNESS = 12.0


def _layer(
    inputs: int, outputs: int, kernel: tuple[int, int], stride: tuple[int, int] = (1, 1), dilation: int = 1
) -> nn.Module:
    padding = dilation * (kernel[0] // 2), kernel[1] // 2
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, (dilation, 1), bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _CompactNetwork(nn.Module):  # type: ignore[misc]
    """Convolutions over time and frequency, then over time alone, pooled by their mean and spread."""

    def __init__(self) -> None:
        super().__init__()
        self.patterns = nn.Sequential(
            _layer(1, 32, (5, 5), (2, 2)), _layer(32, 32, (3, 3), (2, 1)), _layer(32, 32, (3, 3), (1, 2))
        )
        self.gather = _layer(32 * MEL_BINS // 4, _WIDTH, (1, 1))
        self.context = nn.ModuleList(
            _layer(_WIDTH, _WIDTH, (3, 1), dilation=dilation) for dilation in (1, 2, 3)
        )
        self.colour = nn.Linear(MEL_BINS, _WIDTH)
        self.widen = _layer(_WIDTH, 2 * _WIDTH, (1, 1))
        self.embed = nn.Sequential(
            nn.BatchNorm1d(4 * _WIDTH), nn.Dropout(0.1), nn.Linear(4 * _WIDTH, Compact.dimension)
        )

    def forward(self, energies: Tensor) -> Tensor:
        energies = (energies - energies.amax(dim=(1, 2), keepdim=True)).clamp(min=-_RANGE) / 3
        # The mean spectrum is part voice and part microphone, so it enters apart from what moves.
        mean = energies.mean(dim=1, keepdim=True)
        patterns = self.patterns((energies - mean)[:, None]).permute(0, 2, 3, 1).flatten(2)
        steps = self.gather(patterns[:, :, None].permute(0, 3, 1, 2))
        steps = steps + self.colour(mean[:, 0] - mean.mean(dim=2))[:, :, None, None]
        for layer in self.context:
            steps = steps + layer(steps)
        steps = self.widen(steps)[..., 0].float()
        centre = steps.mean(dim=2)
        spread = ((steps * steps).mean(dim=2) - centre * centre).clamp(min=1e-4).sqrt()
        return self.embed(torch.cat([centre, spread], dim=1))


class _Finished(nn.Module):  # type: ignore[misc]
    """The trained network, with two linear maps of its embedding that are fitted on some crops.

    One half whitens it: a few axes, such as pitch, would otherwise make all men or all women alike.
    The other gives the log odds of a woman's voice.
    """

    def __init__(self, network: nn.Module, crops: Iterable[tuple[Floats, bool]]) -> None:
        super().__init__()
        self.network = network.eval()
        gender: Floats = np.zeros(Compact.dimension + 1)
        with torch.no_grad():
            heard = [
                (unit(network(torch.from_numpy(crop)[None])[0].numpy()), female) for crop, female in crops
            ]
        embeddings, women = map(np.array, zip(*heard, strict=True))
        if 0 < women.mean() < 1:
            gender = fit_log_ratios(np.c_[embeddings, np.ones(len(women))], women, 0.5, gender)
        spreads, axes = np.linalg.eigh(np.cov(embeddings.T))
        self.gender, self.mean, self.whitening = (
            torch.from_numpy(values).float()
            for values in (gender, embeddings.mean(axis=0), axes / np.sqrt(spreads / spreads.mean() + 2))
        )

    def forward(self, energies: Tensor) -> tuple[Tensor, Tensor]:
        embeddings = functional.normalize(self.network(energies))
        return (embeddings - self.mean) @ self.whitening, (embeddings * self.gender[:-1]).sum(
            dim=1
        ) + self.gender[-1]


def _contrast(embeddings: Tensor) -> Tensor:
    """Each crop of [2, pair, dimension] must pick out its own pair among all the others."""
    flat, count = embeddings.flatten(0, 1), embeddings.shape[1]
    logits = _SHARPNESS * (flat @ flat.T - 100 * torch.eye(2 * count))
    return functional.cross_entropy(logits, torch.arange(2 * count).roll(count))


def _imitation(embeddings: Tensor, targets: Tensor, everyone: Tensor) -> Tensor:
    """Each crop must lie where the teacher puts its speaker, and resemble other people as much as that."""
    rivals = torch.cat([targets, everyone[torch.randint(len(everyone), (_RIVALS,))]])
    wanted = (_SHARPNESS * targets @ rivals.T).softmax(dim=1)
    likeness = -(wanted * (_SHARPNESS * embeddings @ rivals.T).log_softmax(dim=2)).sum(dim=2).mean()
    return 4 * (1 - (embeddings * targets).sum(dim=2)).mean() + likeness / 2


def train(crops: Crops, targets: Floats | None, steps: int, progress: Callable[[float], None]) -> bytes:
    """An ONNX file of the network after that many batches of pairs, taught by `targets` if there are any."""
    network, lengths = _CompactNetwork().to(memory_format=torch.channels_last), cycle(_LENGTHS)
    taught = None if targets is None else torch.from_numpy(targets)

    def loss() -> Tensor:
        pairs, people = crops.pairs(_PAIRS, next(lengths))
        with half_precision():
            outputs = network(torch.from_numpy(pairs).flatten(0, 1))
        embeddings = functional.normalize(outputs.float()).unflatten(0, (2, -1))
        return _contrast(embeddings) + (
            0 if taught is None else _imitation(embeddings, taught[people], taught)
        )

    fit(network, loss, steps, 3e-3, progress)
    whole = _Finished(network, crops.gendered(steps // 2, Compact.crop))
    return exported(whole, Compact.crop, ["embeddings", "female"], PRODUCER)
