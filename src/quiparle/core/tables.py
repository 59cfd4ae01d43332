"""Tables: read as spreadsheets save them, and written for a spreadsheet or a terminal."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice

from quiparle.core import StrPath
from quiparle.core.errors import FormatError
from quiparle.core.text import one_line, read_text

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


# After a semicolon too, which starts a cell wherever decimals are written with a comma.
_FORMULA = re.compile(r"""(^|;)(?=[\s"]*[=+\-@＝＋－＠])""")


def _inert(text: str) -> str:
    return _FORMULA.sub(r"\1'", one_line(text))


def csv_table(columns: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    """Text stays text in a spreadsheet, even if it looks like a formula."""
    file = io.StringIO()
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_inert(value) if isinstance(value, str) else value for value in row] for row in rows)
    text = file.getvalue()
    return text if text.isascii() else "\ufeff" + text  # Excel reads UTF-8 only after this mark


def aligned(rows: Sequence[Sequence[str]], right: Collection[int]) -> list[str]:
    """Lines of cells in columns, for a terminal. The columns numbered in `right` are flush right.

    rich's own tables take 30 times as long: 3 s for 10,000 hits.
    """
    from rich.cells import cell_len

    columns = []
    for number, cells in enumerate(zip(*rows, strict=True)):
        sizes = list(map(cell_len, cells))
        width, pad = max(sizes), str.rjust if number in right else str.ljust
        columns.append([pad(cell, width + len(cell) - size) for cell, size in zip(cells, sizes, strict=True)])
    return ["  ".join(line).rstrip() for line in zip(*columns, strict=True)]
