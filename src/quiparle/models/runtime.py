"""The one runtime: OpenVINO without its telemetry, and networks that it compiles once and keeps on disk.

No other module imports OpenVINO.
"""

import hashlib
import io
import mmap
import os
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import numpy as np

from quiparle.core.arrays import Floats
from quiparle.core.errors import ModelError, OutputError
from quiparle.core.files import write_file
from quiparle.core.paths import cache_folder

# The package imports its model converter, which reports the import over the network. It does
# without the converter when that import fails, and a None entry makes it fail.
_CONVERTER = "openvino.tools.ovc"
_blocked = sys.modules.setdefault(_CONVERTER, None) is None  # type: ignore[arg-type]
import openvino as ov  # noqa: E402
import openvino.opset13 as ops  # noqa: E402

if _blocked:
    del sys.modules[_CONVERTER]

# The bindings build their tables of NumPy types on first use, and two threads that get there together
# wait for each other for ever. So the first use is here, under the import lock.
ov.Type(ov.Tensor(np.zeros(1, np.float32)).data.dtype).to_dtype()


__all__ = ["Network", "compile_once", "compiler", "core", "digest", "onnx_network", "ops", "ov", "read_graph"]


@cache
def core() -> Any:
    runtime = ov.Core()
    if os.environ.get("QUIPARLE_BF16") == "0":
        runtime.set_property("CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    return runtime


def compiler() -> tuple[str, ...]:
    """All that a compiled network depends on besides its graph."""
    traits = "FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES", "INFERENCE_PRECISION_HINT"
    return ov.__version__, *(str(core().get_property("CPU", trait)) for trait in traits)


def read_graph(path: Path) -> Any:
    try:
        return core().read_model(path.read_bytes())
    except OSError as error:
        raise ModelError(f"{path} cannot be read: {error.strerror}") from None
    except RuntimeError:
        raise ModelError(f"{path} is not an ONNX model, or is damaged") from None


def digest(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


class Network:
    """A compiled graph, of any inputs and outputs. As many threads as it has `requests` run it at once."""

    def __init__(self, requests: Iterable[Any], stored: mmap.mmap | None = None) -> None:
        self._idle: SimpleQueue[Any] = SimpleQueue()
        for request in requests:
            self._idle.put(request)
        self._stored = stored
        self._shapes: set[tuple[int, ...]] = set()
        self._release_file()

    def _release_file(self) -> None:
        """OpenVINO runs on a rearranged copy of the weights, so those in the file need not stay in memory."""
        if self._stored and hasattr(mmap, "MADV_DONTNEED"):
            self._stored.madvise(mmap.MADV_DONTNEED)

    @contextmanager
    def outputs(self, *inputs: Floats) -> Iterator[list[Floats]]:
        """Views of the runtime's own memory, which the next call overwrites."""
        request = self._idle.get()
        try:
            for index, values in enumerate(inputs):
                request.set_input_tensor(
                    index, ov.Tensor(np.ascontiguousarray(values, np.float32), shared_memory=True)
                )
            request.infer(share_outputs=True)
            if inputs[0].shape not in self._shapes:
                self._shapes.add(inputs[0].shape)
                self._release_file()
            yield [tensor.data for tensor in request.output_tensors]
        finally:
            self._idle.put(request)

    def __call__(self, *inputs: Floats) -> list[Floats]:
        with self.outputs(*inputs) as outputs:
            return [output.copy() for output in outputs]

    def in_batches(self, sizes: Sequence[int], *inputs: Floats) -> list[Floats]:
        """The outputs for any number of rows, in batches that are padded to one of the increasing `sizes`."""
        outputs: list[Floats] = []
        for first in range(0, len(inputs[0]), sizes[-1]):
            rows = slice(first, first + sizes[-1])
            with self.outputs(*(_padded(values[rows], sizes) for values in inputs)) as parts:
                outputs = outputs or [
                    np.empty((len(inputs[0]), *part.shape[1:]), np.float32) for part in parts
                ]
                for output, part in zip(outputs, parts, strict=True):
                    output[rows] = part[: len(output[rows])]
        return outputs


def _padded(rows: Floats, sizes: Sequence[int]) -> Floats:
    missing = next(size for size in sizes if size >= len(rows)) - len(rows)
    return np.concatenate([rows, rows[:1].repeat(missing, axis=0)]) if missing else rows


def compile_once(
    path: Path,
    build: Callable[[], Any],
    settings: Mapping[str, Any],
    copies: int = 1,
    check: Callable[[Network], None] = lambda network: None,
) -> Network:
    """The network that is kept at `path`; if that is missing or damaged, the graph from `build`, compiled.

    Each of the `copies` serves as many threads as the settings have streams. If `check` raises on a network
    that was just compiled, nothing is kept. OpenVINO's own CACHE_DIR needs the graph to find its copy, which
    adds 0.2 s to each start with CAM++, and a whole conversion with Whisper.
    """

    def network(compiled: Iterable[Any], stored: mmap.mmap | None = None) -> Network:
        streams = range(settings.get("NUM_STREAMS", 1))
        return Network([model.create_infer_request() for model in compiled for _ in streams], stored)

    def kept() -> Network | None:
        with suppress(OSError, ValueError, RuntimeError), path.open("rb") as file:
            stored = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
            blob = np.frombuffer(stored, np.uint8)[:-4]
            if stored[-4:] == zlib.crc32(blob.data).to_bytes(4):
                tensor = ov.Tensor(blob, shared_memory=True)
                return network((core().import_model(tensor, "CPU", settings) for _ in range(copies)), stored)
        return None

    settings = {**settings, "ENABLE_CPU_PINNING": False}
    if found := kept():
        return found
    compiled = core().compile_model(build(), "CPU", settings)
    check(fresh := network([compiled]))
    compiled.export_model(blob := io.BytesIO())
    blob.seek(0, io.SEEK_END)
    blob.write(zlib.crc32(blob.getbuffer()).to_bytes(4))
    with suppress(OSError, OutputError):  # without a cache, the next start is only slower
        path.parent.mkdir(parents=True, exist_ok=True)
        write_file(path, blob.getvalue(), overwrite=True)
    return kept() or fresh


def onnx_network(
    path: Path, shape: tuple[int, ...], threads: int, check: Callable[[Network], None] = lambda network: None
) -> Network:
    """An ONNX file at one input shape. Up to `threads` threads may call it at once, each on one core."""

    def build() -> Any:
        (graph := read_graph(path)).reshape(list(shape))
        return graph

    status = path.stat()
    kept = (
        cache_folder()
        / "compiled"
        / digest(path.resolve(), status.st_size, status.st_mtime_ns, shape, compiler())
    )
    try:
        return compile_once(
            kept, build, {"NUM_STREAMS": threads, "INFERENCE_NUM_THREADS": threads}, check=check
        )
    except RuntimeError:
        raise ModelError(f"{path} is not the expected model: it takes no input of shape {shape}") from None
