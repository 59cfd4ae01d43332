"""Finding words and people in the indexed recordings."""

import json
import os
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice
from typing import Literal

from quiparle.core.result import Turn, Word
from quiparle.formats.passages import ends_sentence, separator
from quiparle.library.entries import turns_of, without_self_overlap
from quiparle.library.store import Database
from quiparle.library.voices import voice_id
from quiparle.library.words import RECORDING_SHIFT, Phrase, id_range, load_words, tokens, unpacked_words

_FEW_RECORDINGS = 150
"""Up to this many, asking the word index about each is faster than sifting all of its matches."""

_SPEAKERS = "speakers JOIN voices ON voices.id = voice JOIN recordings ON recordings.id = recording"
_WHO = "recording, recordings.name, path, voice, voices.name"
_CHOSEN = "(:within IS NULL OR recording IN (SELECT value FROM json_each(:within)))"


@dataclass(frozen=True, slots=True)
class Hit:
    recording: str
    """The stem of its file."""

    path: str
    start: float
    end: float
    speaker: str
    """The name, or the voice's id if it has none."""

    text: str
    recording_id: int
    voice: str
    marks: tuple[tuple[int, int], ...] = ()
    """The slices of the text that match."""


@dataclass(frozen=True, slots=True)
class TalkTime:
    who: str
    recordings: int
    talk_time: float
    share: float


@dataclass(frozen=True)
class Scope:
    """Which speech counts. None stands for all voices, or all recordings."""

    voice: int | None = None
    within: Sequence[int] | None = None

    @property
    def condition(self) -> str:
        return _CHOSEN if self.voice is None else f"voice = :voice AND {_CHOSEN}"

    @property
    def values(self) -> dict[str, object]:
        return {"voice": self.voice, "within": None if self.within is None else json.dumps(self.within)}


def _hit(
    who: tuple[int, str, bytes, int, str | None],
    start: float,
    end: float,
    words: Sequence[Word],
    matched: Sequence[tuple[int, int]] = (),
) -> Hit:
    text, places = "", []
    for number, word in enumerate(words):
        text += (separator(words[number - 1].text, word.text) if number else "") + word.text
        places.append((len(text) - len(word.text), len(text)))
    marks = tuple((places[first][0], places[last][1]) for first, last in matched)
    recording, stem, path, voice, name = who
    return Hit(
        stem, os.fsdecode(path), start, end, name or voice_id(voice), text, recording, voice_id(voice), marks
    )


def _matched(words: Sequence[Word], phrases: Sequence[Phrase]) -> list[tuple[int, int]]:
    """The first and the last word of each match, in order and without overlap."""
    owned = [(token, number) for number, word in enumerate(words) for token in tokens(word.text)]
    text, matches = tuple(token for token, _ in owned), list[tuple[int, int]]()
    for place, (token, first) in enumerate(owned):
        for phrase in phrases:
            if token == phrase[0] and text[place : place + len(phrase)] == phrase:
                last = owned[place + len(phrase) - 1][1]
                if matches and first <= matches[-1][1]:
                    matches[-1] = matches[-1][0], max(last, matches[-1][1])
                else:
                    matches.append((first, last))
    return matches


def _passages(db: Database, query: str, scope: Scope) -> Iterator[int]:
    matching = "SELECT rowid FROM word_index WHERE word_index MATCH :query {} ORDER BY rowid"
    if scope == Scope():
        yield from (passage for (passage,) in db.execute(matching.format(""), {"query": query}))
        return
    speakers = set(db.execute(f"SELECT recording, label FROM speakers WHERE {scope.condition}", scope.values))
    recordings = sorted({recording for recording, _ in speakers})
    if len(recordings) <= _FEW_RECORDINGS:
        ranges, sieve = list(map(id_range, recordings)), ""
    else:
        ranges = [(id_range(recordings[0])[0], id_range(recordings[-1])[1])]
        sieve = f"AND rowid >> {RECORDING_SHIFT} IN (SELECT value FROM json_each(:recordings))"
    select = matching.format(f"AND rowid BETWEEN :first AND :last {sieve}")
    for first, last in ranges:
        values = {
            "query": query,
            "first": first,
            "last": last,
            "recordings": sieve and json.dumps(recordings),
        }
        for (passage,) in db.execute(select, values):
            row = db.execute("SELECT label FROM passages WHERE id = ?", (passage,)).fetchone()
            if row and (passage >> RECORDING_SHIFT, row[0]) in speakers:
                yield passage


