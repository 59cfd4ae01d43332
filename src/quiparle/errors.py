"""The errors that quiparle raises. Each message names the thing, the cause and the way out."""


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
