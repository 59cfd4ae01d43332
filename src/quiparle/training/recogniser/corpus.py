"""A corpus as its owner keeps it, checked whole before any training starts."""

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
from quiparle.core import StrPath
from quiparle.core.errors import AudioError, FormatError, log, stop
from quiparle.core.options import as_list
from quiparle.core.paths import MEDIA_SUFFIXES, media_in
from quiparle.core.tables import HEADER_WITHIN, read_table
from quiparle.core.text import read_text
from quiparle.core.timeline import sweep
from quiparle.formats.nist import stm_annotations
from quiparle.formats.records import Annotation, Line
from quiparle.formats.tiers import eaf_annotations, textgrid_annotations
from quiparle.formats.trs import trs_annotations
from quiparle.training.language.recipe import Paths
from quiparle.training.language.words import FILLERS, words_of
from quiparle.training.recogniser.sessions import Sound, TimedText

LONGEST = 120  # seconds in a segment
_TABLES = (".tsv", ".csv")
_PATH_COLUMNS = ("path", "file", "file_name", "filename", "wav_filename", "audio")
_TEXT_COLUMNS = ("text", "sentence", "transcript", "transcription")
_NOT_SPEECH = re.compile(r"(?i)music|speech|.* words|ref\b.*")  # tiers of our own exports, and references
_FASTEST = 45  # letters a second
_SLACK = 0.5
_BRIEF, _PAUSE = 1.5, 0.2


_NOT_TRANSCRIBED = re.compile(
    "ignore_time_segment_in_scoring|inter_segment_gap|excluded_region", re.IGNORECASE
)
_ALTERNATIVES = re.compile(r"\{([^{}/]*)/[^{}]*\}")


def _stm(path: Path) -> Iterator[Annotation]:
    """Without NIST's excluded regions, and with the first of each set of alternatives."""
    for annotation in stm_annotations(path):
        if not _NOT_TRANSCRIBED.search(f"{annotation.speaker} {annotation.text}"):
            yield replace(annotation, text=_ALTERNATIVES.sub(r"\1", annotation.text))


READERS = {".stm": _stm, ".trs": trs_annotations, ".eaf": eaf_annotations, ".textgrid": textgrid_annotations}


def _table(path: Path) -> Iterator[Annotation]:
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
        yield Annotation(
            Line(path, number, times if any(times) else []), (row[file],), speaker, row.get(text, "")
        )


