"""Voices, named or unknown: their ids and names, and merging and forgetting them."""

import difflib
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from quiparle.core.errors import LibraryError, UsageError
from quiparle.core.result import Gender
from quiparle.core.text import folded, one_line
from quiparle.library.profiles import refresh_centroid
from quiparle.library.store import Database, page

LONGEST_NAME = 200
_ID = re.compile(r"[Vv]([0-9]{1,18})")


@dataclass(frozen=True, slots=True)
class Voice:
    """A person in the library. The `id` holds for good, whether or not they have a name."""

    id: str
    name: str | None
    gender: Gender | None
    enrolled: float
    """Seconds of enrolled speech."""

    recordings: int
    talk_time: float
    """Seconds of speech in the indexed recordings."""

    @property
    def label(self) -> str:
        return self.name or self.id


def voice_id(voice: int) -> str:
    return f"V{voice:05}"


def _tidy(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip()


def checked_name(name: str) -> str:
    name = _tidy(name)
    if not 0 < len(name) <= LONGEST_NAME:
        raise UsageError(f"a name has from 1 to {LONGEST_NAME} characters, not {len(name)}")
    if one_line(name) != name:
        raise UsageError(f'the name "{one_line(name)}" holds a line break or something else that is not text')
    if (number := _ID.fullmatch(name)) and name.upper() == voice_id(int(number[1])):
        raise UsageError(f'"{name}" has the form of a voice\'s id; choose another name')
    return name


def resolve_voice(db: Database, who: str) -> int:
    """The voice with that name, in any case, or that id, with or without its zeros."""
    who = _tidy(one_line(who))
    row = db.execute("SELECT id FROM voices WHERE folded = ?", (folded(who),)).fetchone()
    if not row and (number := _ID.fullmatch(who)):
        row = db.execute(
            "SELECT id FROM voices WHERE id = :id UNION ALL SELECT voice FROM aliases WHERE id = :id",
            {"id": int(number[1])},
        ).fetchone()
    if row:
        return row[0]
    names, wanted = dict(db.execute("SELECT folded, name FROM voices WHERE folded NOT NULL")), folded(who)
    closest = [name for name in names if wanted in name] or difflib.get_close_matches(wanted, names, 1)
    hint = f' (closest: "{names[closest[0]]}")' if closest else ""
    raise LibraryError(f'no voice named "{who}" in the library{hint}; list them with `quiparle voices`')


def name_of(db: Database, voice: int) -> str | None:
    return db.execute("SELECT name FROM voices WHERE id = ?", (voice,)).fetchone()[0]


def new_voice(db: Database) -> int:
    return db.execute("INSERT INTO voices DEFAULT VALUES").lastrowid or 0


def person_called(db: Database, name: str) -> int:
    """The voice of that name, made if there is none."""
    if row := db.execute("SELECT id FROM voices WHERE folded = ?", (folded(name),)).fetchone():
        return row[0]
    set_name(db, voice := new_voice(db), name)
    return voice


def receiver(db: Database, who: str | None) -> int:
    """The voice with that id, the person of that name, who may be new, or for None a new unknown voice."""
    if who is None:
        return new_voice(db)
    return resolve_voice(db, who) if _ID.fullmatch(who) else person_called(db, checked_name(who))


def set_name(db: Database, voice: int, name: str | None) -> None:
    key = name and folded(name)
    if db.execute("SELECT 1 FROM voices WHERE folded = ? AND id != ?", (key, voice)).fetchone():
        raise LibraryError(
            f'another voice is called "{name}"; if they are one person, use `quiparle voices merge`'
        )
    if name and not name_of(db, voice):
        confirm_speakers(db, voice)
    db.execute(
        "UPDATE voices SET name = ?, folded = ?, unsought = ? WHERE id = ?", (name, key, bool(name), voice)
    )
    refresh_centroid(db, voice)


def confirm_speakers(db: Database, voice: int) -> None:
    """A user vouches for the speakers that the voice has now."""
    db.execute("UPDATE speakers SET link = 'confirmed' WHERE voice = ? AND link = 'automatic'", (voice,))


def seek_again(db: Database, voice: int) -> None:
    """More is known of this voice, so the recordings are worth searching for it, if it has a name."""
    db.execute("UPDATE voices SET unsought = name NOT NULL WHERE id = ?", (voice,))


def unsought(db: Database) -> list[int]:
    return [voice for (voice,) in db.execute("SELECT id FROM voices WHERE unsought")]


def keep_apart(db: Database, voice: int, other: int) -> None:
    if voice != other:
        db.executemany("INSERT OR IGNORE INTO apart VALUES (?, ?)", [(voice, other), (other, voice)])


def apart_from(db: Database, voice: int) -> list[int]:
    return [other for (other,) in db.execute("SELECT other FROM apart WHERE voice = ?", (voice,))]


def merge_into(db: Database, voices: Iterable[int], into: int) -> None:
    """The voices become `into`, and their ids stand for it from now on."""
    for voice in sorted(set(voices) - {into}):
        for other in apart_from(db, voice):
            keep_apart(db, into, other)
        db.execute("UPDATE speakers SET voice = ? WHERE voice = ?", (into, voice))
        db.execute("UPDATE aliases SET voice = ? WHERE voice = ?", (into, voice))
        db.execute("UPDATE OR IGNORE clips SET voice = ? WHERE voice = ?", (into, voice))
        db.execute("INSERT INTO aliases VALUES (?, ?)", (voice, into))
        db.execute("DELETE FROM voices WHERE id = ?", (voice,))
        refresh_centroid(db, voice)
    refresh_centroid(db, into)


def settle_voices(db: Database, voices: Iterable[int]) -> None:
    """Call after voices lose speakers. An unknown one of which nothing is left goes."""
    for voice in sorted(set(voices)):
        db.execute(
            """DELETE FROM voices WHERE id = :id AND name IS NULL
               AND NOT EXISTS (SELECT 1 FROM speakers WHERE voice = :id)
               AND NOT EXISTS (SELECT 1 FROM clips WHERE voice = :id)""",
            {"id": voice},
        )
        refresh_centroid(db, voice)


def forget_voice(db: Database, voice: int) -> None:
    """Their turns stay, under a new id in each recording, so that nothing ties one to another."""
    query = "SELECT DISTINCT recording FROM speakers WHERE voice = ?"
    for (recording,) in db.execute(query, (voice,)).fetchall():
        db.execute(
            """UPDATE speakers SET voice = ?, confidence = NULL, profile = NULL,
                   link = CASE link WHEN 'reassigned' THEN link ELSE 'forgotten' END
               WHERE voice = ? AND recording = ?""",
            (new_voice(db), voice, recording),
        )
    db.execute("DELETE FROM voices WHERE id = ?", (voice,))
    refresh_centroid(db, voice)


def list_voices(
    db: Database,
    *,
    voice: int | None = None,
    named: bool | None = None,
    limit: int | None = None,
    offset: int = 0,
) -> list[Voice]:
    """Those who talk most come first."""
    page(limit, offset)
    rows = db.execute(
        f"""SELECT id, name, total(seconds * CASE gender WHEN 'female' THEN 1 WHEN 'male' THEN -1 END),
                   (SELECT total(seconds) FROM clips WHERE voice = voices.id),
                   count(DISTINCT recording), total(seconds) AS talk
            FROM voices LEFT JOIN speakers ON voice = id
            WHERE {"id = :voice" if voice else "1"} AND (:named IS NULL OR (name NOT NULL) = :named)
            GROUP BY id ORDER BY talk DESC, folded, id LIMIT :limit OFFSET :offset""",
        {"voice": voice, "named": named, "limit": -1 if limit is None else limit, "offset": offset},
    )
    return [
        Voice(
            voice_id(number),
            name,
            None if not lean else "female" if lean > 0 else "male",
            round(enrolled, 2),
            recordings,
            round(talk, 2),
        )
        for number, name, lean, enrolled, recordings, talk in rows
    ]


def describe_voice(db: Database, voice: int) -> Voice:
    return list_voices(db, voice=voice)[0]
