"""The evaluation campaigns' formats, with a record on each line: NIST's, ESTER's ETF and LIUM's seg."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from quiparle.core.errors import log
from quiparle.core.result import KINDS, Band, Event, Result, Word, genders, has_bands, heard, labels
from quiparle.core.text import one_line
from quiparle.formats.passages import passages
from quiparle.formats.records import (
    GENDER_SPELLINGS,
    Annotation,
    ResultBuilders,
    escape,
    records,
    span,
    unescape,
)

_LAYOUT = "SPEAKER recording 1 start duration <NA> <NA> speaker <NA> <NA>"
_OTHER_TYPES = {
    *("SPKR-INFO", "SEGMENT", "NOSCORE", "NO_RT_METADATA", "LEXEME", "NON-LEX", "NON-SPEECH"),
    *("FILLER", "EDIT", "IP", "SU", "CB", "A/P"),
}


def render_rttm(result: Result) -> str:
    """NIST's RTTM: one SPEAKER line for each turn."""
    name, label = escape(result.recording.name), labels(result)
    return "".join(
        f"SPEAKER {name} 1 {span(turn.start, turn.end)} <NA> <NA> {escape(label[turn.speaker])} <NA> <NA>\n"
        for turn in result.turns
    )


def read_rttm(path: Path) -> list[Result]:
    builders = ResultBuilders()
    for line in records(path):
        kind = line.fields[0].upper()
        if kind in _OTHER_TYPES:
            continue
        if kind != "SPEAKER":
            raise line.error(f"not an RTTM record; `{_LAYOUT}` is expected")
        line.expect(8, 10, _LAYOUT)
        # Only a confidence may follow the speaker: a word there is the second half of a name.
        if any(
            field.upper() not in ("<NA>", "NA") and field.strip("0123456789.,-*") for field in line.fields[8:]
        ):
            raise line.error(f"`{_LAYOUT}` is expected; write a space in a name as %20")
        builders[line.name(1)].add_turn(*line.start_and_duration(3), line.name(7))
    return builders.results(path)


def render_uem(result: Result) -> str:
    """NIST's UEM: the stretches of each recording that are to be scored."""
    return f"{escape(result.recording.name)} 1 0.000 {result.recording.duration:.3f}\n"


def read_uem(path: Path) -> dict[str, list[tuple[float, float]]]:
    regions: dict[str, list[tuple[float, float]]] = {}
    for line in records(path):
        line.expect(4, 4, "recording 1 start end")
        regions.setdefault(line.name(0), []).append(line.start_and_end(2))
    return regions


_SUBTYPES = {"female": "adult_female", "male": "adult_male", None: "unknown"}


def render_mdtm(result: Result) -> str:
    """NIST's MDTM, the speaker format of the ESTER campaigns."""
    name, label, gender = escape(result.recording.name), labels(result), genders(result)
    return "".join(
        f"{name} 1 {span(turn.start, turn.end)} speaker NA "
        f"{_SUBTYPES[gender[turn.speaker]]} {escape(label[turn.speaker])}\n"
        for turn in result.turns
    )


def read_mdtm(path: Path) -> list[Result]:
    builders = ResultBuilders()
    for line in records(path):
        layout = "recording 1 start duration speaker NA gender name"
        line.expect(7, 8, layout)
        times = line.start_and_duration(2)
        if line.fields[4].lower() == "speaker":  # the other types mark fillers, edits and sentences
            line.expect(8, 8, layout)
            builders[line.name(0)].add_turn(*times, line.name(7), line.choice(6, GENDER_SPELLINGS))
    return builders.results(path)


def render_etf(result: Result) -> str:
    """ESTER's event tracking format: `sc` lines for speech and music, `spk` lines for people."""
    name, label = escape(result.recording.name), labels(result)
    speakers = {speaker.id: speaker for speaker in result.speakers}
    rows = [(*times, f"sc - {kind} -") for kind in KINDS for times in heard(result, kind)]
    for turn in result.turns:
        speaker = speakers[turn.speaker]
        score = "-" if speaker.confidence is None else f"{speaker.confidence:.6f}"
        rows.append(
            (turn.start, turn.end, f"spk {speaker.gender or '-'} {escape(label[speaker.id])} {score}")
        )
    return "".join(f"{name} 1 {span(start, end)} {what} true\n" for start, end, what in sorted(rows))


