"""Results as files.

The module of a format F has `render_F(result) -> str`, and `read_F(path) -> list[Result]` where it can be
read. A module is imported when it is first used, so that checking options stays instant.
"""

import importlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from quiparle.core import StrPath
from quiparle.core.errors import FormatError, UsageError
from quiparle.core.files import write_file
from quiparle.core.result import Result


@dataclass(frozen=True, slots=True)
class Format:
    """`joinable` formats can hold several recordings, one after the other; `audible` ones, the sound."""

    name: str
    module: str
    aliases: tuple[str, ...] = ()
    readable: bool = False
    joinable: bool = False
    audible: bool = False

    def function(self, verb: str) -> Callable[..., Any]:
        return getattr(importlib.import_module(f"{__name__}.{self.module}"), f"{verb}_{self.name}")


FORMATS = (
    Format("json", "native", ("jsonl",), readable=True, joinable=True),
    Format("rttm", "nist", readable=True, joinable=True),
    Format("uem", "nist", joinable=True),
    Format("seg", "nist", readable=True, joinable=True),
    Format("mdtm", "nist", readable=True, joinable=True),
    Format("etf", "nist", readable=True, joinable=True),
    Format("tsv", "spreadsheets", ("ina",), readable=True),
    Format("txt", "documents", ("text",)),
    Format("md", "documents", ("markdown",), joinable=True),
    Format("html", "view", ("htm",), audible=True),
    Format("srt", "subtitles"),
    Format("vtt", "subtitles", ("webvtt",)),
    Format("ctm", "nist", joinable=True),
    Format("stm", "nist", readable=True, joinable=True),
    Format("seglst", "native", ("seglst.json",)),
    Format("csv", "spreadsheets"),
    Format("textgrid", "tiers"),
    Format("eaf", "tiers"),
    Format("trs", "trs"),
    Format("audacity", "documents", ("audacity.txt", "labels", "labels.txt")),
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
    return found.function("render")(result, *((audio, stream) if found.audible else ()))


def read(path: StrPath) -> list[Result]:
    """One result for each recording in the file, whose suffix gives the format."""
    format = of_path(path)
    if format is None or not format.readable:
        suffixes = ", ".join(f".{format.name}" for format in FORMATS if format.readable)
        raise FormatError(f"{os.fspath(path)} cannot be read as a result; give a file ending in {suffixes}")
    return format.function("read")(Path(path))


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
