"""The names and terms that a user wants spelt right."""

import os
import unicodedata
from collections.abc import Sequence

from quiparle.errors import FormatError, UsageError
from quiparle.formats.text import read_text
from quiparle.options import StrPath

LONGEST_TERM = 100


def terms_of(vocabulary: StrPath | Sequence[str] | None) -> tuple[str, ...]:
    """The distinct terms of a list, or of a file with one on each line, in order."""
    is_file = isinstance(vocabulary, str | os.PathLike)
    lines = read_text(vocabulary).split("\n") if isinstance(vocabulary, str | os.PathLike) else vocabulary
    terms = [" ".join(unicodedata.normalize("NFC", line).split()) for line in lines or ()]
    for number, term in enumerate(terms, 1):
        if len(term) > LONGEST_TERM:
            cause = f"is over {LONGEST_TERM} characters long; give each name or term"
            if is_file:
                raise FormatError(f"{vocabulary}, line {number}, {cause} a line of its own")
            raise UsageError(f"term {number} of the vocabulary {cause} by itself")
    return tuple(dict.fromkeys(filter(None, terms)))
