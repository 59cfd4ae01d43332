"""The functions that the page may call, and the arguments that each takes."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from typing import Annotated, Any

import msgspec

from quiparle.api import archive, voices
from quiparle.core import StrPath
from quiparle.core.errors import UsageError
from quiparle.core.timeline import Span
from quiparle.formats.view import view_data


def _merge(who: str, into: str, library: StrPath | None) -> object:
    return voices.merge_voices(who, into=into, library=library)


def _forget(who: str, library: StrPath | None) -> None:
    voices.forget_voices(who, library=library)


def _stretches(passages: list[Span], turns: list[Span]) -> list[Span]:
    """One person's passages, each grown to the edges of its turns unless another passage lies between.

    turns      [---------------------]
    passages      [-----]   [-----]
    stretches  [--------]   [--------]
    """
    starts, ends = [start for start, _ in turns], [end for _, end in turns]
    found = []
    for index, (start, end) in enumerate(passages):
        first, last = bisect_right(ends, start), bisect_left(starts, end) - 1
        if first <= last:
            if index == 0 or passages[index - 1][1] <= starts[first]:
                start = min(start, starts[first])
            if index + 1 == len(passages) or passages[index + 1][0] >= ends[last]:
                end = max(end, ends[last])
        found.append((start, end))
    return found


def recording_view(which: int, *, library: StrPath | None = None) -> dict[str, Any]:
    """The data of the recording view, with the file's `path`.

    Each passage has the `stretch` of time that goes with it when it is given to somebody else.
    """
    view = view_data(archive.export(which, library=library))
    by_lane: dict[int, list[dict[str, Any]]] = {}
    for passage in view["passages"]:
        by_lane.setdefault(passage["lane"], []).append(passage)
    for lane, own in by_lane.items():
        stretches = _stretches([(one["start"], one["end"]) for one in own], view["lanes"][lane]["spans"])
        for passage, stretch in zip(own, stretches, strict=True):
            passage["stretch"] = stretch
    return view | {"path": archive.recording(which, library=library).path}


LARGEST_NUMBER = 2**31 - 1
_Number = Annotated[int, msgspec.Meta(ge=0, le=LARGEST_NUMBER)]
_Seconds = Annotated[float, msgspec.Meta(ge=0, le=LARGEST_NUMBER)]
_PAGED = {"limit": _Number, "offset": _Number}
# A recording is only ever given by number: a text could be a path.
_STRETCH = {"which": _Number, "start": _Seconds, "end": _Seconds, "who": str}


def _taking(function: Callable[..., object], **types: Any) -> tuple[Callable[..., object], Any]:
    """The function, and the decoder of its arguments. One that may be null may be left out."""
    declared = [(key, kind, None if kind == str | None else msgspec.NODEFAULT) for key, kind in types.items()]
    arguments = msgspec.defstruct("Arguments", declared, kw_only=True, forbid_unknown_fields=True)
    return function, msgspec.json.Decoder(arguments)


CALLS = {
    "recordings": _taking(archive.recordings, matching=str, **_PAGED),
    "view": _taking(recording_view, which=_Number),
    "find": _taking(archive.find, text=str | None, who=str | None, **_PAGED),
    "voices": _taking(voices.voices, named=bool, **_PAGED),
    "voice": _taking(voices.voice, who=str),
    "samples": _taking(archive.samples, who=str, **_PAGED),
    "rename": _taking(voices.rename_voice, who=str, name=str | None),
    "merge": _taking(_merge, who=str, into=str),
    "forget": _taking(_forget, who=str),
    "detach": _taking(archive.detach, which=_Number, who=str, to=str | None),
    "reassign": _taking(archive.reassign, **_STRETCH, to=str | None),
    "correct": _taking(archive.correct_words, **_STRETCH, text=str),
}


def call(name: str, body: bytes, library: StrPath | None) -> object:
    function, decoder = CALLS[name]
    try:
        arguments = decoder.decode(body)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise UsageError(f"the arguments of {name} are not valid: {error}") from None
    return function(**msgspec.structs.asdict(arguments), library=library)
