"""A recording as the answer to a player's request for a range of bytes.

Starlette's FileResponse serves ranges of files alone. To decode five hours into one would hold up the first
sound for 9 s, where decoding the range that is asked for takes 0.1 s.
"""

import re
import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from starlette.responses import Response, StreamingResponse

from quiparle.audio import SAMPLE_RATE
from quiparle.audio.playback import SAMPLE_BYTES, Playback
from quiparle.core.errors import AudioError
from quiparle.core.text import one_line
from quiparle.library.recordings import Indexed

# Players ask for "the rest" and then stop reading. Short answers leave no connection hanging on them.
PIECE = 1 << 19
_KEPT_OPEN = 4
_RANGE = re.compile(r"bytes=(?:([0-9]{1,18})-([0-9]{0,18})|-([0-9]{1,18}))")
_WAV_HEADER = struct.Struct("<4sI8sIHHIIHH4sI")


@dataclass(frozen=True, slots=True)
class _Body:
    media_type: str
    size: int
    read: Callable[[int, int], bytes]  # from one offset to another


def _read_file(path: Path, start: int, end: int) -> bytes:
    with path.open("rb") as file:
        file.seek(start)
        return file.read(end - start)


def _read_wav(playback: Playback, start: int, end: int) -> bytes:
    data_size = playback.length * SAMPLE_BYTES
    # From 37 hours on, a size does not fit; the largest value means "to the end".
    outer, inner = (min(size, 0xFFFFFFFF) for size in (data_size + _WAV_HEADER.size - 8, data_size))
    layout = 1, 1, SAMPLE_RATE, SAMPLE_RATE * SAMPLE_BYTES, SAMPLE_BYTES, 8 * SAMPLE_BYTES
    header = _WAV_HEADER.pack(b"RIFF", outer, b"WAVEfmt ", 16, *layout, b"data", inner)
    first, odd = divmod(max(0, start - len(header)), SAMPLE_BYTES)
    last = -(-max(0, end - len(header)) // SAMPLE_BYTES)
    return (header[start:] + playback.read(first, last - first)[odd:])[: end - start]


def _answer(body: _Body, wanted: str) -> Response:
    headers = {"accept-ranges": "bytes"}
    if not (found := _RANGE.fullmatch(wanted)):
        pieces = (body.read(at, min(at + PIECE, body.size)) for at in range(0, body.size, PIECE))
        return StreamingResponse(pieces, 200, headers | {"content-length": str(body.size)}, body.media_type)
    first, last, tail = found.groups()
    start = int(first) if first else max(0, body.size - int(tail))
    end = min(int(last) + 1 if last else body.size, body.size, start + PIECE)
    if start >= end:
        return Response(status_code=416, headers={"content-range": f"bytes */{body.size}"})
    headers["content-range"] = f"bytes {start}-{end - 1}/{body.size}"
    return Response(body.read(start, end), 206, headers, body.media_type)


class Sounds:
    """Keeps the last few recordings open."""

    def __init__(self) -> None:
        # A file that has changed has another stamp, and is opened anew.
        self._open = lru_cache(_KEPT_OPEN)(lambda stamp, *recording: Playback(*recording))

    def answer(self, recording: Indexed, wanted: str, converted: bool) -> Response:
        """The file as it is where that is safe, else a WAV that is decoded as it is asked for."""
        path = Path(recording.path)
        if not path.is_file():
            raise AudioError(f"{one_line(str(path))} is not there; connect its drive, or index its new place")
        status = path.stat()
        stamp = status.st_ino, status.st_size, status.st_mtime_ns
        playback = self._open(stamp, path, recording.stream, recording.duration)
        if playback.native_type and not converted:
            body = _Body(playback.native_type, status.st_size, partial(_read_file, path))
        else:
            size = _WAV_HEADER.size + playback.length * SAMPLE_BYTES
            body = _Body("audio/wav", size, partial(_read_wav, playback))
        try:
            return _answer(body, wanted)
        except (AudioError, OSError):
            self._open.cache_clear()  # a decoder that has failed has lost its place
            raise
