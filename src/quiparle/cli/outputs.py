"""Where results and lists go: the options that the commands share, checked before any work starts."""

import argparse
import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from quiparle import formats
from quiparle.core import StrPath
from quiparle.core.errors import OutputError, UsageError
from quiparle.core.files import check_writable, write_file
from quiparle.core.paths import distinct_stems, stem_of
from quiparle.core.result import Result
from quiparle.core.text import folded, shown, utf8
from quiparle.core.timeline import clock

_LIST_FORMATS = ("table", "csv", "json")
_TIMES = {"start", "end", "duration", "enrolled", "talk_time"}


def add_listing_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=_LIST_FORMATS, help="default: that of -o's suffix, else table")
    parser.add_argument("-o", "--output", metavar="FILE", help="write the list to this file")
    parser.add_argument("--overwrite", action="store_true", help="replace files that already exist")


def _table(rows: Sequence[Mapping[str, Any]], columns: Sequence[str], encoding: str) -> str:
    from quiparle.core.tables import aligned

    def cell(column: str, value: Any) -> str:
        if value is None or isinstance(value, str):
            return shown(value or "", encoding)
        if isinstance(value, bool):
            return "yes" if value else "no"
        return clock(value) if column in _TIMES else f"{value:.1%}" if column == "share" else str(value)

    lines = [
        [column.replace("_", " ") for column in columns],
        *([cell(key, row[key]) for key in columns] for row in rows),
    ]
    numeric = [number for number, column in enumerate(columns) if type(rows[0][column]) in (int, float)]
    return "".join(f"{line}\n" for line in aligned(lines, numeric))


class Listing:
    """Where a list goes, checked before the work is done."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        from quiparle.library.store import Store

        self._file: str | None = None if arguments.output == "-" else arguments.output
        self._overwrite: bool = arguments.overwrite
        suffix = (self._file or "").rpartition(".")[2].lower()
        self._format = arguments.format or (suffix if suffix in _LIST_FORMATS else "table")
        if self._file:
            check_writable(self._file, self._overwrite, [Store(arguments.library).path])

    def emit(
        self, items: Sequence[object], columns: Sequence[str], empty: str, wide: Sequence[str] = ()
    ) -> None:
        """`empty` is the notice for a list without rows. A table leaves out the `wide` columns."""
        import json

        from quiparle.core.tables import csv_table

        rows = [{column: getattr(item, column) for column in columns} for item in items]
        if not rows:
            print(f"note: {empty}", file=sys.stderr)
        if self._format == "json":
            lines = (json.dumps(row, ensure_ascii=False) for row in rows)
            text = "[" + ",\n ".join(lines) + "]\n"
        elif self._format == "csv":
            text = csv_table(columns, (row.values() for row in rows))
        else:
            encoding = "utf-8" if self._file else sys.stdout.encoding or "utf-8"
            text = _table(rows, [key for key in columns if key not in wide], encoding) if rows else ""
        if self._file:
            write_file(self._file, text, overwrite=self._overwrite)
        elif self._format == "table":
            print(text, end="")
        else:
            print_text(text)


def add_output_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("output", "With none of these, a readable summary is printed.")
    group.add_argument(
        "-o",
        "--output",
        action="append",
        default=[],
        metavar="FILE",
        help="write to this file, in the format of its suffix (repeatable)",
    )
    group.add_argument(
        "--output-dir", metavar="DIR", help="write DIR/STEM.F for each input (default F: json)"
    )
    group.add_argument(
        "--format",
        action="append",
        default=[],
        metavar="F",
        help=f"one of {formats.NAMES}; alone, prints to standard output; repeatable with --output-dir",
    )
    group.add_argument("--overwrite", action="store_true", help="replace files that already exist")


def print_text(text: str) -> None:
    """Print a format, which is UTF-8 whatever the terminal's encoding."""
    sys.stdout.flush()
    sys.stdout.buffer.write(utf8(text))
    sys.stdout.buffer.flush()


