"""What a recording keeps when it is indexed again: its names, its words and its corrections."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

from quiparle.core.errors import log
from quiparle.core.result import Turn, Word
from quiparle.core.text import one_line
from quiparle.core.timeline import clock, sweep
from quiparle.indexing.envelope import SoundMatch
from quiparle.library.corrections import attributed, give, main_speaker, within
from quiparle.library.entries import UNLINKED, Entry

Timed = TypeVar("Timed", Turn, Word)


def _moved(item: Timed, shift: float) -> Timed:
    return replace(item, start=max(0, round(item.start + shift, 3)), end=max(0, round(item.end + shift, 3)))


def predecessors(old: Iterable[Turn], new: Iterable[Turn]) -> dict[str, tuple[str, bool]]:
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


def carry_words_over(old: Entry, new: Entry, match: SoundMatch) -> list[float]:
    """Put the corrected words into the new entry. Returns the times of those whose sound is gone."""
    words, spans, lost = new.words, [], []
    for start, end in old.rewritten:
        if (shift := match.shift(start, end)) is None:
            lost.append(start)
            continue
        spans.append((round(start + shift, 3), round(end + shift, 3)))
        words = [word for word in words if not within(word, *spans[-1])]
        words += [_moved(word, shift) for word in old.words if within(word, start, end)]
    new.words, new.rewritten = attributed(sorted(words, key=lambda word: word.start), new.turns), spans
    return lost


def carry_over(old: Entry, new: Entry) -> None:
    """Each speaker of the new entry who continues an old one gets that voice, and corrections apply again."""
    match = SoundMatch(old.envelope, new.envelope)
    turns, given, lost = list[Turn](), list[Turn](), []
    for turn in old.turns:
        reassigned = old.speakers[turn.speaker].link == "reassigned"
        if (shift := match.shift(turn.start, turn.end)) is not None:
            (given if reassigned else turns).append(_moved(turn, shift))
        elif reassigned:
            lost.append(turn.start)
    for label, (former, is_main) in predecessors(turns, new.turns).items():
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
    if match.identical and "words" in old.models and "words" not in new.models:
        new.words, new.models["words"] = words, old.models["words"]
    if not new.turns:
        new.words, words = [], []
    if lost := sorted(lost + carry_words_over(replace(old, words=words), new, match)):
        log.warning(
            f"{one_line(new.recording.name)}: the sound that was at {', '.join(map(clock, lost[:10]))} "
            "is no longer in the file, so the corrections there are dropped"
        )
