"""What scoring returns."""

import importlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from types import ModuleType
from typing import Any, Generic, Self, TypeVar

from quiparle.errors import QuiparleError


def needs(module: str) -> ModuleType:
    """A library of the `score` extra."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise QuiparleError(
            f'scoring needs {error.name or module}; in quiparle\'s folder, run: pip install ".[score]"'
        ) from None


def share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


@dataclass(frozen=True)
class Counts:
    """Amounts that add up over recordings. The rates, as fractions, are properties: None if undefined."""

    @classmethod
    def total(cls, parts: Iterable[Self]) -> Self:
        parts = list(parts)
        return cls(*(sum(getattr(part, field.name) for part in parts) for field in fields(cls)))

    def as_dict(self) -> dict[str, Any]:
        rates = [name for name, value in vars(type(self)).items() if isinstance(value, property)]
        amounts = [field.name for field in fields(self) if field.repr]
        return {name: getattr(self, name) for name in rates + amounts}


C = TypeVar("C", bound=Counts, covariant=True)


@dataclass(frozen=True)
class Report(Generic[C]):
    task: str
    settings: Mapping[str, Any]
    total: C
    recordings: Mapping[str, C]

    def as_dict(self) -> dict[str, Any]:
        recordings = {name: counts.as_dict() for name, counts in self.recordings.items()}
        return {"task": self.task, **self.settings, "total": self.total.as_dict(), "recordings": recordings}
