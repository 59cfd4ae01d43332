"""What the library's commands share: times as arguments, and lists as a table, CSV or JSON."""

import argparse
import json
import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from quiparle.cli import report
from quiparle.cli.outputs import print_text
from quiparle.formats.files import check_writable, write_file
from quiparle.formats.labels import shown
from quiparle.formats.times import clock

FORMATS = ("table", "csv", "json")
_TIMES = {"start", "end", "duration", "enrolled", "talk_time"}


class Failures:
    """Reports each input that fails, and remembers it for the exit status."""

    status = 0

    def __call__(self, error: Exception) -> None:
        report(error)
        self.status = 1


def seconds(text: str) -> float:
    if not re.fullmatch(r"([0-9]{1,3}:){0,2}([0-9]{1,9}\.?[0-9]*|\.[0-9]+)", text):
        raise argparse.ArgumentTypeError(f'"{text}" is not a time; give seconds, such as 83.5, or 1:23.5')
    return sum(float(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))


def say(line: str) -> None:
    print(shown(line, sys.stdout.encoding or "utf-8"))


def add_listing_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=FORMATS, help="default: that of -o's suffix, else table")
    parser.add_argument("-o", "--output", metavar="FILE", help="write the list to this file")
    parser.add_argument("--overwrite", action="store_true", help="replace files that already exist")


def _table(rows: Sequence[Mapping[str, Any]], columns: Sequence[str], encoding: str) -> str:
    from rich.cells import cell_len

    def cell(column: str, value: Any) -> str:
        if value is None or isinstance(value, str):
            return shown(value or "", encoding)
        if isinstance(value, bool):
            return "yes" if value else "no"
        return clock(value) if column in _TIMES else f"{value:.1%}" if column == "share" else str(value)

    padded = []
    for column in columns:
        cells = [column.replace("_", " "), *(cell(column, row[column]) for row in rows)]
        width, numeric = max(map(cell_len, cells)), type(rows[0][column]) in (int, float)
        gaps = [" " * (width - cell_len(text)) for text in cells]
        padded.append([gap + text if numeric else text + gap for gap, text in zip(gaps, cells, strict=True)])
    return "".join("  ".join(line).rstrip() + "\n" for line in zip(*padded, strict=True))


class Listing:
    """Where a list goes, checked before the work is done."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        from quiparle.library.store import Store

        self._file: str | None = None if arguments.output == "-" else arguments.output
        self._overwrite: bool = arguments.overwrite
        suffix = (self._file or "").rpartition(".")[2].lower()
        self._format = arguments.format or (suffix if suffix in FORMATS else "table")
        if self._file:
            check_writable(self._file, self._overwrite, [Store(arguments.library).path])

    def emit(
        self, items: Sequence[object], columns: Sequence[str], empty: str, wide: Sequence[str] = ()
    ) -> None:
        """`empty` is the notice for a list without rows. A table leaves out the `wide` columns."""
        from quiparle.formats.spreadsheet import table

        rows = [{column: getattr(item, column) for column in columns} for item in items]
        if not rows:
            print(f"note: {empty}", file=sys.stderr)
        if self._format == "json":
            lines = (json.dumps(row, ensure_ascii=False) for row in rows)
            text = "[" + ",\n ".join(lines) + "]\n"
        elif self._format == "csv":
            text = table(columns, (row.values() for row in rows))
        else:
            encoding = "utf-8" if self._file else sys.stdout.encoding or "utf-8"
            text = _table(rows, [key for key in columns if key not in wide], encoding) if rows else ""
        if self._file:
            write_file(self._file, text, overwrite=self._overwrite)
        elif self._format == "table":
            print(text, end="")
        else:
            print_text(text)
