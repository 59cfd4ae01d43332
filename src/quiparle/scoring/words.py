"""Word error, and word error with speakers (cpWER)."""

import math
import re
import unicodedata
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import product

import numpy as np

from quiparle.core import StrPath
from quiparle.core.errors import log
from quiparle.core.result import Result, Word, labels
from quiparle.core.text import UNSPACED
from quiparle.core.timeline import Span, union
from quiparle.formats.passages import join_words
from quiparle.scoring.pairs import Pair, Results, pair_up
from quiparle.scoring.report import Counts, Report, needs, share

FORMATS = ("stm",)
_IGNORE = "ignore_time_segment_in_scoring"  # NIST's mark for a stretch that nobody transcribed
_TOKEN = re.compile(f"[{UNSPACED}]|[^\\s{UNSPACED}]+")  # scripts without spaces are scored by character


@dataclass(frozen=True)
class WordScore(Counts):
    words: int
    substitutions: int
    deletions: int
    insertions: int
    attributed_errors: int

    @property
    def wer(self) -> float | None:
        return share(self.substitutions + self.deletions + self.insertions, self.words)

    @property
    def cpwer(self) -> float | None:
        """Each speaker's words against those of the hypothesis speaker matched with them, one to one."""
        return share(self.attributed_errors, self.words)


def _within(word: Word, spans: list[Span]) -> bool:
    middle = (word.start + word.end) / 2
    index = bisect_right(spans, (middle, math.inf))
    return index > 0 and middle <= spans[index - 1][1]


def _measure(pair: Pair, normalise: Callable[[str], str]) -> WordScore:
    levenshtein = needs("rapidfuzz.distance").Levenshtein
    ignored = union((word.start, word.end) for word in pair.reference.words if word.text.lower() == _IGNORE)
    numbers: dict[str, int] = {}

    def tokens(words: Iterable[Word]) -> list[int]:
        text = unicodedata.normalize("NFC", join_words(word.text for word in words)).replace("’", "'")
        return [numbers.setdefault(token, len(numbers)) for token in _TOKEN.findall(normalise(text))]

    def streams(result: Result) -> tuple[list[int], list[list[int]]]:
        words = [w for w in result.words if _within(w, pair.regions) and not _within(w, ignored)]
        label, by_speaker = labels(result), defaultdict(list)
        for word in words:
            by_speaker[label[word.speaker]].append(word)
        return tokens(words), [tokens(own) for own in by_speaker.values()]

    (truth, people), (guess, clusters) = streams(pair.reference), streams(pair.hypothesis)
    edits = Counter(edit.tag for edit in levenshtein.editops(truth, guess))
    # An unmatched speaker's words are all errors, so the best match is the one that saves the most.
    savings = np.zeros((len(people), len(clusters)), int)
    for (i, real), (j, found) in product(enumerate(people), enumerate(clusters)):
        savings[i, j] = len(real) + len(found) - levenshtein.distance(real, found)
    saved = savings[needs("scipy.optimize").linear_sum_assignment(-savings)].sum()
    attributed = sum(map(len, people + clusters)) - int(saved)
    return WordScore(len(truth), edits["replace"], edits["delete"], edits["insert"], attributed)


def _looks_english(pairs: list[Pair]) -> bool:
    """Fewer than one letter in 500 is from outside ASCII."""
    text = unicodedata.normalize("NFC", "".join(word.text for pair in pairs for word in pair.reference.words))
    letters = "".join(filter(str.isalpha, text))
    return len(letters.encode("ascii", "ignore")) >= 0.998 * len(letters)


def score_words(
    reference: Results, hypothesis: Results, *, uem: StrPath | None = None, language: str | None = None
) -> Report[WordScore]:
    """English goes through Whisper's English normaliser; other languages lose only case and punctuation.

    Without a `language`, references that have next to no accents or other scripts are taken for English.
    """
    pairs = pair_up(reference, hypothesis, FORMATS, uem)
    if not any(pair.hypothesis.words for pair in pairs):
        log.warning("the hypothesis has no words; `quiparle transcribe` gives them")
    english = (
        re.split("[-_]", language.lower())[0] in ("en", "eng", "english")
        if language
        else _looks_english(pairs)
    )
    if english:
        normalise = needs("whisper_normalizer.english").EnglishTextNormalizer()
    else:
        normalise = needs("whisper_normalizer.basic").BasicTextNormalizer(preserve_marks=True)
    scores = {pair.name: _measure(pair, normalise) for pair in pairs}
    settings = {"normaliser": "english" if english else "basic"}
    return Report("words", settings, WordScore.total(scores.values()), scores)
