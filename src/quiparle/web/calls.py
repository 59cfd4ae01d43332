"""The functions that the page may call, and the arguments that each takes."""

from collections.abc import Callable
from typing import Any

from quiparle.api import archive, voices
from quiparle.api.serving import recording_view
from quiparle.errors import UsageError
from quiparle.formats.files import encode
from quiparle.options import StrPath

Check = Callable[[Any], bool]


def _text(value: Any) -> bool:
    return isinstance(value, str) and encode(value).decode() == value  # JSON can hold half of a character


def _flag(value: Any) -> bool:
    return isinstance(value, bool)


def _seconds(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value < 2**31


def is_number(value: Any) -> bool:
    return isinstance(value, int) and _seconds(value)


def _maybe_text(value: Any) -> bool:
    return value is None or _text(value)


def _merge(who: str, into: str, library: StrPath | None) -> object:
    return voices.merge_voices(who, into=into, library=library)


def _forget(who: str, library: StrPath | None) -> None:
    voices.forget_voices(who, library=library)


_PAGED = {"limit": is_number, "offset": is_number}
# A recording is only ever given by number: a text could be a path.
_STRETCH = {"which": is_number, "start": _seconds, "end": _seconds, "who": _text}

CALLS: dict[str, tuple[Callable[..., object], dict[str, Check]]] = {
    "recordings": (archive.recordings, {"matching": _text, **_PAGED}),
    "view": (recording_view, {"which": is_number}),
    "find": (archive.find, {"text": _maybe_text, "who": _maybe_text, **_PAGED}),
    "voices": (voices.voices, {"named": _flag, **_PAGED}),
    "voice": (voices.voice, {"who": _text}),
    "samples": (archive.samples, {"who": _text, **_PAGED}),
    "rename": (voices.rename_voice, {"who": _text, "name": _maybe_text}),
    "merge": (_merge, {"who": _text, "into": _text}),
    "forget": (_forget, {"who": _text}),
    "detach": (archive.detach, {"which": is_number, "who": _text, "to": _maybe_text}),
    "reassign": (archive.reassign, {**_STRETCH, "to": _maybe_text}),
    "correct": (archive.correct_words, {**_STRETCH, "text": _text}),
}


def call(name: str, arguments: object, library: StrPath | None) -> object:
    function, checks = CALLS[name]
    if not isinstance(arguments, dict) or arguments.keys() - checks.keys():
        raise UsageError(f"{name} takes a JSON object with {', '.join(checks)}")
    for key, check in checks.items():
        if not check(arguments.get(key)):
            raise UsageError(f'the "{key}" of {name} is missing or not valid')
    return function(**{key: arguments.get(key) for key in checks}, library=library)
