"""The table of transition weights for the `hmm` strategy."""

import math
import re

from quiparle.errors import FormatError
from quiparle.formats.labels import one_line
from quiparle.formats.tables import read_table
from quiparle.options import StrPath
from quiparle.tracking.strategies import PAPER_WEIGHTS, Weights

_ROWS = ("speech", "non-speech", "target")
_COLUMNS = ("speech", "non-speech", "same target", "another target")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


def read_weights(path: StrPath) -> Weights:
    """From a file, or the published ones for "paper"."""
    if path == "paper":
        return PAPER_WEIGHTS
    rows: dict[str, tuple[float, ...]] = {}
    for line, row in read_table(path, required=["from", *_COLUMNS]):
        state = row["from"].lower().removeprefix("a ")
        if state not in _ROWS or state in rows:
            raise FormatError(
                f'{path}, line {line}: "{one_line(row["from"])}" is not a row; '
                f"give each of {', '.join(_ROWS)} once"
            )
        if unclear := [row[column] for column in _COLUMNS if _THOUSANDS.fullmatch(row[column])]:
            raise FormatError(
                f"{path}, line {line}: {unclear[0]} can be read in two ways; "
                "write it without the separator, or with a fourth decimal"
            )
        try:
            rows[state] = weights = tuple(float(row[column].replace(",", ".")) for column in _COLUMNS)
        except ValueError:
            raise FormatError(f"{path}, line {line}: every weight must be a number") from None
        if not all(0 <= weight < math.inf for weight in weights) or not (weights[0] or weights[1]):
            raise FormatError(
                f"{path}, line {line}: weights must be 0 or more, and not both 0 for speech and non-speech"
            )
    if missing := [state for state in _ROWS if state not in rows]:
        raise FormatError(f'{path} has no row "{missing[0]}"; add it')
    return tuple(rows[state] for state in _ROWS)
