"""An ONNX file compiled for this CPU, for one input shape, and kept compiled on disk."""

import hashlib
import io
import threading
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from quiparle.arrays import Floats
from quiparle.errors import ModelError, OutputError
from quiparle.folders import cache_folder
from quiparle.formats.files import write_file
from quiparle.networks.runtime import compiler, core


def read_graph(path: Path) -> Any:
    try:
        return core().read_model(path.read_bytes())
    except OSError as error:
        raise ModelError(f"{path} cannot be read: {error.strerror}") from None
    except RuntimeError:
        raise ModelError(f"{path} is not an ONNX model, or is damaged") from None


def _checksum(blob: bytes | memoryview) -> bytes:
    return zlib.crc32(blob).to_bytes(4)


class Network:
    """Up to `threads` threads may call it at once; each call runs on one core.

    `check` runs once, on a network that was just compiled; if it raises, nothing is cached.
    """

    def __init__(
        self,
        path: Path,
        shape: tuple[int, ...],
        threads: int,
        *,
        check: Callable[["Network"], None] | None = None,
    ) -> None:
        self._shape = shape
        self._idle: list[Any] = []
        self._turns = threading.Semaphore(threads)
        settings = {"NUM_STREAMS": threads, "INFERENCE_NUM_THREADS": threads, "ENABLE_CPU_PINNING": False}
        status = path.stat()
        origin = (path.resolve(), status.st_size, status.st_mtime_ns, shape)
        key = hashlib.sha256(repr((origin, compiler())).encode()).hexdigest()[:24]
        cached = cache_folder() / "compiled" / key
        with suppress(OSError, RuntimeError):
            stored = cached.read_bytes()
            if stored[-4:] == _checksum(memoryview(stored)[:-4]):
                self._compiled = core().import_model(stored[:-4], "CPU", settings)
                return
        graph = read_graph(path)
        try:
            graph.reshape(list(shape))
            self._compiled = core().compile_model(graph, "CPU", settings)
        except RuntimeError:
            raise ModelError(
                f"{path} is not the expected model: it takes no input of shape {shape}"
            ) from None
        if check:
            check(self)
        self._compiled.export_model(blob := io.BytesIO())
        with suppress(OSError, OutputError):  # without a cache, the next start is only slower
            cached.parent.mkdir(parents=True, exist_ok=True)
            write_file(cached, blob.getvalue() + _checksum(blob.getbuffer()), overwrite=True)

    def __call__(self, inputs: Floats) -> Floats:
        """The outputs for one or more inputs, in as many batches as they need."""
        size, outputs = self._shape[0], []
        with self._turns:
            try:
                request = self._idle.pop()
            except IndexError:
                request = self._compiled.create_infer_request()
            for first in range(0, len(inputs), size):
                batch = inputs[first : first + size]
                request.get_input_tensor().data[: len(batch)] = batch
                request.get_input_tensor().data[len(batch) :] = 0
                outputs.append(request.infer(share_outputs=True)[0][: len(batch)].copy())
            self._idle.append(request)
        return np.concatenate(outputs)
