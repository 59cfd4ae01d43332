"""Text as the word index sees it: without case, accents or punctuation."""

import re
import unicodedata
from functools import lru_cache

from quiparle.formats.passages import UNSPACED

# Accents, Hebrew and Arabic vowel points, and invisible joiners: writers leave all of them out at will.
# The marks of Indic scripts, Thai and kana tell words apart, and stay.
_OPTIONAL = re.compile(
    "[\u00ad\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670\u200c\u200d\ufe00-\ufe0f]"
)
_PLAIN = str.maketrans({"œ": "oe", "æ": "ae", "ø": "o", "ł": "l", "đ": "d", "ħ": "h", "ı": "i", "ʼ": "'"})
_TOKEN = re.compile(f"[{UNSPACED}]|[^ {UNSPACED}]+")
_TERM = re.compile(r'["“„«「]([^"“”„«»「」]*)["”“»」]|([^\s"“„«「]+)')

Phrase = tuple[str, ...]


@lru_cache(maxsize=2**17)
def tokens(text: str) -> Phrase:
    """Each run of letters and digits. In a script without spaces, each character."""
    bare = _OPTIONAL.sub("", unicodedata.normalize("NFKD", text).casefold()).translate(_PLAIN)
    letters = (c if unicodedata.category(c)[0] in "LMN" else " " for c in unicodedata.normalize("NFC", bare))
    return tuple(_TOKEN.findall("".join(letters)))


def phrases(query: str) -> list[Phrase]:
    """What a hit must hold: each word, and each phrase between quotation marks."""
    return list(
        dict.fromkeys(filter(None, (tokens(quoted or word) for quoted, word in _TERM.findall(query))))
    )
