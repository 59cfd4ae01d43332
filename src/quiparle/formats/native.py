"""quiparle's own JSON, the one format that holds all of a result."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from quiparle.errors import FormatError
from quiparle.formats.lines import LATEST
from quiparle.formats.text import read_text
from quiparle.result import Band, Event, Gender, Kind, Models, Recording, Result, Speaker, Turn, Word

VERSION = 1
_SPACE = re.compile(r"\s*")


def _times(item: Turn | Event | Word) -> dict[str, float]:
    return {"start": round(float(item.start), 3), "end": round(float(item.end), 3)}


def to_dict(result: Result) -> dict[str, Any]:
    return {
        "format": VERSION,
        "recording": {"name": result.recording.name, "duration": round(float(result.recording.duration), 3)},
        "models": dict(result.models),
        "speakers": [
            {
                "id": speaker.id,
                "name": speaker.name,
                # Not rounded: near 0 and 1, the last digits decide a DET curve.
                "confidence": None if speaker.confidence is None else float(speaker.confidence),
                "gender": speaker.gender,
            }
            for speaker in result.speakers
        ],
        "turns": [{**_times(turn), "speaker": turn.speaker, "band": turn.band} for turn in result.turns],
        "events": [{**_times(event), "kind": event.kind} for event in result.events],
        "words": [
            {
                **_times(word),
                "text": word.text,
                "speaker": word.speaker,
                "confidence": round(float(word.confidence), 3),
            }
            for word in result.words
        ],
    }


def dumps(value: object) -> str:
    """JSON on one line. A list has one item a line instead, to be read, corrected and compared by people."""
    if isinstance(value, list) and value:
        return "[\n  " + ",\n  ".join(map(dumps, value)) + "\n ]"
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


def render(result: Result) -> str:
    return "{" + ",\n ".join(f'"{key}": {dumps(value)}' for key, value in to_dict(result).items()) + "}\n"


def render_line(result: Result) -> str:
    return dumps(to_dict(result)) + "\n"


@dataclass(frozen=True, slots=True)
class _Object:
    """A JSON object whose values are checked as they are taken. `place` says where it is, for messages."""

    place: str
    value: Any

    def get(self, key: str, types: tuple[type, ...], wanted: str, default: Any = ...) -> Any:
        if not isinstance(self.value, dict):
            raise FormatError(f"{self.place} must be an object in braces")
        found = self.value.get(key)
        if found is None and default is not ...:
            return default
        if type(found) not in types:
            raise self.wrong(key, wanted)
        return found

    def wrong(self, key: str, wanted: str) -> FormatError:
        found = json.dumps(self.value[key])[:40] if key in self.value else "missing"
        return FormatError(f'{self.place}: "{key}" is {found}; it must be {wanted}')

    def text(self, key: str, default: Any = ...) -> Any:
        return self.get(key, (str,), "text in quotation marks", default)

    def number(self, key: str, least: float, most: float, default: Any = ...) -> Any:
        wanted = f"a number from {least:g} to {most:.0f}"
        found = self.get(key, (int, float), wanted, default)
        if found is not None and not least <= found <= most:
            raise self.wrong(key, wanted)
        return found if found is None else float(found)

    def choice(self, key: str, choices: Collection[str], default: Any = ...) -> Any:
        found = self.text(key, default)
        if found is not None and (found := found.strip().lower()) not in choices:
            raise self.wrong(key, f"one of {', '.join(choices)}")
        return found

    def times(self) -> tuple[float, float]:
        start = self.number("start", 0, LATEST)
        return start, self.number("end", start, LATEST)

    def child(self, key: str, default: Any = ...) -> "_Object":
        return _Object(f"{self.place}, {key}", self.get(key, (dict,), "an object in braces", default))

    def children(self, key: str) -> Iterator["_Object"]:
        for index, item in enumerate(self.get(key, (list,), "a list in brackets", [])):
            yield _Object(f"{self.place}, {key}[{index}]", item)


def from_dict(value: object, source: str) -> Result:
    """The result that `to_dict` gave. `source` names where it comes from, in messages."""
    if not isinstance(value, dict) or "format" not in value:
        raise FormatError(f'{source} is not a result of quiparle: it has no "format" key')
    top = _Object(source, value)
    if (version := top.number("format", 1, LATEST)) > VERSION:
        raise FormatError(f"{source} is in format {version:g}, newer than this quiparle reads; upgrade it")
    recording, models = top.child("recording"), top.child("models", {})
    speakers: dict[str, Speaker] = {}
    for item in top.children("speakers"):
        if (key := item.text("id")) in speakers:
            raise item.wrong("id", "different for each speaker")
        speakers[key] = Speaker(
            key,
            item.text("name", None),
            item.number("confidence", 0, 1, None),
            item.choice("gender", get_args(Gender), None),
        )

    def speaker(item: _Object) -> str:
        if (key := item.text("speaker")) not in speakers:
            raise item.wrong("speaker", 'an id listed under "speakers"')
        return key

    turns = [
        Turn(*item.times(), speaker(item), item.choice("band", get_args(Band), "wide"))
        for item in top.children("turns")
    ]
    events = [Event(*item.times(), item.choice("kind", get_args(Kind))) for item in top.children("events")]
    words = [
        Word(*item.times(), item.text("text"), speaker(item), item.number("confidence", 0, 1, 1))
        for item in top.children("words")
    ]
    return Result(
        Recording(recording.text("name"), recording.number("duration", 0, LATEST)),
        Models({role: models.text(role) for role in models.value}),
        tuple(speakers.values()),
        tuple(turns),
        tuple(events),
        tuple(words),
    )


def read(path: Path) -> list[Result]:
    """One result, a list of them, or one after the other as several inputs print them."""
    text, decoder = read_text(path), json.JSONDecoder()
    values: list[object] = []
    position = 0
    while (space := _SPACE.match(text, position)) and space.end() < len(text):
        try:
            value, position = decoder.raw_decode(text, space.end())
        except json.JSONDecodeError as error:
            raise FormatError(f"{path}, line {error.lineno}: not valid JSON ({error.msg})") from None
        except (RecursionError, ValueError):
            raise FormatError(f"{path} is not a result of quiparle") from None
        values += value if isinstance(value, list) else [value]
    if not values:
        raise FormatError(f"{path} is empty; a result of quiparle is expected")
    return [from_dict(value, str(path)) for value in values]
