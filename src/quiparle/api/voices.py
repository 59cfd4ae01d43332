"""Enrolling and managing voices. A voice is given by its name or by its id."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from quiparle.api import takes_options
from quiparle.audio import SAMPLE_RATE
from quiparle.audio.decode import AudioSource, read_audio
from quiparle.core import Progress, StrPath, no_progress
from quiparle.core.arrays import Floats
from quiparle.core.errors import AudioError, OnError, UsageError, log, stop
from quiparle.core.options import Options
from quiparle.core.paths import is_folder, media_in
from quiparle.core.text import one_line
from quiparle.indexing.gallery import lookalikes, make_profiles
from quiparle.indexing.seeking import name_throughout
from quiparle.library.clips import add_clip
from quiparle.library.store import Store
from quiparle.library.voices import (
    Voice,
    checked_name,
    confirm_speakers,
    describe_voice,
    forget_voice,
    list_voices,
    merge_into,
    name_of,
    person_called,
    resolve_voice,
    set_name,
    voice_id,
)
from quiparle.loader import Models
from quiparle.pipeline import Pipeline
from quiparle.speakers.naming.enrolment import LEAST_SPEECH


def _speech(
    sources: Sequence[AudioSource],
    pipeline: Pipeline,
    on_error: OnError,
    sample_rate: int | None = None,
    start: float = 0.0,
    end: float | None = None,
) -> list[Floats]:
    """The speech of each clip. Those that may be too short on their own are heard as one."""
    found: list[Floats] = []
    short: list[tuple[Floats, str]] = []

    def extract(samples: Floats, label: str) -> None:
        try:
            found.append(pipeline.speech_to_enroll(samples, label, start))
        except AudioError as error:
            on_error(error)

    for source in sources:
        label = one_line(str(source)) if isinstance(source, str | Path) and source != "-" else "the clip"
        try:
            samples = read_audio(
                source, sample_rate=sample_rate, stream=pipeline.options.stream, start=start, end=end
            )
            if start and not len(samples):
                raise AudioError(f"{label} ends before {start:g} s; choose an earlier --start")
        except AudioError as error:
            on_error(error)
            continue
        if len(samples) < 2 * LEAST_SPEECH * SAMPLE_RATE:
            short.append((samples, label))
        else:
            extract(samples, label)
    if short:
        others = f" with {len(short) - 1} more short clips" if short[1:] else ""
        extract(np.concatenate([samples for samples, _ in short]), short[0][1] + others)
    return found


def _keep(store: Store, name: str, speech: Sequence[Floats], pipeline: Pipeline) -> None:
    with store.writing(create=True) as db:
        voice = person_called(db, name)
        for samples in speech:
            add_clip(db, voice, samples)
    make_profiles(store, pipeline)


def _finish(store: Store, names: Sequence[str], pipeline: Pipeline) -> list[Voice]:
    name_throughout(store.path, pipeline.models)
    with store.reading() as db:
        found = list(dict.fromkeys(describe_voice(db, resolve_voice(db, name)) for name in names))
    for name, other in lookalikes(pipeline.models, [one.label for one in found]):
        log.warning(
            f'"{name}" sounds like "{other}", so neither may get named; '
            "if they are one person, use `quiparle voices merge`"
        )
    return found


def _ready(options: Options, progress: Progress = no_progress) -> tuple[Store, Pipeline]:
    with (store := Store(options.library)).reading():
        pass  # a file that is no library is refused before any work
    (models := Models(options)).load(voice_model=True)
    return store, Pipeline(models, progress)


@takes_options
def enroll(
    name: str,
    *sources: AudioSource,
    sample_rate: int | None = None,
    start: float = 0.0,
    end: float | None = None,
    on_error: OnError = stop,
    progress: Progress = no_progress,
    **options: Any,
) -> Voice:
    """Add clips to the person of that name, who is then named in every recording, indexed or new.

    Each source is a path, a binary file object, or an array with its `sample_rate`. If one is refused,
    nothing is kept, unless `on_error` takes the error.
    """
    name = checked_name(name)
    if not sources:
        raise UsageError(f'give at least one clip of "{name}"')
    if sources[1:] and (start or end is not None):
        raise UsageError("--start and --end choose a part of one clip; enroll the clips one at a time")
    store, pipeline = _ready(Options(**options), progress)
    speech = _speech(sources, pipeline, on_error if sources[1:] else stop, sample_rate, start, end)
    if not speech:
        raise AudioError(f'"{name}" is not enrolled, as no clip could be used')
    _keep(store, name, speech, pipeline)
    return _finish(store, [name], pipeline)[0]


@takes_options
def enroll_folder(
    folder: StrPath,
    *,
    on_error: OnError = stop,
    progress: Progress = no_progress,
    **options: Any,
) -> list[Voice]:
    """Enroll one person for each file in the folder and each subfolder, under its name."""
    files: dict[str, list[Path]] = {}
    for file in media_in(Path(folder), on_error if is_folder(folder) else stop):
        first, *deeper = file.relative_to(folder).parts
        files.setdefault(first if deeper else file.stem, []).append(file)
    if not files:
        raise AudioError(f"{folder} holds no audio; it needs a file or a subfolder for each person")
    (store, pipeline), names = _ready(Options(**options)), []
    for done, (given, sources) in enumerate(files.items()):
        progress("enrolling", done, len(files))
        try:
            name = checked_name(given)
        except UsageError as error:
            on_error(AudioError(f"{one_line(str(sources[0]))}: {error}"))
            continue
        if speech := _speech(sources, pipeline, on_error):
            _keep(store, name, speech, pipeline)
            names.append(name)
    return _finish(store, names, pipeline)


def voice(who: str, *, library: StrPath | None = None) -> Voice:
    with Store(library).reading() as db:
        return describe_voice(db, resolve_voice(db, who))


def voices(
    *, named: bool | None = None, limit: int | None = None, offset: int = 0, library: StrPath | None = None
) -> list[Voice]:
    """The voices, from the one that talks most. `named` keeps those with a name, or without."""
    with Store(library).reading() as db:
        return list_voices(db, named=named, limit=limit, offset=offset)


def rename_voice(who: str, name: str | None, *, library: StrPath | None = None) -> Voice:
    """Give a voice a name, or with None take it away. Unknown voices that are surely the same join it."""
    store = Store(library)
    with store.writing() as db:
        found = resolve_voice(db, who)
        set_name(db, found, None if name is None else checked_name(name))
    name_throughout(library)
    return voice(voice_id(found), library=library)


def merge_voices(*who: str, into: str, library: StrPath | None = None) -> Voice:
    """Make several voices one. It has the id of `into`, and the first name among `into` and the others."""
    store = Store(library)
    with store.writing() as db:
        kept, *others = dict.fromkeys(resolve_voice(db, one) for one in (into, *who))
        if not others:
            raise UsageError(f'"{one_line(into)}" cannot be merged with itself; give two different voices')
        name = next(filter(None, (name_of(db, one) for one in (kept, *others))), None)
        for one in kept, *others:
            if not name_of(db, one):
                confirm_speakers(db, one)
        merge_into(db, others, kept)
        set_name(db, kept, name)
    name_throughout(library)
    return voice(voice_id(kept), library=library)


def forget_voices(*who: str, library: StrPath | None = None) -> None:
    """Erase names, enrolled speech and voiceprints. Their turns and words stay, tied to nobody."""
    store = Store(library)
    name_throughout(library)  # an enrolment that was cut short has yet to gather its voiceprints
    with store.writing() as db:
        for found in {resolve_voice(db, one) for one in who}:
            forget_voice(db, found)
    if who:
        store.scrub()
