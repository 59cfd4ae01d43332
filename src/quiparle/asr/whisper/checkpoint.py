"""A Whisper checkpoint as Transformers saves it, in a folder or on the hub."""

import json
import math
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from quiparle.core.arrays import Floats
from quiparle.core.errors import ModelError
from quiparle.models.hub import AbsentFileError, ModelFile, fetch

# The same in every size of Whisper:
HEAD_SIZE = 64
FRAMES = 1500  # in a window of 30 s
FRAME_SAMPLES = 320

_SIZE = r"(tiny|base|small|medium)(\.en)?|large(-v2|-v3|-v3-turbo)?|turbo"
_LATEST = {"large": "large-v3", "turbo": "large-v3-turbo"}
_STORAGE = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}
_ADVICE = "name a Whisper checkpoint in the Transformers layout, such as openai/whisper-small, or its folder"


@dataclass(frozen=True)
class Repository:
    """A folder, or else a repository on the hub."""

    name: str

    def find(self, filename: str) -> Path | None:
        folder = Path(os.path.expanduser(self.name))  # noqa: PTH111
        if self.name and folder.is_dir():
            return folder / filename if (folder / filename).is_file() else None
        if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", self.name, re.ASCII):
            raise ModelError(f'the model "{self.name}" is neither a folder nor a name on the hub; {_ADVICE}')
        try:
            return fetch(ModelFile(self.name, "main", filename, None))
        except AbsentFileError:
            return None
        except ModelError as error:
            raise ModelError(
                f"{error}; check the name and the connection, or give a model's folder"
            ) from error

    def require(self, filename: str) -> Path:
        if path := self.find(filename):
            return path
        raise ModelError(f"{self.name} has no {filename}; {_ADVICE}")

    def json(self, filename: str) -> dict[str, Any]:
        """The content of a JSON file, or nothing if there is no such file."""
        path = self.find(filename)
        try:
            return dict(json.loads(path.read_bytes())) if path else {}
        except (OSError, ValueError, TypeError) as error:
            raise _damaged(path, error) from error


def _damaged(path: Path | None, cause: Exception) -> ModelError:
    return ModelError(f"{path} cannot be read ({cause}); download or copy the model again")


@dataclass(frozen=True)
class _Tensor:
    path: Path
    offset: int
    storage: str
    shape: tuple[int, ...]


def _tensors(path: Path) -> Iterator[tuple[str, _Tensor]]:
    """The index of a safetensors file. That format's own package cannot give bfloat16 to NumPy."""
    size = path.stat().st_size
    with path.open("rb") as file:
        start = 8 + int.from_bytes(file.read(8), "little")
        if start > size:
            raise ValueError("it is not a safetensors file")
        header = json.loads(file.read(start - 8))
    for name, entry in header.items():
        if name == "__metadata__":
            continue
        if start + entry["data_offsets"][1] > size:
            raise ValueError("it is cut short")
        if entry["dtype"] in _STORAGE:
            tensor = _Tensor(path, start + entry["data_offsets"][0], entry["dtype"], tuple(entry["shape"]))
            yield name.removeprefix("model."), tensor


class Checkpoint:
    """Settings, and weights that stay on disk until they are asked for."""

    @classmethod
    def named(cls, name: str) -> "Checkpoint | None":
        """The checkpoint of a size, a name on the hub or a folder. None if that is another architecture."""
        if re.fullmatch(_SIZE, name) and not Path(name).is_dir():
            name = f"openai/whisper-{_LATEST.get(name, name)}"
        (source := Repository(name)).require("config.json")
        return cls(source) if source.json("config.json").get("model_type") == "whisper" else None

    def __init__(self, source: Repository) -> None:
        self.source, name, config = source, source.name, source.json("config.json")
        self.settings = config | self.source.json("generation_config.json")
        index = (
            {} if self.source.find("model.safetensors") else self.source.json("model.safetensors.index.json")
        )
        shards = sorted(set(index.get("weight_map", {}).values())) or ["model.safetensors"]
        self.files = [self.source.require(shard) for shard in shards]
        self._tensors: dict[str, _Tensor] = {}
        for path in self.files:
            try:
                self._tensors.update(_tensors(path))
            except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
                raise _damaged(path, error) from error
        self.width, self.mel_bins, _ = self._tensor("encoder.conv1.weight").shape
        self.vocabulary_size = self._tensor("decoder.embed_tokens.weight").shape[0]
        self.heads = self.width // HEAD_SIZE
        frames = self._tensor("encoder.embed_positions.weight").shape[0]
        if (config.get("decoder_attention_heads"), frames) != (self.heads, FRAMES):
            raise ModelError(f"{name} has other attention heads or another window than Whisper; {_ADVICE}")

    def __contains__(self, name: str) -> bool:
        return name in self._tensors

    def __getitem__(self, name: str) -> Floats:
        tensor = self._tensor(name)
        return _read(tensor, 0, math.prod(tensor.shape)).reshape(tensor.shape)

    def rows(self, name: str, rows: Sequence[int]) -> Floats:
        """Some rows of a table that is too large to keep in memory."""
        tensor = self._tensor(name)
        return np.stack([_read(tensor, row * tensor.shape[1], tensor.shape[1]) for row in rows])

    def layers(self, half: str) -> int:
        """The depth of the "encoder" or the "decoder"."""
        return sum(bool(re.fullmatch(rf"{half}\.layers\.\d+\.fc1\.weight", name)) for name in self._tensors)

    def _tensor(self, name: str) -> _Tensor:
        if name not in self._tensors:
            raise ModelError(f"{self.source.name} has no floating-point weights for {name}; {_ADVICE}")
        return self._tensors[name]


def _read(tensor: _Tensor, first: int, count: int) -> Floats:
    storage = np.dtype(_STORAGE[tensor.storage])
    values = np.fromfile(tensor.path, storage, count, offset=tensor.offset + first * storage.itemsize)
    if tensor.storage == "BF16":
        return (values.astype(np.uint32) << 16).view(np.float32)
    return values.astype(np.float32, copy=False)
