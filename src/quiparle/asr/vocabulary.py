"""The names and terms that a user wants spelt right, and how a text takes their spellings and no more."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import pairwise, product

import numpy as np

from quiparle.core import StrPath
from quiparle.core.errors import FormatError, UsageError
from quiparle.core.result import Word
from quiparle.core.text import UNSPACED, read_text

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


_LIKENESS = 0.45
_NEAR = 0.3
_LONGEST_RUN = 4  # words that one term may have been heard as
_SUSPECTS = 6


def letters(words: Sequence[Word]) -> str:
    return "".join(re.sub(r"\W", "", word.text) for word in words)


def echoed(before: Sequence[Word], after: Sequence[Word]) -> int:
    """How many words, three at most, both end one text and begin the other."""
    for count in range(min(3, len(before), len(after)), 0, -1):
        if letters(before[-count:]).casefold() == letters(after[:count]).casefold():
            return count
    return 0


def _pairs(text: str) -> set[str]:
    """Neighbouring letters, without case or accents."""
    bare = re.sub(r"\W", "", unicodedata.normalize("NFKD", text.casefold()))
    return {one + other for one, other in pairwise(f" {bare} ")}


class Vocabulary:
    """Any number of terms, of which a recogniser is only told the few that it may just have heard."""

    def __init__(self, terms: Sequence[str]) -> None:
        self._parts = [(part, term) for term in terms for part in term.split() if re.search(r"\w", part)]
        self._unspaced = [term for term in terms if re.search(f"[{UNSPACED}]", term)]
        self._sizes = np.array([len(_pairs(part)) for part, _ in self._parts])
        self._holders: dict[str, list[int]] = defaultdict(list)
        for number, (part, _) in enumerate(self._parts):
            for pair in _pairs(part):
                self._holders[pair].append(number)

    def suspects(self, words: Sequence[Word]) -> list[str]:
        """The terms that most resemble some of the words without being spelt there."""
        nearness = np.zeros(len(self._parts))
        for first, count in product(range(len(words)), range(1, _LONGEST_RUN + 1)):
            pairs = _pairs(letters(words[first : first + count]))
            if holders := [number for pair in pairs for number in self._holders.get(pair, ())]:
                shared = np.bincount(holders, minlength=len(nearness))
                nearness = np.maximum(nearness, 2 * shared / (self._sizes + len(pairs)))
        near = np.flatnonzero(nearness >= _NEAR)
        spelt = {letters([word]) for word in words}
        ranked = (self._parts[number] for number in near[np.argsort(-nearness[near], kind="stable")])
        terms = [term for part, term in ranked if re.sub(r"\W", "", part) not in spelt]
        if re.search(f"[{UNSPACED}]", letters(words)):  # a homophone may share no character
            terms += self._unspaced
        return list(dict.fromkeys(terms))[:_SUSPECTS]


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
