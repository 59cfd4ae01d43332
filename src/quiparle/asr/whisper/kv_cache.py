"""The KV cache: the keys and values that the decoder attends to, in 8 bits.

Decoding reads them all for every token, so their size sets its speed. Each row has a list of the
positions that it may see: utterances of any length share one store, and a finished one costs nothing.
Numba takes 200 MB of the install for these three kernels, which run 3.5 times as fast as NumPy does on
four times the memory.
"""

from collections.abc import Callable
from typing import Any, ParamSpec

import numba
import numpy as np
from numpy.typing import NDArray

from quiparle.asr.whisper.checkpoint import HEAD_SIZE
from quiparle.core.arrays import Floats, Ints
from quiparle.core.threads import Output

Arguments = ParamSpec("Arguments")


_NEGLIGIBLE = np.float32(-11.5)
_SERIES = tuple(np.float32(1 / divisor) for divisor in (32, 1, 2, 6, 24))


def _kernel(function: Callable[Arguments, Output]) -> Callable[Arguments, Output]:
    options = {"nogil": True, "error_model": "numpy", "fastmath": True}
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:  # neither the package's folder nor the home folder can be written
        return numba.njit(function, **options)


class KVCache:
    def __init__(self, layers: int, heads: int, positions: int) -> None:
        self._levels = np.empty((layers, 2, positions, heads, HEAD_SIZE), np.int8)
        self._scales = np.empty((layers, 2, positions, heads), np.float32)

    def store(self, layer: int, first: int, projections: Floats) -> None:
        """Keep, from position `first` on, the keys and values that end each row of `projections`."""
        while first + len(projections) > self._levels.shape[2]:
            self._levels, self._scales = _doubled(self._levels), _doubled(self._scales)
        _store(self._by_head(projections), self._levels[layer], self._scales[layer], first)

    def attend(
        self, layer: int, projections: Floats, seen: Ints, counts: Ints, head_weights: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """Attention of the query that starts each row over the positions `seen[row, :counts[row]]`.

        Also gives each row's attention to those positions, summed over the heads by `head_weights`.
        """
        queries = self._by_head(projections)
        head_weights = np.zeros(queries.shape[2], np.float32) if head_weights is None else head_weights
        attended, attention = _attend(
            queries, self._levels[layer], self._scales[layer], seen, counts, head_weights
        )
        return attended.reshape(len(queries), -1), attention

    def _by_head(self, projections: Floats) -> Floats:
        return projections.reshape(len(projections), -1, *self._levels.shape[-2:])


def _doubled(store: NDArray[Any]) -> NDArray[Any]:
    layers, kinds, positions, *rest = store.shape
    larger = np.empty((layers, kinds, 2 * positions, *rest), store.dtype)
    larger[:, :, :positions] = store
    return larger


@_kernel
def _store(projections: Floats, levels: Ints, scales: Floats, first: int) -> None:
    rows, parts, heads, _ = projections.shape
    for row in range(rows):
        for kind in range(2):
            for head in range(heads):
                values = projections[row, parts - 2 + kind, head]
                bits = values.view(np.int32)
                largest = np.int32(1 << 23)
                for index in range(HEAD_SIZE):  # as integers, which the compiler compares eight at a time
                    largest = max(largest, np.int32(bits[index] & 0x7FFFFFFF))
                peak = np.int32(largest).view(np.float32)
                scales[kind, first + row, head] = peak / 127
                factor = np.float32(127) / (peak + np.float32(1e-20))
                kept = levels[kind, first + row, head]
                for index in range(HEAD_SIZE):
                    kept[index] = np.int32(np.rint(values[index] * factor))


@_kernel
def _attend(
    projections: Floats, levels: Ints, scales: Floats, seen: Ints, counts: Ints, head_weights: Floats
) -> tuple[Floats, Floats]:
    rows, _, heads, _ = projections.shape
    attended = np.zeros((rows, heads, HEAD_SIZE), np.float32)
    attention = np.zeros(seen.shape, np.float32)
    weights = np.empty((heads, seen.shape[1]), np.float32)
    for row in range(rows):
        count = counts[row]
        for step in range(count):
            position = seen[row, step]
            for head in range(heads):
                total = np.float32(0)
                for index in range(HEAD_SIZE):
                    total += projections[row, 0, head, index] * np.float32(levels[0, position, head, index])
                weights[head, step] = total * scales[0, position, head]
        for head in range(heads):
            _softmax(weights[head, :count])
            if head_weights[head]:
                for step in range(count):
                    attention[row, step] += head_weights[head] * weights[head, step]
        for step in range(count):
            position = seen[row, step]
            for head in range(heads):
                if weights[head, step]:
                    weight = weights[head, step] * scales[1, position, head]
                    for index in range(HEAD_SIZE):
                        attended[row, head, index] += weight * np.float32(levels[1, position, head, index])
    return attended, attention


@_kernel
def _softmax(scores: Floats) -> None:
    """In place. Weights under 1e-5 of the largest become zero, which spares reading their values."""
    largest = scores[0]
    for index in range(len(scores)):
        largest = max(largest, scores[index])
    total = np.float32(0)
    for index in range(len(scores)):
        # The exponential as the 32nd power of a series, since np.exp would take one score at a time.
        x = max(scores[index] - largest, _NEGLIGIBLE) * _SERIES[0]
        power = _SERIES[1] + x * (_SERIES[1] + x * (_SERIES[2] + x * (_SERIES[3] + x * _SERIES[4])))
        for _ in range(5):
            power *= power
        scores[index] = power if scores[index] - largest > _NEGLIGIBLE else np.float32(0)
        total += scores[index]
    for index in range(len(scores)):
        scores[index] /= total
