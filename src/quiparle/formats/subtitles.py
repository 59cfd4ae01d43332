"""SubRip and WebVTT: passages cut into cues that can be read in the time that they show."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from html import escape
from itertools import zip_longest

from rich.cells import cell_len

from quiparle.core.result import Result, Word
from quiparle.core.text import one_line
from quiparle.core.timeline import milliseconds
from quiparle.formats.passages import Passage, ends_sentence, join_words, passages, passages_and_events

WIDTH = 42  # columns in each of two lines; a Chinese character takes two
SHORTEST, LONGEST = 1.0, 7.0  # seconds on screen


@dataclass(frozen=True, slots=True)
class Cue:
    start: float
    end: float
    label: str
    lines: tuple[str, ...]

    def timing(self, decimal_mark: str) -> str:
        def stamp(time: int) -> str:
            seconds, rest = divmod(time, 1000)
            return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{decimal_mark}{rest:03}"

        start = milliseconds(self.start)
        return f"{stamp(start)} --> {stamp(max(milliseconds(self.end), start + 1))}"


def _width(lines: Sequence[str]) -> int:
    return max(map(cell_len, lines))


def _lines(words: Sequence[Word], prefix: str) -> tuple[str, ...]:
    """One line if it fits, else the two of most equal length."""
    texts = [one_line(word.text).strip() for word in words]
    whole = (prefix + join_words(texts),)
    if _width(whole) <= WIDTH:
        return whole
    cuts = range(0 if prefix else 1, len(texts))
    halves = [((prefix + join_words(texts[:cut])).rstrip(), join_words(texts[cut:])) for cut in cuts]
    return min([whole, *halves], key=_width)


def _count(words: Sequence[Word], prefix: str) -> int:
    """How many of the words go in the next cue: up to a full stop or a comma, if one is well placed."""
    width = max(WIDTH, cell_len(prefix))  # a very long name has a line to itself
    count = 1
    while count < len(words):
        last = words[count - 1]
        if ends_sentence(last) and last.end - words[0].start >= 2 * SHORTEST:
            return count
        if words[count].end - words[0].start > LONGEST or _width(_lines(words[: count + 1], prefix)) > width:
            count = min(count, max((len(words) + 1) // 2, len(words) - 3))  # leave no word on its own
            stops = (n for n in range(count, count // 2, -1) if words[n - 1].text[-1] in ",;:.!?，、。！？")
            return next(stops, count)
        count += 1
    return count


def _cut(passage: Passage, first_prefix: str, later_prefix: str) -> Iterator[Cue]:
    words, prefix = passage.words, first_prefix
    while words:
        count = _count(words, prefix)
        start, end = words[0].start, max(word.end for word in words[:count])
        yield Cue(start, min(end, start + LONGEST), passage.label, _lines(words[:count], prefix))
        words, prefix = words[count:], later_prefix


def cues(result: Result, *, named: bool) -> list[Cue]:
    """The subtitles in order of start. Without words, they show who speaks.

    If `named`, the text begins with the speaker wherever that changes or two people speak at once.
    """
    if not result.words:
        return [Cue(p.start, p.end, p.label, (one_line(p.label),)) for p in passages_and_events(result)]
    found: list[Cue] = []
    spoken = passages(result)
    previous, busy_until = None, 0.0
    for passage, following in zip_longest(spoken, spoken[1:]):
        prefix = f"{one_line(passage.label)}: " * named
        overlaps = passage.start < busy_until or (following is not None and following.start < passage.end)
        found += _cut(passage, prefix * (overlaps or passage.label != previous), prefix * overlaps)
        previous, busy_until = None if overlaps else passage.label, max(busy_until, passage.end)
    found.sort(key=lambda cue: cue.start)
    lengthened = []
    for cue, after in zip_longest(found, found[1:]):
        # A brief cue stays up until the next one, unless that one is shown with it anyway.
        limit = after.start if after and after.start >= cue.end else cue.start + SHORTEST
        lengthened.append(replace(cue, end=max(cue.end, min(cue.start + SHORTEST, limit))))
    return lengthened


# SubRip has no escapes. An invisible word joiner keeps players from seeing a tag, a style or a timing.
_MARKUP = re.compile(r"<(?=\s*[/A-Za-z])|\{(?=\\|\w:)|\\(?=[A-Za-z])|--(?=>)")


def render_srt(result: Result) -> str:
    """SubRip subtitles."""
    blocks = []
    for number, cue in enumerate(cues(result, named=True), 1):
        text = _MARKUP.sub("\\g<0>\u2060", "\n".join(cue.lines))
        blocks.append(f"{number}\n{cue.timing(',')}\n{text}\n\n")
    return "".join(blocks)


def render_vtt(result: Result) -> str:
    """WebVTT subtitles, with the speaker in a voice tag."""
    blocks = ["WEBVTT\n"]
    for cue in cues(result, named=False):
        voice, text = (escape(part, quote=False) for part in (one_line(cue.label), "\n".join(cue.lines)))
        blocks.append(f"{cue.timing('.')}\n<v {voice}>{text}</v>\n")
    return "\n".join(blocks)
