"""Recipes for every model that ships."""

from collections.abc import Iterator
from contextlib import contextmanager

from quiparle.core.errors import QuiparleError


@contextmanager
def needing_pytorch(recipe: str) -> Iterator[None]:
    """For the imports of a recipe that trains a network."""
    try:
        yield
    except ImportError as error:
        raise QuiparleError(
            f"training {recipe} needs {error.name}; install quiparle with its `train` extra"
        ) from None