def _chosen(path: Path, annotations: list[Annotation], patterns: Sequence[str]) -> list[Annotation]:
    tiers = {
        annotation.tier: annotation.dependent
        for annotation in annotations
        if annotation.tier is not None and annotation.text.strip()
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
    return [annotation for annotation in annotations if annotation.tier is None or annotation.tier in chosen]


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower()


def measured(path: Path, at_least: float = 0) -> float:
    """The header's duration, unless there is none or it is under `at_least`: headers can be wrong."""
    with open_audio(path) as audio:
        if audio.expected_duration and audio.expected_duration >= at_least:
            return audio.expected_duration
        return sum(map(len, audio.blocks())) / SAMPLE_RATE


def _overlapped(segments: Sequence[TimedText]) -> list[bool]:
    """Whether a third or more of each one is shared with another."""
    shared = np.zeros(len(segments))
    for start, end, (present,) in sweep((one.start, one.end, index) for index, one in enumerate(segments)):
        shared[list(present)] += (end - start) * (len(present) > 1)
    return [3 * time >= one.end - one.start for time, one in zip(shared.tolist(), segments, strict=True)]


def _joined(spoken: Sequence[tuple[str, TimedText]]) -> Iterator[TimedText]:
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

    def _audio(self, annotation: Annotation) -> Path:
        """Where the transcript says, else beside it or in clips/; perhaps in another case or format."""
        folder = annotation.line.path.parent
        for name in filter(None, annotation.audio):
            given = folder / name.replace("\\", "/")
            if given.is_file():
                return given
            for place in given.parent, folder, folder / "clips":
                names = [
                    given.name,
                    *(stem + end for stem in (given.name, given.stem) for end in MEDIA_SUFFIXES),
                ]
                if found := next(filter(None, map(self._listing(place).get, map(_plain, names))), None):
                    return found
        raise annotation.line.error(
            f'found no recording "{annotation.audio[0]}"; put it in {folder.absolute()}'
        )

    def _segment(self, annotation: Annotation, duration: float, audio: Path) -> TimedText:
        line, words = annotation.line, words_of(annotation.text)
        start, end = (line.time(index, annotation.unit) for index in (0, 1)) if line.fields else (0, duration)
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
        return TimedText(start, end, tuple(words), f"{line.path}, line {line.number}")

    def _sound(self, audio: Path, annotations: Sequence[Annotation]) -> Iterator[Sound]:
        first = annotations[0].line
        if (source := self._sources.setdefault(audio.resolve(), first.path)) != first.path:
            raise first.error(f"{audio.name} is also transcribed in {source}; give only one of the two")
        timed, latest = [], 0.0
        for annotation in annotations:
            with self.noting():
                if "" in annotation.line.fields:
                    raise annotation.line.error("the start or the end is missing")
                latest = max(
                    [
                        latest,
                        *(
                            annotation.line.time(i, annotation.unit)
                            for i in range(len(annotation.line.fields))
                        ),
                    ]
                )
                timed.append(annotation)
        if not first.fields and audio.suffix.lower() not in (".wav", ".flac"):
            latest = math.inf  # the clip's end is the segment's, and an estimate will not do
        duration, spoken = measured(audio, latest - _SLACK), []
        for annotation in timed:
            with self.noting():
                spoken.append((annotation.speaker, self._segment(annotation, duration, audio)))
        spoken.sort(key=lambda item: item[1].start)
        overlapped = _overlapped([segment for _, segment in spoken])
        if sum(overlapped) > 0.8 * len(spoken):
            cure = (
                "name the tiers of the speech with --tier"
                if annotations[0].tier
                else "give each stretch once"
            )
            raise first.error(f"{audio.name} has several texts for the same times; {cure}")
        if any(overlapped):
            log.warning(f"{first.path}: left out {sum(overlapped)} segments in which people speak at once")
        if alone := [item for item, shared in zip(spoken, overlapped, strict=True) if not shared]:
            group = f"{audio.parent.resolve()} {'' if first.fields else annotations[0].speaker}"
            yield Sound(audio, duration, group, tuple(_joined(alone)))

    def sounds(self, path: Path) -> list[Sound]:
        annotations = _chosen(path, list(READERS.get(path.suffix.lower(), _table)(path)), self._tiers)
        named, recordings, sounds = (
            defaultdict(list),
            defaultdict[Path, list[Annotation]](list),
            list[Sound](),
        )
        # between the turns of a transcript, a stretch without words is no mistake
        for annotation in annotations:
            if not annotation.line.fields or words_of(annotation.text):
                named[annotation.audio].append(annotation)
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


_LEAST_SPEECH = 30


def transcribed_sounds(corpus: Paths, tiers: Sequence[str], skip_problems: bool) -> list[Sound]:
    sounds, problems = read_corpus(as_list(corpus), as_list(tiers))
    if problems and not (skip_problems and sounds):
        way_out = "; mend them, or leave them out with --skip-problems" if sounds else ""
        lines = [f"the corpus has {len(problems)} problem{'s' * (len(problems) > 1)}{way_out}:", *problems]
        raise FormatError("\n  ".join(lines))
    for problem in problems:
        log.warning(f"left out: {problem}")
    seconds = sum(segment.end - segment.start for sound in sounds for segment in sound.segments)
    if seconds < _LEAST_SPEECH:
        raise FormatError(
            f"the corpus has {seconds:.0f} s of speech; training needs at least {_LEAST_SPEECH}"
        )
    return sounds


def untranscribed_sounds(paths: Paths) -> list[Sound]:
    files = []
    for path in map(Path, as_list(paths)):
        if not (found := list(media_in(path, stop)) if path.is_dir() else [path]):
            raise FormatError(f"{path} holds no recordings; give a folder of audio files")
        files += found
    return [Sound(file, measured(file), str(file.parent.resolve())) for file in dict.fromkeys(files)]
