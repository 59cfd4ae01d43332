"""What a recording keeps when it is indexed again: its names, its words and its corrections."""

import logging
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

from quiparle.formats.labels import one_line
from quiparle.formats.times import clock, sweep
from quiparle.library.corrections import attributed, give, main_speaker, within
from quiparle.library.entries import UNLINKED, Entry
from quiparle.library.envelope import Alignment
from quiparle.result import Turn, Word

log = logging.getLogger("quiparle")
Timed = TypeVar("Timed", Turn, Word)


def _moved(item: Timed, shift: float) -> Timed:
    return replace(item, start=max(0, round(item.start + shift, 3)), end=max(0, round(item.end + shift, 3)))


def _predecessors(old: Iterable[Turn], new: Iterable[Turn]) -> dict[str, tuple[str, bool]]:
    """For each new speaker, the old one who held most of their time, and whether they are the main heir."""
    shared, compared = Counter[tuple[str, str]](), Counter[str]()
    layers = ([(turn.start, turn.end, turn.speaker) for turn in turns] for turns in (old, new))
    for start, end, (before, after) in sweep(*layers):
        for heir in after if before else ():
            compared[heir] += round(1000 * (end - start))
            shared.update({(label, heir): round(1000 * (end - start)) for label in before})
    found: dict[str, tuple[str, bool]] = {}
    served = set()
    for (label, heir), time in shared.most_common():
        if heir not in found and 2 * time > compared[heir]:
            found[heir] = label, label not in served
            served.add(label)
    return found


def inherit_words(old: Entry, new: Entry, alignment: Alignment) -> list[float]:
    """Put the corrected words into the new entry. Returns the times of those whose sound is gone."""
    words, spans, lost = new.words, [], []
    for start, end in old.rewritten:
        if (shift := alignment.shift(start, end)) is None:
            lost.append(start)
            continue
        spans.append((round(start + shift, 3), round(end + shift, 3)))
        words = [word for word in words if not within(word, *spans[-1])]
        words += [_moved(word, shift) for word in old.words if within(word, start, end)]
    new.words, new.rewritten = attributed(sorted(words, key=lambda word: word.start), new.turns), spans
    return lost


def inherit(old: Entry, new: Entry) -> None:
    """Each speaker of the new entry who continues an old one gets that voice, and corrections apply again."""
    alignment = Alignment(old.envelope, new.envelope)
    turns, given, lost = list[Turn](), list[Turn](), []
    for turn in old.turns:
        reassigned = old.speakers[turn.speaker].link == "reassigned"
        if (shift := alignment.shift(turn.start, turn.end)) is not None:
            (given if reassigned else turns).append(_moved(turn, shift))
        elif reassigned:
            lost.append(turn.start)
    for label, (former, is_main) in _predecessors(turns, new.turns).items():
        before, speaker = old.speakers[former], new.speakers[label]
        if is_main or before.link == "forgotten":
            speaker.voice, speaker.link, speaker.confidence = before.voice, before.link, before.confidence
        if before.link == "forgotten":
            speaker.profile = None
    for turn in given:
        found = [other for other in new.turns if new.speakers[other.speaker].link != "reassigned"]
        source = main_speaker(found, turn.start, turn.end) or ""
        give(new, replace(turn, speaker=source), old.speakers[turn.speaker].voice)

    # Where two people speak at once, a word stays with the voice that it had.
    labels = {speaker.voice: label for label, speaker in new.speakers.items() if speaker.voice != UNLINKED}
    words = [replace(word, speaker=labels.get(old.speakers[word.speaker].voice, "")) for word in old.words]
    if alignment.identical and "words" in old.models and "words" not in new.models:
        new.words, new.models["words"] = words, old.models["words"]
    if not new.turns:
        new.words, words = [], []
    if lost := sorted(lost + inherit_words(replace(old, words=words), new, alignment)):
        log.warning(
            f"{one_line(new.recording.name)}: the sound that was at {', '.join(map(clock, lost[:10]))} "
            "is no longer in the file, so the corrections there are dropped"
        )
