"""A user's changes to the turns and words of an entry."""

import difflib
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from quiparle.core.errors import LibraryError
from quiparle.core.result import Turn, Word
from quiparle.core.text import UNSPACED
from quiparle.core.timeline import Span, union
from quiparle.library.entries import Appearance, Entry


def within(word: Word, start: float, end: float) -> bool:
    return start <= (word.start + word.end) / 2 <= end


def _clipped(turns: Sequence[Turn], start: float, end: float) -> list[Turn]:
    inside = (turn for turn in turns if turn.start < end and start < turn.end)
    return [replace(turn, start=max(turn.start, start), end=min(turn.end, end)) for turn in inside]


def main_speaker(turns: Sequence[Turn], start: float, end: float) -> str | None:
    """Who fills most of that time. Of two who both fill it, the one whose turn fits it best."""
    inside, whole = defaultdict[str, float](float), defaultdict[str, float](float)
    for turn in turns:
        if turn.start < end and start < turn.end:
            inside[turn.speaker] += min(turn.end, end) - max(turn.start, start)
            whole[turn.speaker] += turn.end - turn.start
    return max(inside, key=lambda who: (round(inside[who] / (end - start), 1), -whole[who]), default=None)


def speech_at(entry: Entry, start: float, end: float | None, voice: int | None) -> list[Turn]:
    """One voice's speech between two times or, without an `end`, the whole turn at `start`."""
    turns = [turn for turn in entry.turns if voice in (None, entry.speakers[turn.speaker].voice)]
    if end is None:
        found = [turn for turn in turns if turn.start <= start < turn.end][-1:]
    elif label := main_speaker(turns, start, end):
        labels = entry.labels_of(entry.speakers[label].voice)
        found = _clipped([turn for turn in turns if turn.speaker in labels], start, end)
    else:
        found = []
    if not found:
        when = f"at {start:g} s" if end is None else f"from {start:g} to {end:g} s"
        raise LibraryError(
            f"{'nobody speaks' if voice is None else 'that voice does not speak'} {when} in "
            f"{entry.recording.name}; see its turns with `quiparle archive export --format csv`"
        )
    return found


def give(entry: Entry, turn: Turn, voice: int) -> None:
    """Take that time, with its words, from the turn's speaker, and make it a turn of the voice."""
    label = next((x for x in entry.labels_of(voice) if entry.speakers[x].link == "reassigned"), None)
    if label is None:
        gender = next((entry.speakers[x].gender for x in entry.labels_of(voice)), None)
        label = next(f"R{number}" for number in count(1) if f"R{number}" not in entry.speakers)
        entry.speakers[label] = Appearance(voice, "reassigned", gender=gender)
    theirs = [other for other in entry.turns if other.speaker == turn.speaker]
    entry.turns = [
        *(other for other in entry.turns if other.speaker != turn.speaker),
        *_clipped(theirs, 0, turn.start),
        replace(turn, speaker=label),
        *_clipped(theirs, turn.end, np.inf),
    ]
    entry.words = [
        replace(word, speaker=label)
        if word.speaker == turn.speaker and within(word, turn.start, turn.end)
        else word
        for word in entry.words
    ]


def attributed(words: Sequence[Word], turns: Sequence[Turn]) -> list[Word]:
    """Each word with the speaker of the nearest turn: its own, if that is as near as any."""
    spans: dict[str, list[Span]] = {}
    for turn in turns:
        spans.setdefault(turn.speaker, []).append((turn.start, turn.end))
    middles = np.array([(word.start + word.end) / 2 for word in words])
    own = np.array([word.speaker for word in words], object)
    chosen, least = own.copy(), np.full(len(words), np.inf)
    for label, times in spans.items():
        starts, ends = np.array([(-np.inf, -np.inf), *union(times), (np.inf, np.inf)]).T
        after = np.searchsorted(starts, middles)
        gaps = np.minimum(starts[after] - middles, middles - ends[after - 1]).clip(0) - 1e-6 * (own == label)
        chosen[gaps < least], least = label, np.minimum(gaps, least)
    return [replace(word, speaker=label) for word, label in zip(words, chosen, strict=True)]


def _split(text: str, old: Sequence[Word]) -> list[str]:
    """A script without spaces is cut where the words that it replaces are found."""
    known = sorted({w.text for w in old if re.match(f"[{UNSPACED}]", w.text)}, key=len, reverse=True)
    parts = re.split(f"({'|'.join(map(re.escape, known))})", text) if known else [text]
    return " ".join(parts).split()


def _spread(texts: Sequence[str], start: float, end: float, label: str) -> list[Word]:
    edges = np.cumsum([0, *(len(text) + 1 for text in texts)])
    times = (start + (end - start) * edges / max(1, edges[-1])).round(3).tolist()
    return [
        Word(first, last, text, label, 1.0)
        for text, first, last in zip(texts, times, times[1:], strict=False)
    ]


def _retyped(old: Sequence[Word], texts: Sequence[str]) -> list[Word]:
    """Words that stay keep their times, and new ones share the time of those they replace."""
    words: list[Word] = []
    matcher = difflib.SequenceMatcher(None, [word.text for word in old], texts)
    for change, first, last, start, stop in matcher.get_opcodes():
        if change == "equal":
            words += old[first:last]
        elif change == "replace":
            words += _spread(texts[start:stop], old[first].start, old[last - 1].end, old[first].speaker)
        elif change == "insert" and words:  # there may be no gap for it, so it shares with a neighbour
            before = words.pop()
            end = max(before.end, old[first].start) if first < len(old) else before.end
            words += _spread([before.text, *texts[start:stop]], before.start, end, before.speaker)
        elif change == "insert":
            words += _spread(texts[start:stop], max(0, old[0].start - 0.01), old[0].start, old[0].speaker)
    return words


def rewrite(entry: Entry, start: float, end: float, text: str, voice: int | None) -> None:
    """Put `text` in place of the words between two times: of one voice's, if it is given."""
    labels: Collection[str] = entry.speakers if voice is None else entry.labels_of(voice)
    old = [word for word in entry.words if word.speaker in labels and within(word, start, end)]
    if old:
        new = _retyped(old, _split(text, old))
    else:
        turns = speech_at(entry, start, end, voice)
        new = _spread(text.split(), turns[0].start, turns[-1].end, turns[0].speaker)
    gone = set(old)
    entry.words = sorted([*(word for word in entry.words if word not in gone), *new], key=lambda w: w.start)
    entry.rewritten = union([*entry.rewritten, (start, end), *((word.start, word.end) for word in new)])
