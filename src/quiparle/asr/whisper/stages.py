"""The stages of one checkpoint, compiled for this processor and kept compiled on disk.

Several workers go through them at once, each at a different stage, so that no stage is held twice in memory.
"""

import math
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from quiparle.asr.whisper import graph
from quiparle.asr.whisper.checkpoint import Checkpoint
from quiparle.core.arrays import Floats
from quiparle.core.errors import log
from quiparle.core.paths import cache_folder
from quiparle.core.threads import parallel_map
from quiparle.models.runtime import compile_once, compiler, digest

# Each new number of rows makes OpenVINO generate code, so only these are used. With the largest,
# what a stage works on still fits the processor's cache.
_ROW_COUNTS = (1, 2, 4, 8, 12, 16, 24, 32, 100)
_MOST_WORKERS = 4

Stage = Callable[..., list[Floats]]
"""From inputs to outputs, each [row, feature] for any number of rows."""


def _folder(checkpoint: Checkpoint) -> Path:
    """Its siblings hold the same model as it was before its weights or the graph changed."""
    dates = [(path.stat().st_size, path.stat().st_mtime_ns) for path in checkpoint.files]
    model = digest([path.resolve() for path in checkpoint.files], compiler())
    return cache_folder() / "whisper" / model / digest(dates, Path(graph.__file__).read_bytes())


class Stages:
    def __init__(self, checkpoint: Checkpoint, threads: int) -> None:
        self._folder = _folder(checkpoint)
        if not self._folder.exists():
            log.warning(f"converting {checkpoint.source.name} for this processor; the next runs start sooner")
            shutil.rmtree(self._folder.parent, ignore_errors=True)
        # A stage is too brief to share well among threads, but each worker needs memory.
        self.workers = threads // math.ceil(threads / _MOST_WORKERS)
        self._settings = {"INFERENCE_NUM_THREADS": threads // self.workers}
        layers = graph.Layers(checkpoint)
        depth = checkpoint.layers("decoder")
        self.stem = compile_once(self._folder / "stem", layers.stem, self._settings)
        self.attention = compile_once(
            self._folder / "attention", layers.attention, self._settings, self.workers
        )
        build = layers.before_self_attention
        self.encoder = self._series("encoder", partial(build, "encoder"), checkpoint.layers("encoder") + 1)
        self.decoder = self._series("decoder", partial(build, "decoder"), depth + 1)
        self.cross = self._series("cross", layers.before_cross_attention, depth)
        self.audio = self._series("audio", layers.audio_projection, depth)

    def _series(self, name: str, build: Callable[[int], Any], count: int) -> list[Stage]:
        # The products are in 8 bits already. What lies between them would lose much in bfloat16.
        settings = self._settings | {"INFERENCE_PRECISION_HINT": "f32"}

        def stage(layer: int) -> Stage:
            network = compile_once(self._folder / f"{name}-{layer}", partial(build, layer), settings)
            return partial(network.in_batches, _ROW_COUNTS)

        return parallel_map(stage, range(count), self.workers)
