"""Words in the library: packed by passage, and indexed without case, accents or punctuation."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

import numpy as np

from quiparle.core.result import Recording, Result, Speaker, Word
from quiparle.core.text import UNSPACED, one_line
from quiparle.formats.passages import passages
from quiparle.library.store import Database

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


RECORDING_SHIFT = 32
TIMING = np.dtype([("start", "<u4"), ("end", "<u4"), ("confidence", "<u2")])
_PAUSE = 10.0  # a phrase is found only within a passage, so a hesitation must not end one

Row = tuple[int, str, str, bytes]


def id_range(recording: int) -> tuple[int, int]:
    return recording << RECORDING_SHIFT, ((recording + 1) << RECORDING_SHIFT) - 1


def passage_id(recording: int, start: float) -> int:
    return (recording << RECORDING_SHIFT) + (int(start * 100) << 7)


def unpacked_words(label: str, texts: str, timings: bytes) -> list[Word]:
    times = np.frombuffer(timings, TIMING).tolist()
    return [
        Word(start / 1000, end / 1000, text, label, confidence / 10_000)
        for text, (start, end, confidence) in zip(texts.split("\t"), times, strict=True)
    ]


def _stored(db: Database, recording: int) -> list[Row]:
    return db.execute("SELECT * FROM passages WHERE id BETWEEN ? AND ?", id_range(recording)).fetchall()


def load_words(db: Database, recording: int, labels: Collection[str] | None = None) -> list[Word]:
    rows = (row for row in _stored(db, recording) if labels is None or row[1] in labels)
    return sorted((word for row in rows for word in unpacked_words(*row[1:])), key=lambda word: word.start)


def _rows(recording: int, words: Sequence[Word]) -> Iterable[Row]:
    speakers = tuple(map(Speaker, {word.speaker for word in words}))
    number = -1
    for passage in passages(Result(Recording("", 0), speakers=speakers, words=tuple(words)), _PAUSE):
        number = max(number + 1, passage_id(recording, round(passage.start, 3)))
        times = [
            (round(w.start * 1000), round(w.end * 1000), round(w.confidence * 10_000)) for w in passage.words
        ]
        texts = "\t".join(one_line(word.text) for word in passage.words)
        yield number, passage.label, texts, np.array(times, TIMING).tobytes()


def _indexed(rows: Iterable[Row]) -> list[tuple[int, str]]:
    return [(row[0], " ".join([t for word in row[2].split("\t") for t in tokens(word)])) for row in rows]


def insert_passages(db: Database, rows: Sequence[Row]) -> None:
    db.executemany("INSERT INTO passages VALUES (?, ?, ?, ?)", rows)
    db.executemany("INSERT INTO word_index (rowid, tokens) VALUES (?, ?)", _indexed(rows))


def save_words(db: Database, recording: int, words: Sequence[Word]) -> None:
    """Only the passages that changed are written."""
    before, after = set(_stored(db, recording)), set(_rows(recording, words))
    gone = sorted(before - after)
    db.executemany("DELETE FROM passages WHERE id = ?", [row[:1] for row in gone])
    db.executemany(
        "INSERT INTO word_index (word_index, rowid, tokens) VALUES ('delete', ?, ?)", _indexed(gone)
    )
    insert_passages(db, sorted(after - before))


def purge_index(db: Database) -> None:
    """The index only marks what is deleted, until it is merged."""
    db.execute("INSERT INTO word_index (word_index) VALUES ('optimize')")


def any_words(db: Database) -> bool:
    return bool(db.execute("SELECT 1 FROM passages").fetchone())
