"""The audio and video files in folders."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from quiparle.errors import AudioError, QuiparleError
from quiparle.formats.labels import one_line
from quiparle.options import StrPath

OnError = Callable[[QuiparleError], None]
"""Called with each input that fails, after which the others go on."""

_MEDIA = re.compile(
    r"(?is)[^.].*\.("
    r"3g2|3ga|3gp|aac|ac3|aif|aifc|aiff|amr|ape|asf|au|avi|awb|bwf|caf|dss|dts|dv|eac3|flac|flv|gsm|m2t|"
    r"m2ts|m4a|m4b|m4v|mka|mkv|mov|mp2|mp3|mp4|mpa|mpc|mpeg|mpg|mpga|mts|mxf|oga|ogg|ogv|opus|ra|rf64|rm|"
    r"snd|sph|spx|ts|tta|vob|w64|wav|wave|weba|webm|wma|wmv|wv)"
)
_SYSTEM_FOLDERS = {"$RECYCLE.BIN", "System Volume Information", "lost+found", "__MACOSX", "@eaDir"}


def stop(error: QuiparleError) -> None:
    """The `OnError` that lets nothing go on."""
    raise error


def unreadable(path: str | Path, error: OSError) -> AudioError:
    if isinstance(error, FileNotFoundError):
        return AudioError(f"{one_line(str(path))} does not exist")
    return AudioError(f"{one_line(str(path))} cannot be read: {(error.strerror or str(error)).lower()}")


def is_folder(path: StrPath) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 (Path's own raises on a name that is too long or out of reach)


def is_there(path: StrPath) -> bool:
    return os.path.exists(path)  # noqa: PTH110 (likewise)


def media_in(folder: Path, on_error: OnError) -> Iterator[Path]:
    """In order of name, at any depth, less hidden files. Links are followed, to each folder once."""
    seen = set()
    for parent, folders, files in os.walk(
        folder, onerror=lambda error: on_error(unreadable(error.filename, error)), followlinks=True
    ):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in _SYSTEM_FOLDERS)
        for name in sorted(files):
            if _MEDIA.fullmatch(name):
                yield Path(parent, name)
