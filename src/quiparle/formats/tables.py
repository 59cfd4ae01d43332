"""Users' tables, as spreadsheets save them."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import islice

from quiparle.errors import FormatError
from quiparle.formats.files import StrPath
from quiparle.formats.text import read_text

HEADER_WITHIN = 20  # lines: titles and notes may stand above the header


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:  # a quotation mark that belongs to the text
        return line.split(delimiter)


def _rows(path: StrPath, lines: list[str], skip: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    if delimiter == "\t":  # most programs write these without quoting, so a quote never joins two lines
        yield from enumerate((_cells(line, delimiter) for line in lines[skip:]), skip + 1)
        return
    body = io.StringIO("\n".join(lines[skip:]))
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = skip + 1
    try:
        for cells in reader:
            yield number, cells
            number = skip + reader.line_num + 1
    except csv.Error:
        raise FormatError(f"{path}, line {number}: a quotation mark is not closed; double it") from None


def _names(cells: list[str]) -> list[str]:
    return [cell.strip().lower() for cell in cells]


def _header(path: StrPath, lines: list[str], required: Sequence[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(islice(lines, HEADER_WITHIN), 1):
        delimiter = max(",;\t", key=lambda delimiter: len(_cells(line, delimiter)))
        names = _names(_cells(line, delimiter))
        if any(names) and set(required) <= set(names):
            for name in filter(None, names):
                if names.count(name) > 1:
                    raise FormatError(f'{path}, line {number}: two columns are called "{name}"; rename one')
            return number, delimiter, names
    raise FormatError(
        f"{path} has no header: a line that names the columns, with {', '.join(required)} among them"
    )


def read_table(path: StrPath, required: Sequence[str]) -> list[tuple[int, dict[str, str]]]:
    """The rows under the header, each with its line number, as stripped cells by lower-case column name.

    Cells are separated by commas, semicolons or tabs. Every row has every column, and no `required` cell is
    empty. Titles above the header, empty rows, `#` comments and repeats of the header are passed over.
    """
    lines = read_text(path).split("\n")
    skip, delimiter, names = _header(path, lines, required)
    table = []
    for number, raw in _rows(path, lines, skip, delimiter):
        cells = [cell.strip() for cell in raw]
        comment = cells and cells[0].startswith("# ") and not any(cells[1:])
        if not any(cells) or comment or _names(cells) == names:
            continue
        if any(cells[len(names) :]):
            raise FormatError(
                f"{path}, line {number}: {len(cells)} cells under {len(names)} columns; "
                "put quotation marks around a cell that holds the separator"
            )
        cells += [""] * (len(names) - len(cells))
        row = {name: cell for name, cell in zip(names, cells, strict=False) if name}
        for name in required:
            if not row[name]:
                raise FormatError(f'{path}, line {number}: "{name}" is empty; fill it in or remove the row')
        table.append((number, row))
    return table