class Outputs:
    """The destinations of each input's result. Making it raises whatever can be foreseen.

    No output may be one of the `inputs`, or one of the files that are `also_read`.
    """

    def __init__(
        self, arguments: argparse.Namespace, inputs: Sequence[str], also_read: Sequence[str] = ()
    ) -> None:
        self._overwrite: bool = arguments.overwrite
        self._several = len(inputs) > 1
        self._stems = distinct_stems(inputs)
        self._folder = None if arguments.output_dir is None else Path(arguments.output_dir)
        self._suffixes = list(dict.fromkeys(name.removeprefix(".") for name in arguments.format))
        chosen = [formats.named(name) for name in self._suffixes]
        if self._folder is None and len(chosen) > 1:
            raise UsageError("several formats need --output-dir, or one -o for each")
        if self._several and set(arguments.output) - {"-"}:
            raise UsageError("-o takes the result of one input; for several, use --output-dir DIR --format F")
        if len(self._stems) < len(inputs) and (self._folder or chosen):
            twice = next(source for source in inputs if inputs.count(source) > 1)
            raise UsageError(f"{twice} is given twice; give each input once")

        self._files: list[tuple[str, formats.Format]] = []
        self._printed = chosen[0] if chosen and not arguments.output and self._folder is None else None
        for path in arguments.output:
            # --format overrules the suffix of a lone -o; with other outputs, it only fills in for none.
            lone = len(arguments.output) == 1 and self._folder is None
            name = chosen[0].name if chosen and (lone or formats.of_path(path) is None) else None
            if path == "-":
                self._printed = formats.named(name or "json")
            else:
                self._files.append((path, formats.format_for(path, name)))
        if self._printed and self._several and not self._printed.joinable:
            raise UsageError(f"{self._printed.name} holds one recording; for several, add --output-dir DIR")
        self._summaries = 0
        self._check([*inputs, *also_read])

    def _targets(self, source: str) -> list[tuple[str, formats.Format]]:
        if self._folder is None:
            return self._files
        return self._files + [
            (str(self._folder / f"{self._stems[source]}.{suffix}"), formats.named(suffix))
            for suffix in self._suffixes or ["json"]
        ]

    def _check(self, inputs: Sequence[str]) -> None:
        # Indexed by inode, so that rewriting the results of a whole archive is not quadratic.
        by_inode: dict[int | None, list[str]] = {}
        for source in inputs:
            by_inode.setdefault(_inode(source), []).append(source)
        seen = set()
        for source in self._stems:
            for index, (path, _) in enumerate(self._targets(source)):
                if (key := folded(os.path.realpath(path))) in seen:
                    raise UsageError(f"{path} would be written twice; give each output its own name")
                seen.add(key)
                suspects = by_inode.get(_inode(path), []) + by_inode.get(-1, [])
                check_writable(path, self._overwrite, suspects, parents=index >= len(self._files))

    def emit(
        self, source: str, result: Result, audio: StrPath | None = None, stream: int | None = None
    ) -> None:
        """Write or print the result of one of the inputs. A report plays that `stream` of `audio`."""
        if self._stems[source] != stem_of(source) == result.recording.name:
            # Two recordings of one name would run together in RTTM and in scoring.
            result = replace(result, recording=replace(result.recording, name=self._stems[source]))
        if self._folder is not None:
            try:
                self._folder.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise OutputError(f"the folder {self._folder} cannot be made: {error.strerror}") from None
        targets = self._targets(source)
        for path, format in targets:
            formats.write(
                result, path, format=format.name, overwrite=self._overwrite, audio=audio, stream=stream
            )
        if self._printed and self._printed.name == "json" and self._several:
            from quiparle.formats.native import render_line

            print_text(render_line(result))
        elif self._printed:
            print_text(formats.render(result, self._printed.name, audio=audio, stream=stream))
        elif not targets:
            from quiparle.formats.summary import summarise

            text = summarise(result, shutil.get_terminal_size().columns, sys.stdout.encoding or "utf-8")
            print("\n" * bool(self._summaries) + text, end="", flush=True)
            self._summaries += 1


def _inode(path: str) -> int | None:
    """-1 for standard input, which may be any file; None for what does not exist."""
    try:
        return -1 if path == "-" else Path(path).stat().st_ino
    except OSError:
        return None
