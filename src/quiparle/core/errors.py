"""Errors, each of which names the thing, the cause and the way out; and notices, which stop nothing."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger("quiparle")
"""Notices are its warnings."""


class QuiparleError(Exception):
    """A failure that the user can act on; the command line prints it as one line."""


class UsageError(QuiparleError, ValueError):
    """Options that are wrong, whatever the input."""


class AudioError(QuiparleError):
    """An input that cannot be read as audio."""


class FormatError(QuiparleError):
    """A text file that cannot be understood."""


class OutputError(QuiparleError):
    """An output that cannot, or must not, be written."""


class ModelError(QuiparleError):
    """A model that is missing, damaged or not of the kind asked for."""


class LibraryError(QuiparleError):
    """A library that cannot be opened, or a change to it that is refused."""


OnError = Callable[[QuiparleError], None]
"""Called with each input that fails, after which the others go on."""


def stop(error: QuiparleError) -> None:
    """The `OnError` that lets nothing go on."""
    raise error


@contextmanager
def notices(take: Callable[[logging.LogRecord], None]) -> Iterator[None]:
    """Within this, `take` gets each notice."""
    handler = logging.Handler()
    handler.emit = take  # type: ignore[method-assign, assignment]
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
