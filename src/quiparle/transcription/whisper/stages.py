"""The stages of one checkpoint, compiled for this processor and kept compiled on disk.

Several workers go through them at once, each at a different stage, so that no stage is held twice in memory.
"""

import hashlib
import io
import logging
import math
import mmap
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import numpy as np

from quiparle.arrays import Floats
from quiparle.errors import OutputError
from quiparle.folders import cache_folder
from quiparle.formats.files import write_file
from quiparle.networks.runtime import compiler, core, ov
from quiparle.parallel import parallel_map
from quiparle.transcription.whisper import graph
from quiparle.transcription.whisper.checkpoint import Checkpoint

# Each new number of rows makes OpenVINO generate code, so only these are used. With the largest,
# what a stage works on still fits the processor's cache.
_ROW_COUNTS = (1, 2, 4, 8, 12, 16, 24, 32, 100)
_MOST_WORKERS = 4


class Stage:
    """Runs for as many callers at once as it has compiled `copies`."""

    def __init__(self, copies: list[Any], stored: mmap.mmap | None = None) -> None:
        self._idle: SimpleQueue[Any] = SimpleQueue()
        for compiled in copies:
            self._idle.put(compiled.create_infer_request())
        self._stored = stored
        self._shapes: set[tuple[int, ...]] = set()
        self._release_file()

    def _release_file(self) -> None:
        """OpenVINO runs on a rearranged copy of the weights, so those in the file need not stay in memory."""
        if self._stored and hasattr(mmap, "MADV_DONTNEED"):
            self._stored.madvise(mmap.MADV_DONTNEED)

    @contextmanager
    def _outputs(self, *inputs: Floats) -> Iterator[list[Floats]]:
        request = self._idle.get()
        try:
            for index, values in enumerate(inputs):
                request.set_input_tensor(index, ov.Tensor(values, shared_memory=True))
            request.infer(share_outputs=True)
            if inputs[0].shape not in self._shapes:
                self._shapes.add(inputs[0].shape)
                self._release_file()
            yield [tensor.data for tensor in request.output_tensors]
        finally:
            self._idle.put(request)

    def whole(self, values: Floats) -> Floats:
        """The output of a stage whose shape is fixed."""
        with self._outputs(values) as (output,):
            return output.copy()

    def __call__(self, *inputs: Floats) -> list[Floats]:
        """Outputs [row, feature] for any number of rows."""
        outputs: list[Floats] = []
        for first in range(0, len(inputs[0]), _ROW_COUNTS[-1]):
            rows = slice(first, first + _ROW_COUNTS[-1])
            with self._outputs(*(_padded(values[rows]) for values in inputs)) as parts:
                outputs = outputs or [np.empty((len(inputs[0]), p.shape[-1]), np.float32) for p in parts]
                for output, part in zip(outputs, parts, strict=True):
                    output[rows] = part[: len(output[rows])]
        return outputs


def _padded(rows: Floats) -> Floats:
    missing = next(count for count in _ROW_COUNTS if count >= len(rows)) - len(rows)
    return np.concatenate([rows, rows[:1].repeat(missing, axis=0)]) if missing else rows


def _digest(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def _folder(checkpoint: Checkpoint) -> Path:
    """Its siblings hold the same model as it was before its weights or the graph changed."""
    dates = [(path.stat().st_size, path.stat().st_mtime_ns) for path in checkpoint.files]
    model = _digest([path.resolve() for path in checkpoint.files], compiler())
    return cache_folder() / "whisper" / model / _digest(dates, Path(graph.__file__).read_bytes())


class Stages:
    def __init__(self, checkpoint: Checkpoint, threads: int) -> None:
        self._folder = _folder(checkpoint)
        if not self._folder.exists():
            logging.getLogger("quiparle").warning(
                f"converting {checkpoint.source.name} for this processor; the next runs start sooner"
            )
            shutil.rmtree(self._folder.parent, ignore_errors=True)
        # A stage is too brief to share well among threads, but each worker needs memory.
        self.workers = threads // math.ceil(threads / _MOST_WORKERS)
        self._settings = {"INFERENCE_NUM_THREADS": threads // self.workers, "ENABLE_CPU_PINNING": False}
        layers = graph.Layers(checkpoint)
        depth = checkpoint.layers("decoder")
        self.stem = self._load("stem", layers.stem, self._settings)
        self.attention = self._load("attention", layers.attention, self._settings, copies=self.workers)
        build = layers.before_self_attention
        self.encoder = self._series("encoder", partial(build, "encoder"), checkpoint.layers("encoder") + 1)
        self.decoder = self._series("decoder", partial(build, "decoder"), depth + 1)
        self.cross = self._series("cross", layers.before_cross_attention, depth)
        self.audio = self._series("audio", layers.audio_projection, depth)

    def _series(self, name: str, build: Callable[[int], Any], count: int) -> list[Stage]:
        # The products are in 8 bits already. What lies between them would lose much in bfloat16.
        settings = self._settings | {"INFERENCE_PRECISION_HINT": "f32"}
        return parallel_map(
            lambda layer: self._load(f"{name}-{layer}", partial(build, layer), settings),
            range(count),
            self.workers,
        )

    def _load(self, name: str, build: Callable[[], Any], settings: dict[str, Any], copies: int = 1) -> Stage:
        path = self._folder / name
        if stage := _stored(path, settings, copies):
            return stage
        compiled = core().compile_model(build(), "CPU", settings)
        compiled.export_model(blob := io.BytesIO())
        blob.seek(0, io.SEEK_END)
        blob.write(zlib.crc32(blob.getbuffer()).to_bytes(4))
        with suppress(OSError, OutputError):  # without a cache, the next start is only slower
            self._folder.mkdir(parents=True, exist_ok=True)
            write_file(path, blob.getvalue(), overwrite=True)
        return _stored(path, settings, copies) or Stage([compiled])


def _stored(path: Path, settings: dict[str, Any], copies: int) -> Stage | None:
    with suppress(OSError, ValueError, RuntimeError), path.open("rb") as file:
        stored = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
        blob = np.frombuffer(stored, np.uint8)[:-4]
        if stored[-4:] == zlib.crc32(blob.data).to_bytes(4):
            tensor = ov.Tensor(blob, shared_memory=True)
            return Stage([core().import_model(tensor, "CPU", settings) for _ in range(copies)], stored)
    return None
