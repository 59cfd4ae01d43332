"""What a speaker is called in a file."""

import re
from collections.abc import Mapping
from dataclasses import replace

from quiparle.result import Gender, Result

# Controls (terminal escapes among them), overrides of writing direction, and what XML cannot hold.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def one_line(text: str) -> str:
    """A user's text without anything that could break a line or drive a terminal."""
    return _UNPRINTABLE.sub(lambda found: " " if found[0].isspace() else "\ufffd", text)


def shown(text: str, encoding: str) -> str:
    """A user's text for a terminal, with escapes for the letters that its encoding lacks."""
    return one_line(text).encode(encoding, "backslashreplace").decode(encoding)


def genders(result: Result) -> dict[str, Gender | None]:
    return {speaker.id: speaker.gender for speaker in result.speakers}


def labels(result: Result) -> dict[str, str]:
    """The label of each speaker's id: the name where there is one, else the id.

    Speakers of one name are one person and share a label. An id that is someone else's name is made distinct.
    """
    names = {speaker.name for speaker in result.speakers}
    taken = names | {speaker.id for speaker in result.speakers}
    found = {}
    for speaker in result.speakers:
        label = speaker.label
        if not speaker.name and label in names:
            while label in taken:
                label += "_"
            taken.add(label)
        found[speaker.id] = label
    return found


def genders_by_label(result: Result) -> dict[str, str]:
    """The genders that are known."""
    label = labels(result)
    return {label[speaker.id]: speaker.gender for speaker in result.speakers if speaker.gender}


def renamed(result: Result, names: Mapping[str, str]) -> Result:
    """The result with new names, given by id or by present name. An empty name makes a speaker anonymous."""
    speakers = []
    for speaker in result.speakers:
        name = names.get(speaker.id, names.get(speaker.label))
        # The confidence was that of the old name.
        speakers.append(speaker if name is None else replace(speaker, name=name or None, confidence=None))
    return replace(result, speakers=tuple(speakers))
