"""From text as people write it to the words that a recogniser knows."""

import re
import unicodedata

HESITATION, BREATH, MUSIC, NOISE = FILLERS = ("[hesitation]", "[breath]", "[music]", "[noise]")

_MEANINGS = {
    r"sil\w*|sp|pause|/?s|[\d.,:\s]*": "",
    r"h[eé]sit\w*|fill\w*|e+u*h+|u+[hm]+|e+r+m*|h*m+": HESITATION,
    r"breath\w*|resp\w*|[rie]|inhal\w*|exhal\w*|souffle": BREATH,
    r"musi[cqk]\w*|jingle|song": MUSIC,
}
_NOTE = re.compile(r"\[([^][]*)\]|<([^<>]*)>|\{([^{}]*)\}|\+\+(\w+)\+\+|%(hesitation)|\(\(([^()]*)\)\)")
_QUOTED = re.compile(r"‘(.*?)’(?!\w)")
_LOOSE = re.compile(r"-{2,}|(?<!\S)-|-(?!\S)|(?<!\S)['-]+(?!\S)")
_SENTENCE_END = re.compile(r"\n|(?<=[^\W\d_]{2}[.])(?<!\b[A-Z][a-z][.])(?<!Mrs[.])\s|(?<=[!?…。！？؟।])\s")


class _Characters(dict[int, str]):
    """What each character becomes: letters, marks and digits stay, and punctuation parts words."""

    def __missing__(self, code: int) -> str:
        kind = unicodedata.category(chr(code))
        self[code] = chr(code) if kind[0] in "LMN" or kind == "Sk" else "" if kind == "Cf" else " "
        return self[code]


_CHARACTERS = _Characters(str.maketrans("'’-‐‑`´\u200c\u200d\u200b", "''--- '\u200c\u200d "))  # type: ignore[arg-type]


def _filler(note: str) -> str:
    meanings = (filler for pattern, filler in _MEANINGS.items() if re.fullmatch(pattern, note.strip()))
    return next(meanings, NOISE)


def _plain(text: str) -> list[str]:
    return _LOOSE.sub(" ", _QUOTED.sub(r" \1 ", text).translate(_CHARACTERS)).split()


def words_of(text: str) -> list[str]:
    """In lower case, with their accents, apostrophes and hyphens. A note in brackets becomes a filler."""
    text = unicodedata.normalize("NFC", text.replace("İ", "i").lower())
    words, position = [], 0
    for note in _NOTE.finditer(text):
        words += _plain(text[position : note.start()]) + _filler(note[note.lastindex or 0]).split()
        position = note.end()
    return words + _plain(text[position:])


def sentences_of(text: str) -> list[str]:
    """Lines, cut again after each sentence. The full stop of an initial or of "Mr." ends none."""
    return _SENTENCE_END.split(text)
