"""A corpus as its owner keeps it, checked whole before any training starts."""

import logging
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

import numpy as np

from quiparle.audio import SAMPLE_RATE
from quiparle.audio.decode import open_audio
from quiparle.errors import AudioError, FormatError
from quiparle.formats.lines import Line
from quiparle.formats.tables import HEADER_WITHIN, read_table
from quiparle.formats.text import read_text
from quiparle.formats.times import sweep
from quiparle.options import StrPath
from quiparle.training.language.words import FILLERS, words_of
from quiparle.training.recogniser.sessions import Segment, Sound
from quiparle.training.recogniser.transcripts import READERS, Entry

log = logging.getLogger("quiparle")

LONGEST = 120  # seconds in a segment
_TABLES = (".tsv", ".csv")
_PATH_COLUMNS = ("path", "file", "file_name", "filename", "wav_filename", "audio")
_TEXT_COLUMNS = ("text", "sentence", "transcript", "transcription")
_MEDIA = (
    "wav",
    "flac",
    "sph",
    "aiff",
    "aif",
    "opus",
    "ogg",
    "mp3",
    "m4a",
    "mp4",
    "mov",
    "mkv",
    "webm",
    "mpg",
)
_NOT_SPEECH = re.compile(r"(?i)music|speech|.* words|ref\b.*")  # tiers of our own exports, and references
_FASTEST = 45  # letters a second
_SLACK = 0.5
_BRIEF, _PAUSE = 1.5, 0.2


def _table(path: Path) -> Iterator[Entry]:
    top = "\n".join(read_text(path).lower().split("\n", HEADER_WITHIN)[:HEADER_WITHIN])
    cells = {cell.strip(' "') for cell in re.split("[,;\t\n]", top)}
    file, text = (next((n for n in names if n in cells), None) for names in (_PATH_COLUMNS, _TEXT_COLUMNS))
    if not (file and text):
        raise FormatError(
            f"{path} has no header: a line that names the columns, with path and text among them"
        )
    for number, row in read_table(path, required=[file]):
        times = [row.get("start", ""), row.get("end", "")]
        speaker = row.get("speaker") or row.get("client_id", "")
        yield Entry(Line(path, number, times if any(times) else []), (row[file],), speaker, row.get(text, ""))


def _chosen(path: Path, entries: list[Entry], patterns: Sequence[str]) -> list[Entry]:
    tiers = {
        entry.tier: entry.dependent for entry in entries if entry.tier is not None and entry.text.strip()
    }
    if patterns:
        chosen = [name for name in tiers if any(name == one or fnmatchcase(name, one) for one in patterns)]
    else:
        chosen = [
            name for name, dependent in tiers.items() if not dependent and not _NOT_SPEECH.fullmatch(name)
        ]
    if tiers and not chosen:
        raise FormatError(f"{path} has the tiers {', '.join(tiers)}; name those of the speech with --tier")
    if not patterns and len(tiers) > 1:
        log.warning(f"{path}: of its tiers, took {', '.join(chosen)} for speech; --tier chooses others")
    return [entry for entry in entries if entry.tier is None or entry.tier in chosen]


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower()


def measured(path: Path, at_least: float = 0) -> float:
    """The header's duration, unless there is none or it is under `at_least`: headers can be wrong."""
    with open_audio(path) as audio:
        if audio.expected_duration and audio.expected_duration >= at_least:
            return audio.expected_duration
        return sum(map(len, audio.blocks())) / SAMPLE_RATE


def _overlapped(segments: Sequence[Segment]) -> list[bool]:
    """Whether a third or more of each one is shared with another."""
    shared = np.zeros(len(segments))
    for start, end, (present,) in sweep((one.start, one.end, index) for index, one in enumerate(segments)):
        shared[list(present)] += (end - start) * (len(present) > 1)
    return [3 * time >= one.end - one.start for time, one in zip(shared.tolist(), segments, strict=True)]


def _joined(spoken: Sequence[tuple[str, Segment]]) -> Iterator[Segment]:
    """A tier of single words becomes phrases."""
    who, held = spoken[0]
    for speaker, segment in spoken[1:]:
        if speaker == who and held.end - held.start < _BRIEF and 0 <= segment.start - held.end < _PAUSE:
            held = replace(held, end=segment.end, words=held.words + segment.words)
        else:
            yield held
            who, held = speaker, segment
    yield held