def said(db: Database, phrases: Sequence[Phrase], scope: Scope, page: slice) -> Iterator[Hit]:
    """In each passage that holds all the phrases, the sentences from the first match to the last."""
    if not phrases:
        return
    query = " ".join(f'"{" ".join(phrase)}"' for phrase in phrases)  # no token holds a quotation mark
    for passage in islice(_passages(db, query, scope), page.start, page.stop):
        for row in db.execute(
            f"""SELECT speakers.label, words, timings, {_WHO} FROM passages, {_SPEAKERS}
                WHERE passages.id = ? AND recording = ? AND speakers.label = passages.label""",
            (passage, passage >> RECORDING_SHIFT),
        ):
            words = unpacked_words(*row[:3])
            if matched := _matched(words, phrases):
                breaks = [0, *(n for n, word in enumerate(words, 1) if ends_sentence(word)), len(words)]
                first = breaks[bisect_right(breaks, matched[0][0]) - 1]
                words = words[first : breaks[bisect_right(breaks, matched[-1][1])]]
                matched = [(start - first, stop - first) for start, stop in matched]
                yield _hit(row[3:], words[0].start, words[-1].end, words, matched)


def turns(db: Database, scope: Scope, page: slice, *, longest: bool = False) -> Iterator[Hit]:
    """One voice's turns, with their words. With `longest`, only the longest of each recording."""
    rows = db.execute(
        f"SELECT label, turns, {_WHO} FROM {_SPEAKERS} WHERE {scope.condition} ORDER BY recording",
        scope.values,
    )

    def each() -> Iterator[tuple[tuple[int, str, bytes, int, str | None], frozenset[str], Turn]]:
        for who, speakers in groupby(rows, lambda row: row[2:]):
            stored = {row[0]: row[1] for row in speakers}
            found = without_self_overlap([turn for times in stored.values() for turn in turns_of("", times)])
            for turn in sorted(found, key=lambda turn: turn.start - turn.end)[:1] if longest else found:
                yield who, frozenset(stored), turn

    for (who, labels), chosen in groupby(islice(each(), page.start, page.stop), lambda found: found[:2]):
        words = load_words(db, who[0], labels)
        middles = [(word.start + word.end) / 2 for word in words]
        for _, _, turn in chosen:
            spoken = words[bisect_left(middles, turn.start) : bisect_left(middles, turn.end)]
            yield _hit(who, turn.start, turn.end, spoken)


def talk_time(db: Database, by: Literal["person", "gender"], scope: Scope) -> list[TalkTime]:
    """From the largest. A share is of all the speech in the chosen recordings."""
    everyone = replace(scope, voice=None)
    (total,) = db.execute(
        f"SELECT total(seconds) FROM speakers WHERE {everyone.condition}", scope.values
    ).fetchone()
    # A turn that a user gave to somebody has the gender that they have elsewhere.
    gender = "coalesce(gender, (SELECT max(gender) FROM speakers WHERE voice = voices.id), 'unknown')"
    key = "voice, name" if by == "person" else f"0, {gender}"
    rows = db.execute(
        f"""SELECT {key}, count(DISTINCT recording), total(seconds) FROM speakers JOIN voices ON id = voice
            WHERE {scope.condition} GROUP BY 1, 2 ORDER BY 4 DESC, 1""",
        scope.values,
    )
    return [
        TalkTime(name or voice_id(voice), recordings, round(seconds, 2), round(seconds / (total or 1), 4))
        for voice, name, recordings, seconds in rows
    ]
