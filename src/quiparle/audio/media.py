"""A file, pipe or file object as a container that FFmpeg reads, and the choice among its audio streams."""

import io
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO, cast

import av
from av.container import InputContainer
from av.stream import Disposition

from quiparle.audio.headers import corrected_extent, ogg_links
from quiparle.core.errors import AudioError, UsageError, log
from quiparle.core.paths import unreadable

MAX_PIPED_BYTES = 8 * 10**9

_ALTERNATIVE = (
    Disposition.dub | Disposition.comment | Disposition.visual_impaired | Disposition.hearing_impaired
)


class _View(io.RawIOBase):
    """Part of a file, with a position of its own. FFmpeg sees of its name only the suffix."""

    def __init__(self, file: BinaryIO, start: int, end: int, suffix: str) -> None:
        self.name = f"input{suffix}" if suffix[1:].isalnum() else "input"
        self._file, self._start, self._size, self._position = file, start, end - start, 0

    def seekable(self) -> bool:
        return True

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            return -1  # a damaged index points anywhere, and FFmpeg copes with a refusal
        self._position = position
        return position

    def read(self, size: int = -1) -> bytes:
        size = min(size, self._size - self._position)
        if size <= 0:
            return b""
        self._file.seek(self._start + self._position)
        data = self._file.read(size)
        self._position += len(data)
        return data


class Media:
    """The bytes of a recording. `label` names it in messages, and `name` in results."""

    def __init__(self, source: str | os.PathLike[str] | BinaryIO, cleanup: ExitStack) -> None:
        if source == "-":
            self.label, path = "standard input", Path("stdin")
        else:
            given = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
            self.label = os.fsdecode(given) if isinstance(given, str | bytes | os.PathLike) else "audio"
            path = Path(self.label)
        self.label = _printable(self.label)
        self.name, self._suffix = _printable(path.stem), path.suffix
        try:
            self._file = self._seekable(self._binary_file(source, cleanup), cleanup)
            start = self._file.tell()
            self.size = self._file.seek(0, os.SEEK_END) - start
            self._bounds = [start, start + self.size]
            self._is_wav = self.view().read(12)[8:] == b"WAVE"
            self.wav = corrected_extent(self.view())
            ends = [*ogg_links(self.view()), self.wav.end if self.wav else self.size]
        except OSError as error:
            raise unreadable(self.label, error) from error
        if self.size <= 0:
            raise AudioError(f"{self.label} is empty")
        self._bounds = [start + end for end in ends]

    def not_audio(self) -> AudioError:
        return AudioError(f"{self.label} is not an audio or video file, or is too damaged to read")

    def open(self, link: int = 0) -> InputContainer:
        options = {"protocol_whitelist": "none"}  # a playlist must reach neither the network nor other files
        if self._is_wav:
            # FFmpeg searches 32 packets for compressed audio posing as PCM: with large ones, for 0.3 s.
            options |= {"max_size": str(1 << 16), "max_probe_packets": "1"}
        if self.wav:
            options["ignore_length"] = "1"
        try:
            return av.open(
                self.view(link),
                "r",
                container_options=options,
                metadata_errors="replace",
                buffer_size=1 << 18,
            )
        except av.FFmpegError as error:
            raise self.not_audio() from error
        except OSError as error:
            raise unreadable(self.label, error) from error

    def view(self, link: int = 0) -> BinaryIO:
        return cast(BinaryIO, _View(self._file, self._bounds[link], self._bounds[link + 1], self._suffix))

    def links(self) -> Iterator[tuple[InputContainer, BinaryIO]]:
        """Each container in turn, with its bytes. Only a chain of Ogg files has more than one."""
        for link in range(len(self._bounds) - 1):
            try:
                container = self.open(link)
            except AudioError as error:
                if not link or not isinstance(error.__cause__, av.FFmpegError):
                    raise
                continue  # a recording of a stream may stop within the header of a link
            with container:
                yield container, self.view(link)

    def _binary_file(self, source: str | os.PathLike[str] | BinaryIO, cleanup: ExitStack) -> BinaryIO:
        if source == "-":
            if sys.stdin is None or sys.stdin.isatty():
                raise UsageError('"-" reads audio from standard input, but nothing is piped in')
            return sys.stdin.buffer
        if isinstance(source, str | os.PathLike):
            if Path(source).is_dir():
                raise AudioError(f"{self.label} is a folder; name the files in it")
            return cleanup.enter_context(Path(source).open("rb"))
        if isinstance(source, io.TextIOBase) or not hasattr(source, "read"):
            raise UsageError(
                f"audio is a path, a file opened in binary mode or a NumPy array, not {type(source).__name__}"
            )
        return source

    def _seekable(self, file: BinaryIO, cleanup: ExitStack) -> BinaryIO:
        """The file itself or, of a pipe, a temporary copy: an MP4 may have its index at the end."""
        if hasattr(file, "seekable") and file.seekable():
            return file
        copy = cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        while data := file.read(1 << 20):
            copy.write(data)
            if copy.tell() > MAX_PIPED_BYTES:
                limit = f"{MAX_PIPED_BYTES / 1e9:g} GB"
                raise AudioError(f"{self.label} is over the limit of {limit} for a pipe; save it as a file")
        copy.seek(0)
        return copy


def _printable(name: str) -> str:
    """Bytes of a file name that are not text would break every UTF-8 output."""
    return name.encode(errors="surrogateescape").decode(errors="replace")


def choose_streams(container: InputContainer, wanted: int | None, label: str) -> list[int]:
    """Which audio streams to read, numbered from 0 among the audio streams."""
    streams = container.streams.audio
    if not streams:
        raise AudioError(f"{label} has no audio track")
    numbers = range(len(streams))
    if wanted is not None and wanted not in numbers:
        choices = f"its audio streams are 0 to {numbers[-1]}" if numbers[-1] else "its only one is 0"
        raise AudioError(f"{label} has no audio stream {wanted}; {choices}")
    readable = [n for n in numbers if wanted in (None, n) and streams[n].codec_context is not None]
    if not readable:
        raise AudioError(f"{label} has audio in a codec that FFmpeg cannot decode")
    if len(readable) == 1:
        return readable
    if _are_microphones([streams[n] for n in readable]):
        log.warning(f"{label} has {len(readable)} mono audio streams: mixing them; pick one with --stream N")
        return readable
    chosen = min(readable, key=lambda n: _reluctance(streams[n]))
    log.warning(
        f"{label} has {len(streams)} audio streams: using stream {chosen}, as a player would; "
        f"pick another with --stream N (0 to {numbers[-1]})"
    )
    return [chosen]


def _reluctance(stream: av.AudioStream) -> tuple[bool, bool]:
    return not stream.disposition & Disposition.default, bool(stream.disposition & _ALTERNATIVE)


def _are_microphones(streams: list[av.AudioStream]) -> bool:
    """Mono tracks are heard together, unless they are marked as translations or commentaries."""
    languages = {stream.language for stream in streams} - {None, "und"}
    return len(languages) <= 1 and all(
        stream.channels == 1 and not stream.disposition & _ALTERNATIVE for stream in streams
    )
