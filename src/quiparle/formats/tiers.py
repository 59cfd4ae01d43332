"""A result as the tiers of an annotation editor, within each of which nothing overlaps."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from quiparle.formats.labels import one_line
from quiparle.formats.passages import kinds_to_show, passages
from quiparle.formats.times import heard, milliseconds, union
from quiparle.result import Result


@dataclass(frozen=True, slots=True)
class Tier:
    """Intervals are in milliseconds, in order, and at least one long."""

    name: str
    person: str | None
    intervals: list[tuple[int, int, str]]


def _in_a_row(intervals: Iterable[tuple[float, float, str]]) -> list[tuple[int, int, str]]:
    row: list[tuple[int, int, str]] = []
    for start, end, text in intervals:
        first = max(milliseconds(start), row[-1][1] if row else 0)
        row.append((first, max(milliseconds(end), first + 1), one_line(text)))
    return row


def tiers(result: Result) -> list[Tier]:
    """For each person a tier of passages and one of words, or one of turns; then the events. Never none."""
    by_person = defaultdict(list)
    for passage in passages(result):
        by_person[passage.label].append(passage)
    found: dict[str, Tier] = {}

    def add(name: str, person: str | None, intervals: Iterable[tuple[float, float, str]]) -> None:
        while name in found:  # somebody may be called "music"
            name += "_"
        found[name] = Tier(name, person, _in_a_row(intervals))

    for label, own in by_person.items():
        person = one_line(label)
        if result.words:
            add(person, person, [(p.start, p.end, p.text) for p in own])
            add(f"{person} words", person, [(w.start, w.end, w.text) for p in own for w in p.words])
        else:
            add(person, person, [(*times, person) for times in union((p.start, p.end) for p in own)])
    for kind in kinds_to_show(result):
        if (spans := heard(result, kind)) or not found:
            add(kind, None, [(*times, kind) for times in spans])
    return list(found.values())
