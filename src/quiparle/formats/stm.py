"""NIST's STM: one line for each passage, with its speaker and its words."""

import math
import re
from pathlib import Path

from quiparle.formats.drafts import Drafts
from quiparle.formats.lines import escape, records
from quiparle.formats.passages import passages
from quiparle.result import Result, Word

_TAGS = re.compile(r"<[^<>]*>")  # an optional sixth field, such as <o,f0,male>


def render(result: Result) -> str:
    lines = []
    for passage in passages(result):
        fields = [escape(result.recording.name), "1", escape(passage.label)]
        fields += [f"{passage.start:.3f}", f"{passage.end:.3f}"]
        if passage.text.startswith("<"):  # else the first word would be taken for the tags
            fields.append("<o>")
        lines.append(" ".join([*fields, *passage.text.split()]) + "\n")
    return "".join(lines)


def read(path: Path) -> list[Result]:
    """STM has no times for words, so they share their line's time equally. Lines are sorted by start."""
    lines = list(records(path))
    for line in lines:
        line.expect(5, math.inf, "recording 1 speaker start end words")
    drafts = Drafts()
    for line in sorted(lines, key=lambda line: line.time(3)):
        draft, (start, end) = drafts[line.name(0)], line.start_and_end(3)
        label, texts = draft.spelling(line.name(2)), line.fields[5:]
        if texts and _TAGS.fullmatch(texts[0]):
            del texts[0]
        draft.add_turn(start, end, label)
        step = (end - start) / max(len(texts), 1)
        draft.words += [
            Word(round(start + index * step, 6), round(start + (index + 1) * step, 6), text, label, 1.0)
            for index, text in enumerate(texts)
        ]
    return drafts.results(path)
