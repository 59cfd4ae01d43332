"""Praat's TextGrid, in its long text form."""

from quiparle.formats.tiers import Tier, tiers
from quiparle.formats.times import extent, milliseconds
from quiparle.result import Result


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _bounds(start: int, end: int, depth: int) -> list[str]:
    return [f"{'    ' * depth}{name} = {time / 1000:.3f} " for name, time in (("xmin", start), ("xmax", end))]


def _filled(tier: Tier, last: int) -> list[tuple[int, int, str]]:
    """Praat wants an empty interval in every gap."""
    filled, before = [], 0
    for start, end, text in [*tier.intervals, (last, last, "")]:
        filled += [(before, start, ""), (start, end, text)]
        before = end
    return [(start, end, text) for start, end, text in filled if end > start]


def render(result: Result) -> str:
    found = tiers(result)
    last = max(1, milliseconds(extent(result)), *(tier.intervals[-1][1] for tier in found if tier.intervals))
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *_bounds(0, last, 0)]
    lines += ["tiers? <exists> ", f"size = {len(found)} ", "item []: "]
    for number, tier in enumerate(found, 1):
        intervals = _filled(tier, last)
        lines += [f"    item [{number}]:", '        class = "IntervalTier" ']
        lines += [f"        name = {_quoted(tier.name)} ", *_bounds(0, last, 2)]
        lines.append(f"        intervals: size = {len(intervals)} ")
        for index, (start, end, text) in enumerate(intervals, 1):
            lines += [f"        intervals [{index}]:", *_bounds(start, end, 3)]
            lines.append(f"            text = {_quoted(text)} ")
    return "\n".join(lines) + "\n"
