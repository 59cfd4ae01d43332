"""The names of languages, and which one each speaker speaks."""

import difflib
import re
from collections.abc import Collection

import numpy as np

from quiparle.core.arrays import Floats
from quiparle.core.errors import UsageError

_NAMES = """
afrikaans:af albanian:sq amharic:am arabic:ar armenian:hy assamese:as azerbaijani:az bashkir:ba basque:eu
belarusian:be bengali:bn bosnian:bs breton:br bulgarian:bg burmese:my cantonese:yue castilian:es catalan:ca
chinese:zh croatian:hr czech:cs danish:da dutch:nl english:en estonian:et faroese:fo farsi:fa filipino:tl
finnish:fi flemish:nl french:fr galician:gl georgian:ka german:de greek:el gujarati:gu haitian:ht hausa:ha
hawaiian:haw hebrew:he hindi:hi hungarian:hu icelandic:is indonesian:id italian:it japanese:ja javanese:jw
kannada:kn kazakh:kk khmer:km korean:ko lao:lo latin:la latvian:lv lingala:ln lithuanian:lt luxembourgish:lb
macedonian:mk malagasy:mg malay:ms malayalam:ml maltese:mt mandarin:zh maori:mi marathi:mr mongolian:mn
myanmar:my nepali:ne norwegian:no nynorsk:nn occitan:oc pashto:ps persian:fa polish:pl portuguese:pt
punjabi:pa romanian:ro russian:ru sanskrit:sa serbian:sr shona:sn sindhi:sd sinhala:si slovak:sk slovenian:sl
somali:so spanish:es sundanese:su swahili:sw swedish:sv tagalog:tl tajik:tg tamil:ta tatar:tt telugu:te
thai:th tibetan:bo turkish:tr turkmen:tk ukrainian:uk urdu:ur uzbek:uz vietnamese:vi welsh:cy yiddish:yi
yoruba:yo jv:jw nb:no
"""
_CODES = dict(entry.split(":") for entry in _NAMES.split())
WHISPER_CODES = frozenset(_CODES.values())
_BORROWED_SECONDS = 2.0
_TELLING_SECONDS = 4.0
_PLAIN, _RULED_OUT = 0.9, 0.01


def language_code(language: str, known: Collection[str], model: str) -> str:
    """The code, among those that a model knows, for "fr", "fr-CA" or "French"."""
    name = re.split("[-_ ]", language.strip().lower())[0]
    code = _CODES.get(name, name)
    if found := next((one for one in (name, code) if one in known), None):
        return found
    if code in WHISPER_CODES:
        raise UsageError(f'{model} does not know the language "{language}"; choose another model')
    closest = difflib.get_close_matches(name, [*_CODES, *known], 1)
    hint = f' (closest: "{closest[0]}")' if closest else ""
    raise UsageError(f'no language named "{language}"{hint}; give a code such as fr or a name such as French')


class LanguageVote:
    """Adds up, as a recording goes by, the seconds that each speaker seems to have spoken in each language.

    Everyone also gets a few seconds of the whole recording's vote, so that an "OK" follows the others.
    """

    def __init__(self) -> None:
        self._seconds: dict[str, Floats] = {}

    def add(self, speaker: str, probabilities: Floats, seconds: float) -> None:
        self._seconds[speaker] = self._seconds.get(speaker, 0) + probabilities * seconds

    def winner(self, speaker: str, probabilities: Floats, seconds: float) -> int:
        """The language of one piece: its speaker's, unless it is long enough and plainly in another."""
        everyone = np.sum(list(self._seconds.values()), axis=0)
        usual = np.argmax(self._seconds[speaker] + _BORROWED_SECONDS * everyone / everyone.sum())
        switched = (
            seconds >= _TELLING_SECONDS and probabilities.max() > _PLAIN and probabilities[usual] < _RULED_OUT
        )
        return int(probabilities.argmax() if switched else usual)
