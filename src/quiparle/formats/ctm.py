"""NIST's CTM: one line for each word, without speakers."""

import logging
import re

from quiparle.formats.labels import one_line
from quiparle.formats.lines import escape, span
from quiparle.result import Result


def _field(text: str) -> str:
    """`New York` becomes `New_York`, and French `oui ?` becomes `oui?`."""
    return "".join(re.sub(r"(?<=\w)\s+(?=\w)", "_", one_line(text)).split())


def render(result: Result) -> str:
    if result.turns and not result.words:
        logging.getLogger("quiparle").warning("CTM holds only words, so it is empty; RTTM holds turns")
    name = escape(result.recording.name)
    return "".join(
        f"{name} 1 {span(word.start, word.end)} {_field(word.text)} {word.confidence:.3f}\n"
        for word in sorted(result.words, key=lambda word: word.start)
        if word.text.strip()
    )
