"""Results as files.

Each format is a module with `render(result) -> str`, and with `read(path) -> list[Result]` where it can be
read. A module is imported when it is first used, so that checking options stays instant.
"""

import importlib
import os
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from quiparle.errors import FormatError, UsageError
from quiparle.formats.files import StrPath, write_file
from quiparle.result import Result


@dataclass(frozen=True, slots=True)
class Format:
    """`joinable` formats can hold several recordings, one after the other; `audible` ones, the sound."""

    name: str
    module: str
    aliases: tuple[str, ...] = ()
    readable: bool = False
    joinable: bool = False
    audible: bool = False

    def load(self) -> ModuleType:
        return importlib.import_module(f"{__name__}.{self.module}")


FORMATS = (
    Format("json", "native", ("jsonl",), readable=True, joinable=True),
    Format("rttm", "rttm", readable=True, joinable=True),
    Format("uem", "uem", joinable=True),
    Format("seg", "seg", readable=True, joinable=True),
    Format("mdtm", "mdtm", readable=True, joinable=True),
    Format("etf", "etf", readable=True, joinable=True),
    Format("tsv", "tsv", ("ina",), readable=True),
    Format("txt", "txt", ("text",)),
    Format("md", "markdown", ("markdown",), joinable=True),
    Format("html", "view.report", ("htm",), audible=True),
    Format("srt", "srt"),
    Format("vtt", "vtt", ("webvtt",)),
    Format("ctm", "ctm", joinable=True),
    Format("stm", "stm", readable=True, joinable=True),
    Format("seglst", "seglst", ("seglst.json",)),
    Format("csv", "spreadsheet"),
    Format("textgrid", "textgrid"),
    Format("eaf", "eaf"),
    Format("trs", "trs"),
    Format("audacity", "audacity", ("audacity.txt", "labels", "labels.txt")),
)
NAMES = ", ".join(format.name for format in FORMATS)
_SPELLINGS = {name: format for format in FORMATS for name in (format.name, *format.aliases)}


def named(name: str) -> Format:
    try:
        return _SPELLINGS[name.lower().removeprefix(".")]
    except KeyError:
        raise UsageError(f'no format is called "{name}"; choose from {NAMES}') from None


def of_path(path: StrPath) -> Format | None:
    """The format that a file's suffix stands for. A double suffix, such as `.seglst.json`, comes first."""
    parts = Path(path).name.lower().split(".")[1:]
    return _SPELLINGS.get(".".join(parts[-2:])) or _SPELLINGS.get("".join(parts[-1:]))


def render(result: Result, format: str, *, audio: StrPath | None = None, stream: int | None = None) -> str:
    """`audio` is the recording's file and `stream` its audio stream, for a format that holds the sound."""
    found = named(format)
    text: str = found.load().render(result, audio, stream) if found.audible else found.load().render(result)
    return text


def read(path: StrPath) -> list[Result]:
    """One result for each recording in the file, whose suffix gives the format."""
    format = of_path(path)
    if format is None or not format.readable:
        suffixes = ", ".join(f".{format.name}" for format in FORMATS if format.readable)
        raise FormatError(f"{os.fspath(path)} cannot be read as a result; give a file ending in {suffixes}")
    results: list[Result] = format.load().read(Path(path))
    return results


def format_for(path: StrPath, format: str | None = None) -> Format:
    """The format to write a file in: the one that is named, else that of its suffix."""
    found = named(format) if format else of_path(path)
    if found is None:
        raise UsageError(f"the suffix of {os.fspath(path)} names no format; use one of {NAMES}, or --format")
    return found


def write(
    result: Result,
    path: StrPath,
    *,
    format: str | None = None,
    overwrite: bool = False,
    audio: StrPath | None = None,
    stream: int | None = None,
) -> None:
    text = render(result, format_for(path, format).name, audio=audio, stream=stream)
    write_file(path, text, overwrite=overwrite)
