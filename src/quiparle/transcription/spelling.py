"""Takes the spellings that a vocabulary brought, and nothing else that it changed."""

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher

import numpy as np

from quiparle.formats.passages import UNSPACED
from quiparle.result import Word

_LIKENESS = 0.45


def letters(words: Sequence[Word]) -> str:
    return "".join(re.sub(r"\W", "", word.text) for word in words)


def _alike(heard: str, spelt: str) -> bool:
    if len(heard) == len(spelt) and re.fullmatch(f"[{UNSPACED}]+", heard + spelt):
        return True  # characters that sound the same do not look the same
    return SequenceMatcher(None, heard.casefold(), spelt.casefold()).ratio() >= _LIKENESS


def _in_terms(words: Sequence[Word], vocabulary: Sequence[str]) -> list[bool]:
    """Which words spell a word of the vocabulary, or a part of one."""
    text = letters(words)
    covered = np.zeros(len(text), bool)
    for term in vocabulary:
        for part in term.split():
            for match in re.finditer(re.sub(r"\W", "", part), text, re.IGNORECASE):
                covered[match.start() : match.end()] = True
    ends = np.cumsum([len(letters([word])) for word in words], dtype=int)
    return [2 * part.sum() > len(part) for part in np.split(covered, ends)[:-1]]


def respell(plain: Sequence[Word], prompted: Sequence[Word], vocabulary: Sequence[str]) -> list[Word]:
    """The words heard without the vocabulary, but for those that resemble a term heard with it.

    So a term can replace a misspelling of itself, and can never be added.
    """
    wanted = _in_terms(prompted, vocabulary)
    heard, spelt = ([letters([word]) for word in words] for words in (plain, prompted))
    words: list[Word] = []
    for change, start, end, first, last in SequenceMatcher(None, heard, spelt, autojunk=False).get_opcodes():
        old, new = plain[start:end], prompted[first:last]
        if change == "replace" and any(wanted[first:last]) and _alike(letters(old), letters(new)):
            scale = (old[-1].end - old[0].start) / (new[-1].end - new[0].start)
            shift = old[0].start - scale * new[0].start
            words += [
                replace(one, start=one.start * scale + shift, end=one.end * scale + shift) for one in new
            ]
        else:
            words += old
    return words
