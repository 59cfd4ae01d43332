"""Users' text: read from their files, compared, and made safe to show."""

import codecs
import re
import unicodedata
from pathlib import Path

from quiparle.core import StrPath
from quiparle.core.errors import FormatError, log

# Thai, Lao, Tibetan, Myanmar, Khmer; Chinese and Japanese with their punctuation. Korean has spaces.
UNSPACED = (
    "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u2e80-\u2fdf\u3000-\u312f\u31a0-\u31ff\u3400-\u9fff"
    "\uf900-\ufaff\uff00-\uff9f\U00020000-\U000323af"
)


# Controls (terminal escapes among them), overrides of writing direction, and what XML cannot hold.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def one_line(text: str) -> str:
    """A user's text without anything that could break a line or drive a terminal."""
    return _UNPRINTABLE.sub(lambda found: " " if found[0].isspace() else "\ufffd", text)


def shown(text: str, encoding: str) -> str:
    """A user's text for a terminal, with escapes for the letters that its encoding lacks."""
    return one_line(text).encode(encoding, "backslashreplace").decode(encoding)


def folded(name: str) -> str:
    """What is left of a name on a disk that ignores case and the composition of accents."""
    return unicodedata.normalize("NFD", name).casefold()


def utf8(text: str) -> bytes:
    # A file name that is not valid Unicode becomes a \u escape, which JSON reads back as it was.
    return text.encode("utf-8", "backslashreplace")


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
    # A fixed order, because a few accents are too little evidence for a statistical detector. Of eight short
    # files in Windows-1252, charset-normalizer 3 misread seven and chardet 7 four.
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup
    if text is None or "\0" in text or decoded.contains_replacement_characters:
        raise FormatError(f"{path} is not text in a known encoding; save it as UTF-8")
    if not str(decoded.original_encoding).startswith("utf"):
        log.warning(
            "%s was read as %s; if its letters come out wrong, save it as UTF-8",
            path,
            decoded.original_encoding,
        )
    # Files joined with `cat` keep a byte order mark at each seam.
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n").removesuffix("\x1a")