class _Inspection:
    def __init__(self, tiers: Sequence[str]) -> None:
        self.problems: list[str] = []
        self._tiers = tiers
        self._sources: dict[Path, Path] = {}
        self._listing = cache(lambda folder: {_plain(file.name): file for file in folder.glob("*")})

    @contextmanager
    def noting(self, line: Line | None = None) -> Iterator[None]:
        try:
            yield
        except FormatError as error:
            self.problems.append(str(error))
        except (AudioError, OSError) as error:
            self.problems.append(str(line.error(str(error)) if line else error))

    def _audio(self, entry: Entry) -> Path:
        """Where the transcript says, else beside it or in clips/; perhaps in another case or format."""
        folder = entry.line.path.parent
        for name in filter(None, entry.audio):
            given = folder / name.replace("\\", "/")
            if given.is_file():
                return given
            for place in given.parent, folder, folder / "clips":
                names = [
                    given.name,
                    *(f"{stem}.{end}" for stem in (given.name, given.stem) for end in _MEDIA),
                ]
                if found := next(filter(None, map(self._listing(place).get, map(_plain, names))), None):
                    return found
        raise entry.line.error(f'found no recording "{entry.audio[0]}"; put it in {folder.absolute()}')

    def _segment(self, entry: Entry, duration: float, audio: Path) -> Segment:
        line, words = entry.line, words_of(entry.text)
        start, end = (line.time(index, entry.unit) for index in (0, 1)) if line.fields else (0, duration)
        letters = sum(len(word) for word in words if word not in FILLERS)
        if not words:
            raise line.error("there is no text; fill it in or remove the row")
        if end <= start:
            raise line.error(f"the end, {end:g} s, is not after the start, {start:g} s")
        if end > duration + _SLACK or start >= duration:
            raise line.error(f"it ends at {end:g} s, and {audio.name} lasts {duration:.1f} s")
        if end - start > LONGEST:
            raise line.error(f"it lasts {end - start:.0f} s; cut it into segments of under {LONGEST} s")
        if letters > _FASTEST * (end - start + 0.1):
            raise line.error(f"{len(words)} words cannot be said in {end - start:.2f} s; check the times")
        return Segment(start, end, tuple(words), f"{line.path}, line {line.number}")

    def _sound(self, audio: Path, entries: Sequence[Entry]) -> Iterator[Sound]:
        first = entries[0].line
        if (source := self._sources.setdefault(audio.resolve(), first.path)) != first.path:
            raise first.error(f"{audio.name} is also transcribed in {source}; give only one of the two")
        timed, latest = [], 0.0
        for entry in entries:
            with self.noting():
                if "" in entry.line.fields:
                    raise entry.line.error("the start or the end is missing")
                latest = max(
                    [latest, *(entry.line.time(i, entry.unit) for i in range(len(entry.line.fields)))]
                )
                timed.append(entry)
        if not first.fields and audio.suffix.lower() not in (".wav", ".flac"):
            latest = math.inf  # the clip's end is the segment's, and an estimate will not do
        duration, spoken = measured(audio, latest - _SLACK), []
        for entry in timed:
            with self.noting():
                spoken.append((entry.speaker, self._segment(entry, duration, audio)))
        spoken.sort(key=lambda item: item[1].start)
        overlapped = _overlapped([segment for _, segment in spoken])
        if sum(overlapped) > 0.8 * len(spoken):
            cure = "name the tiers of the speech with --tier" if entries[0].tier else "give each stretch once"
            raise first.error(f"{audio.name} has several texts for the same times; {cure}")
        if any(overlapped):
            log.warning(f"{first.path}: left out {sum(overlapped)} segments in which people speak at once")
        if alone := [item for item, shared in zip(spoken, overlapped, strict=True) if not shared]:
            group = f"{audio.parent.resolve()} {'' if first.fields else entries[0].speaker}"
            yield Sound(audio, duration, group, tuple(_joined(alone)))

    def sounds(self, path: Path) -> list[Sound]:
        entries = _chosen(path, list(READERS.get(path.suffix.lower(), _table)(path)), self._tiers)
        named, recordings, sounds = defaultdict(list), defaultdict[Path, list[Entry]](list), list[Sound]()
        for entry in entries:  # between the turns of a transcript, a stretch without words is no mistake
            if not entry.line.fields or words_of(entry.text):
                named[entry.audio].append(entry)
        if not named:
            raise FormatError(f"{path} has no words")
        for own in named.values():
            with self.noting(own[0].line):
                recordings[self._audio(own[0])] += own
        for audio, own in recordings.items():
            with self.noting(own[0].line):
                sounds += self._sound(audio, own)
        return sounds


def _transcripts(path: Path) -> list[Path]:
    if not path.exists():
        raise FormatError(f"there is no file or folder {path}")
    if path.is_dir():
        found = [file for file in sorted(path.rglob("[!.]*")) if file.suffix.lower() in (*READERS, *_TABLES)]
    elif path.suffix.lower() in (*READERS, *_TABLES, ".txt"):
        found = [path]
    else:  # a recording
        found = [file for file in sorted(path.parent.iterdir()) if file.stem == path.stem]
        found = [file for file in found if file.suffix.lower() in READERS]
    if not found:
        raise FormatError(
            f"{path} has no transcript: an STM, TRS, EAF or TextGrid file, or a TSV or CSV table"
        )
    return found


def read_corpus(paths: Sequence[StrPath], tiers: Sequence[str] = ()) -> tuple[list[Sound], list[str]]:
    """What can be trained on, and a line for each problem."""
    inspection, files, sounds = _Inspection(tiers), dict[Path, Path](), list[Sound]()
    for path in paths:
        with inspection.noting():
            files |= {file.resolve(): file for file in _transcripts(Path(path))}
    for file in files.values():
        with inspection.noting():
            sounds += inspection.sounds(file)
    return sounds, inspection.problems
