"""JSON: quiparle's own, the one format that holds all of a result, and MeetEval's SegLST."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

from quiparle.core.errors import FormatError
from quiparle.core.result import Event, Result, Turn, Word
from quiparle.core.text import one_line, read_text
from quiparle.formats.passages import passages
from quiparle.formats.records import LATEST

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


def render_json(result: Result) -> str:
    """quiparle's own JSON, the one format that holds all of a result."""
    return "{" + ",\n ".join(f'"{key}": {dumps(value)}' for key, value in to_dict(result).items()) + "}\n"


def render_line(result: Result) -> str:
    """quiparle's own JSON, the one format that holds all of a result."""
    return dumps(to_dict(result)) + "\n"


def _tidied(value: dict[str, Any]) -> dict[str, Any]:
    """As people edit it: a null stands for the default, and a choice may be in any case."""
    return {
        key: item.strip().lower() if key in ("gender", "band", "kind") and isinstance(item, str) else item
        for key, item in value.items()
        if item is not None
    }


def _check(result: Result, source: str) -> None:
    """What the types leave unsaid: ranges, and that each id is one speaker's."""
    ids = Counter(speaker.id for speaker in result.speakers)

    def within(place: str, item: object, key: str, least: float, most: float) -> None:
        if (found := getattr(item, key, None)) is not None and not least <= found <= most:
            raise FormatError(
                f'{source}, {place}: "{key}" is {found:g}; it must be a number from {least:g} to {most:.0f}'
            )

    if len(ids) < len(result.speakers):
        raise FormatError(f'{source}, speakers: "id" must be different for each speaker')
    within("recording", result.recording, "duration", 0, LATEST)
    for key in "speakers", "turns", "events", "words":
        for index, item in enumerate(getattr(result, key)):
            within(place := f"{key}[{index}]", item, "start", 0, LATEST)
            within(place, item, "end", getattr(item, "start", 0), LATEST)
            within(place, item, "confidence", 0, 1)
            if hasattr(item, "speaker") and item.speaker not in ids:
                raise FormatError(f'{source}, {place}: "speaker" must be an id listed under "speakers"')


def _result(value: object, source: str) -> Result:
    import msgspec

    if not isinstance(value, dict) or not isinstance(version := value.get("format"), int | float):
        raise FormatError(f'{source} is not a result of quiparle: it has no "format" number')
    if version > VERSION:
        raise FormatError(f"{source} is in format {version}, newer than this quiparle reads; upgrade it")
    try:
        result = msgspec.convert(
            value, Result, dec_hook=lambda names, models: names(msgspec.convert(models, dict[str, str]))
        )
    except msgspec.ValidationError as error:
        raise FormatError(f"{source}: {one_line(str(error))}") from None
    _check(result, source)
    return result


def read_json(path: Path) -> list[Result]:
    """One result, a list of them, or one after the other as several inputs print them."""
    text, decoder = read_text(path), json.JSONDecoder(object_hook=_tidied)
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
    return [_result(value, str(path)) for value in values]


def render_seglst(result: Result) -> str:
    """SegLST, the JSON list of segments that CHiME and MeetEval use."""
    segments = [
        {
            "session_id": result.recording.name,
            "speaker": one_line(passage.label),
            "start_time": round(float(passage.start), 3),
            "end_time": round(float(passage.end), 3),
            "words": passage.text,
        }
        for passage in passages(result)
    ]
    return dumps(segments) + "\n"
