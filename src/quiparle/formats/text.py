"""A user's file as text."""

import codecs
import logging
from pathlib import Path

from quiparle.errors import FormatError
from quiparle.formats.files import StrPath

LARGEST = 256 * 2**20  # the JSON of a ten-hour transcript takes about 12 MB


def read_text(path: StrPath) -> str:
    """The text of a file in UTF-8, marked UTF-16 or UTF-32, or Windows-1252. Lines end in \\n."""
    from bs4.dammit import UnicodeDammit

    try:
        with Path(path).open("rb") as file:
            data = file.read(LARGEST + 1)
    except OSError as error:
        raise FormatError(f"{path} cannot be read: {error.strerror}") from None
    if len(data) > LARGEST:
        raise FormatError(f"{path} is over {LARGEST >> 20} MB, too large for a text file; split it")
    if data in (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_LE):
        return ""  # the library takes an empty text for a failure
    # A fixed order, because statistical detectors misread short files: one accent is too little evidence.
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup
    if text is None or "\0" in text or decoded.contains_replacement_characters:
        raise FormatError(f"{path} is not text in a known encoding; save it as UTF-8")
    if not str(decoded.original_encoding).startswith("utf"):
        logging.getLogger("quiparle").warning(
            "%s was read as %s; if its letters come out wrong, save it as UTF-8",
            path,
            decoded.original_encoding,
        )
    # Files joined with `cat` keep a byte order mark at each seam.
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n").removesuffix("\x1a")
