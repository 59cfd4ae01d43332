"""Words joined into text, and grouped by who said them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from quiparle.core.result import Kind, Result, Word, heard, labels
from quiparle.core.text import UNSPACED, one_line

_UNSPACED = re.compile(f"[{UNSPACED}]")
_ELIDED = re.compile(r"(?i)\W*(?:[cdjlmnst]|\w*qu)['’]")  # French: l' + homme
_SUFFIX = re.compile(r"-[^\W\d]|['’](?:s|t|d|m|ll|re|ve)\b|[,.…]+$")  # est + -ce, it + 's
_SENTENCE_END = re.compile(r"[.!?…。！？؟।][\"'”’»」』)]*$")


def separator(left: str, right: str) -> str:
    """What stands between two words: a space, or nothing where the script or the spelling has none."""
    unspaced = _UNSPACED.match(left[-1:]) or _UNSPACED.match(right)
    return "" if unspaced or _ELIDED.fullmatch(left) or _SUFFIX.match(right) else " "


def join_words(words: Iterable[str]) -> str:
    return "".join((left and separator(left, right)) + right for left, right in pairwise(["", *words]))


def ends_sentence(word: Word) -> bool:
    return _SENTENCE_END.search(word.text) is not None


@dataclass(frozen=True, slots=True)
class Passage:
    """Something that one person said; it has no words in a result without any."""

    start: float
    end: float
    label: str
    words: tuple[Word, ...] = ()

    @classmethod
    def of(cls, label: str, words: list[Word]) -> "Passage":
        return cls(words[0].start, max(word.end for word in words), label, tuple(words))

    @property
    def text(self) -> str:
        return one_line(join_words(word.text for word in self.words))


def passages(result: Result, pause: float = 1.5, longest: float = 30.0) -> list[Passage]:
    """Each person's runs of words in order of start, or the turns if there are no words.

    A run ends at a `pause`, once somebody else has spoken in a gap of it, or with the first sentence that
    takes it past `longest` seconds. People who talk at once keep a passage each.
    """
    label = labels(result)
    if not result.words:
        turns = sorted(result.turns, key=lambda turn: turn.start)
        return [Passage(turn.start, turn.end, label[turn.speaker]) for turn in turns]
    runs: list[tuple[str, list[Word]]] = []
    latest: dict[str, list[Word]] = {}
    previous = None
    for word in sorted((word for word in result.words if word.text.strip()), key=lambda word: word.start):
        who = label[word.speaker]
        run = latest.get(who)
        if run is not None:
            last = run[-1]
            answered = previous is not None and previous is not last and previous.start >= last.end
            # Twice the length ends a run in a transcript without punctuation.
            full = last.end - run[0].start > longest * (1 if ends_sentence(last) else 2)
            if word.start - last.end > pause or answered or full:
                run = None
        if run is None:
            run = latest[who] = []
            runs.append((who, run))
        run.append(word)
        previous = word
    return [Passage.of(who, run) for who, run in runs]


def kinds_to_show(result: Result) -> list[Kind]:
    """Speech is worth showing as an event only where no turn or word says who speaks."""
    return ["music"] if result.turns or result.words else ["speech", "music"]


def passages_and_events(result: Result) -> list[Passage]:
    """The passages, and among them the events, labelled `(music)` and `(speech)`."""
    events = [Passage(*times, f"({kind})") for kind in kinds_to_show(result) for times in heard(result, kind)]
    return sorted(passages(result) + events, key=lambda passage: passage.start)