def read_etf(path: Path) -> list[Result]:
    builders = ResultBuilders()
    for line in records(path):
        line.expect(7, 9, "recording 1 start duration type subtype event score decision")
        builder, (start, end) = builders[line.name(0)], line.start_and_duration(2)
        builder.duration = max(builder.duration, end)
        if len(line.fields) == 9 and not line.choice(8, {"true": True, "false": False}):
            continue
        kind, event = line.fields[4].lower(), line.fields[6].lower()
        if kind == "spk":
            builder.add_turn(start, end, line.name(6), line.choice(5, GENDER_SPELLINGS))
        elif kind == "sc" and event in KINDS:
            builder.events.append(Event(start, end, KINDS[KINDS.index(event)]))
    return builders.results(path)


_BANDS: dict[str, Band | None] = {"s": "wide", "t": "narrow", "u": None}  # studio, telephone, unknown


def render_seg(result: Result) -> str:
    """LIUM's `.seg`: one line for each turn, in frames of 10 ms."""
    name, label, gender = escape(result.recording.name), labels(result), genders(result)
    letters = {band: letter.upper() for letter, band in _BANDS.items()}
    banded = has_bands(result)
    lines = []
    for turn in result.turns:
        start, end = round(turn.start * 100), round(turn.end * 100)
        traits = f"{(gender[turn.speaker] or 'u')[0].upper()} {letters[turn.band if banded else None]} U"
        lines.append(f"{name} 1 {start} {max(end - start, 1)} {traits} {escape(label[turn.speaker])}\n")
    return "".join(lines)


def read_seg(path: Path) -> list[Result]:
    builders = ResultBuilders()
    for line in records(path):
        annotated = "".join(line.fields[8:9]).startswith("[")  # LIUM appends [ score = ... ]
        line.expect(8, len(line.fields) if annotated else 8, "show 1 start length gender band U speaker")
        if not "".join(line.fields[2:4]).isdecimal():
            raise line.error("start and length must be whole numbers of 10 ms frames")
        times = line.start_and_duration(2, unit=0.01)
        builders[line.name(0)].add_turn(
            *times, line.name(7), line.choice(4, GENDER_SPELLINGS), line.choice(5, _BANDS)
        )
    return builders.results(path)


def _field(text: str) -> str:
    """`New York` becomes `New_York`, and French `oui ?` becomes `oui?`."""
    return "".join(re.sub(r"(?<=\w)\s+(?=\w)", "_", one_line(text)).split())


def render_ctm(result: Result) -> str:
    """NIST's CTM: one line for each word, without speakers."""
    if result.turns and not result.words:
        log.warning("CTM holds only words, so it is empty; RTTM holds turns")
    name = escape(result.recording.name)
    return "".join(
        f"{name} 1 {span(word.start, word.end)} {_field(word.text)} {word.confidence:.3f}\n"
        for word in sorted(result.words, key=lambda word: word.start)
        if word.text.strip()
    )


_TAGS = re.compile(r"<[^<>]*>")  # an optional sixth field, such as <o,f0,male>


def render_stm(result: Result) -> str:
    """NIST's STM: one line for each passage, with its speaker and its words."""
    lines = []
    for passage in passages(result):
        fields = [escape(result.recording.name), "1", escape(passage.label)]
        fields += [f"{passage.start:.3f}", f"{passage.end:.3f}"]
        if passage.text.startswith("<"):  # else the first word would be taken for the tags
            fields.append("<o>")
        lines.append(" ".join([*fields, *passage.text.split()]) + "\n")
    return "".join(lines)


def stm_annotations(path: Path) -> Iterator[Annotation]:
    """Each line without its tags. One that is cut short has empty times."""
    for line in records(path):
        name, _, speaker, start, end, *texts = (
            line.fields if line.fields[4:] else [line.fields[0], *[""] * 4, *line.fields]
        )
        text = " ".join(texts[1:] if texts and _TAGS.fullmatch(texts[0]) else texts)
        yield Annotation(replace(line, fields=[start, end]), (name, unescape(name)), unescape(speaker), text)


def read_stm(path: Path) -> list[Result]:
    """STM has no times for words, so they share their line's time equally. Lines are sorted by start."""
    annotations, builders = list(stm_annotations(path)), ResultBuilders()
    for annotation in annotations:
        if "" in annotation.line.fields:
            raise annotation.line.error("too few fields; `recording 1 speaker start end words` is expected")
    for annotation in sorted(annotations, key=lambda annotation: annotation.line.time(0)):
        builder, (start, end) = builders[annotation.audio[-1]], annotation.line.start_and_end(0)
        label, texts = builder.spelling(annotation.speaker), annotation.text.split()
        builder.add_turn(start, end, label)
        step = (end - start) / max(len(texts), 1)
        builder.words += [
            Word(round(start + index * step, 6), round(start + (index + 1) * step, 6), text, label)
            for index, text in enumerate(texts)
        ]
    return builders.results(path)
