"""CSV: a row for each passage or turn, and for each stretch of music."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from quiparle.formats.drafts import has_bands
from quiparle.formats.labels import genders_by_label, labels, one_line
from quiparle.formats.passages import kinds_to_show, passages
from quiparle.formats.times import heard
from quiparle.result import Result

# After a semicolon too, which starts a cell wherever decimals are written with a comma.
_FORMULA = re.compile(r"""(^|;)(?=[\s"]*[=+\-@＝＋－＠])""")


def _cell(text: str) -> str:
    return _FORMULA.sub(r"\1'", one_line(text))


def table(columns: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    """Text stays text in a spreadsheet, even if it looks like a formula."""
    file = io.StringIO()
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_cell(value) if isinstance(value, str) else value for value in row] for row in rows)
    text = file.getvalue()
    return text if text.isascii() else "\ufeff" + text  # Excel reads UTF-8 only after this mark


def render(result: Result) -> str:
    label = labels(result)
    gender = genders_by_label(result)
    bands = {(turn.start, label[turn.speaker]): turn.band for turn in result.turns}
    known = has_bands(result) and not result.words  # a passage of words may span several turns
    rows: list[tuple[float, float, list[str]]] = [
        (
            p.start,
            p.end,
            ["speech", p.label, gender.get(p.label, ""), bands[p.start, p.label] if known else "", p.text],
        )
        for p in passages(result)
    ]
    rows += [
        (*times, [kind, "", "", "", ""]) for kind in kinds_to_show(result) for times in heard(result, kind)
    ]
    rows.sort(key=lambda row: row[0])
    return table(
        ["recording", "start", "end", "kind", "speaker", "gender", "band", "text"],
        ([result.recording.name, f"{start:.3f}", f"{end:.3f}", *cells] for start, end, cells in rows),
    )
