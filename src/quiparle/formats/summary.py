"""A result at a glance, for a terminal."""

import textwrap
from collections import defaultdict

from rich.cells import cell_len, chop_cells, set_cell_size

from quiparle.core.result import Result, extent, genders_by_label, heard, labels
from quiparle.core.tables import aligned
from quiparle.core.text import shown
from quiparle.core.timeline import Span, clock, length, union
from quiparle.formats.passages import kinds_to_show, passages

_BLOCKS, _ASCII = "·▂▅█", ".-=#"  # none of a cell's time, some, much, most
_SHORTEST_LANE = 12


def _lane(spans: list[Span], duration: float, width: int, shades: str) -> str:
    filled = [0.0] * width
    for start, end in spans:
        left, right = start / duration * width, end / duration * width
        for cell in range(int(left), min(int(right) + 1, width)):
            filled[cell] += min(right, cell + 1) - max(left, cell)
    return "".join(shades[(share > 1e-6) + (share > 1 / 3) + (share > 2 / 3)] for share in filled)


def _rows(result: Result) -> list[tuple[list[str], list[Span]]]:
    """The cells and the spans of each lane: the people, who share the talk time, then the music."""
    label = labels(result)
    turns = defaultdict(list)
    for turn in result.turns:
        turns[label[turn.speaker]].append((turn.start, turn.end))
    talk = {who: union(spans) for who, spans in turns.items()}
    genders = genders_by_label(result)
    total = sum(map(length, talk.values())) or 1.0
    rows = [
        ([who, genders.get(who) or "", clock(round(length(spans))), f"{length(spans) / total:.0%}"], spans)
        for who, spans in talk.items()
    ]
    for kind in kinds_to_show(result):
        if spans := heard(result, kind):
            rows.append(([f"({kind})", "", clock(round(length(spans))), ""], spans))
    return rows


def _table(result: Result, width: int, encoding: str) -> list[str]:
    rows = _rows(result)
    table = [["speaker", "gender", "time", "share"]]
    table += [[shown(cell, encoding) for cell in cells] for cells, _ in rows]
    sizes = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    others = sum(sizes[1:]) + 2 * len(sizes)
    sizes[0] = min(sizes[0], max(8, (width - others) // 2))
    room = width - others - sizes[0]
    duration = extent(result) or 1.0
    lanes = [""] * len(table)
    if room >= _SHORTEST_LANE:
        shades = _BLOCKS if shown(_BLOCKS, encoding) == _BLOCKS else _ASCII
        lanes = ["0:00" + clock(duration).rjust(room - 4)]
        lanes += [_lane(spans, duration, room, shades) for _, spans in rows]
    lines = []
    for (name, *cells), lane in zip(table, lanes, strict=True):
        first, *rest = chop_cells(name, sizes[0]) or [""]
        lines += [[set_cell_size(first, sizes[0]), *cells, lane], *([more, "", "", "", ""] for more in rest)]
    return aligned(lines, right=(2, 3))


def _details(result: Result, width: int, encoding: str) -> list[str]:
    if result.words:
        lines = []
        for passage in passages(result):
            text = shown(f"[{clock(passage.start)}] {passage.label}: {passage.text}", encoding)
            fitting = max(10, width * len(text) // cell_len(text))  # wide characters take two cells
            lines += textwrap.wrap(text, fitting, subsequent_indent="    ", break_on_hyphens=False)
        return lines
    if result.turns:
        return []
    return [f"{clock(event.start):>8} to {clock(event.end):>8}  {event.kind}" for event in result.events]


def summarise(result: Result, width: int = 80, encoding: str = "utf-8") -> str:
    """Plain text for a terminal of that many columns, in characters that its encoding has."""
    label = labels(result)
    count = len({label[turn.speaker] for turn in result.turns})
    found = (
        f"{count} speaker{'s' * (count != 1)}" if count or heard(result, "speech") else "no speakers found"
    )
    title = f"{shown(result.recording.name, encoding)}: {clock(result.recording.duration)}, {found}"
    table = _table(result, width, encoding) if _rows(result) else []
    parts = [[title], table, _details(result, width, encoding)]
    return "\n\n".join("\n".join(part) for part in parts if part) + "\n"
