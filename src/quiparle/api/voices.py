"""Enrolling and managing voices. A voice is given by its name or by its id."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

import numpy as np

from quiparle.api.options import PipelineOptions
from quiparle.arrays import Floats
from quiparle.audio import SAMPLE_RATE
from quiparle.audio.decode import Source, read_audio
from quiparle.errors import AudioError, UsageError
from quiparle.formats.labels import one_line
from quiparle.library import clips, people
from quiparle.library.model import name_throughout
from quiparle.library.people import Voice
from quiparle.library.store import Store
from quiparle.library.walking import OnError, is_folder, media_in, stop
from quiparle.options import StrPath, no_progress
from quiparle.pipeline import Pipeline
from quiparle.tracking.enrolment import LEAST_SPEECH
from quiparle.tracking.gallery import Gallery

log = logging.getLogger("quiparle")


def enrolled(library: StrPath | None, pipeline: Pipeline) -> Gallery | None:
    """The library's named people, as the pipeline's voice model hears them. None if there are none."""
    return clips.gallery(Store(library), pipeline)


def _speech(
    sources: Sequence[Source],
    pipeline: Pipeline,
    on_error: OnError,
    sample_rate: int | None = None,
    stream: int | None = None,
    start: float = 0.0,
    end: float | None = None,
) -> list[Floats]:
    """The speech of each clip. Those that may be too short on their own are heard as one."""
    found: list[Floats] = []
    short: list[tuple[Floats, str]] = []

    def listen(samples: Floats, label: str) -> None:
        try:
            found.append(pipeline.speech_to_enroll(samples, label, start))
        except AudioError as error:
            on_error(error)

    for source in sources:
        label = one_line(str(source)) if isinstance(source, str | Path) and source != "-" else "the clip"
        try:
            samples = read_audio(source, sample_rate=sample_rate, stream=stream, start=start, end=end)
            if start and not len(samples):
                raise AudioError(f"{label} ends before {start:g} s; choose an earlier --start")
        except AudioError as error:
            on_error(error)
            continue
        if len(samples) < 2 * LEAST_SPEECH * SAMPLE_RATE:
            short.append((samples, label))
        else:
            listen(samples, label)
    if short:
        others = f" with {len(short) - 1} more short clips" if short[1:] else ""
        listen(np.concatenate([samples for samples, _ in short]), short[0][1] + others)
    return found


def _keep(store: Store, name: str, speech: Sequence[Floats], pipeline: Pipeline) -> None:
    with store.writing(create=True) as db:
        voice = people.person_called(db, name)
        for samples in speech:
            clips.add(db, voice, samples)
    clips.make_profiles(store, pipeline)


def _finish(store: Store, names: Sequence[str], pipeline: Pipeline) -> list[Voice]:
    name_throughout(store, pipeline)
    with store.reading() as db:
        found = list(dict.fromkeys(people.described(db, people.resolve(db, name)) for name in names))
    for name, other in clips.lookalikes(store, pipeline, [one.label for one in found]):
        log.warning(
            f'"{name}" sounds like "{other}", so neither may get named; '
            "if they are one person, use `quiparle voices merge`"
        )
    return found


def _ready(library: StrPath | None, options: PipelineOptions) -> tuple[Store, Pipeline]:
    store, pipeline = Store(library), Pipeline(**options)
    with store.reading():
        pass  # a file that is no library is refused before any work
    pipeline.load(voices=True)
    return store, pipeline


def enroll(
    name: str,
    *sources: Source,
    sample_rate: int | None = None,
    stream: int | None = None,
    start: float = 0.0,
    end: float | None = None,
    library: StrPath | None = None,
    on_error: OnError = stop,
    **options: Unpack[PipelineOptions],
) -> Voice:
    """Add clips to the person of that name, who is then named in every recording, indexed or new.

    Each source is a path, a binary file object, or an array with its `sample_rate`. If one is refused,
    nothing is kept, unless `on_error` takes the error.
    """
    name = people.checked_name(name)
    if not sources:
        raise UsageError(f'give at least one clip of "{name}"')
    if sources[1:] and (start or end is not None):
        raise UsageError("--start and --end choose a part of one clip; enroll the clips one at a time")
    store, pipeline = _ready(library, options)
    speech = _speech(sources, pipeline, on_error if sources[1:] else stop, sample_rate, stream, start, end)
    if not speech:
        raise AudioError(f'"{name}" is not enrolled, as no clip could be used')
    _keep(store, name, speech, pipeline)
    return _finish(store, [name], pipeline)[0]


def enroll_folder(
    folder: StrPath,
    *,
    stream: int | None = None,
    library: StrPath | None = None,
    on_error: OnError = stop,
    **options: Unpack[PipelineOptions],
) -> list[Voice]:
    """Enroll one person for each file in the folder and each subfolder, under its name."""
    files: dict[str, list[Path]] = {}
    for file in media_in(Path(folder), on_error if is_folder(folder) else stop):
        first, *deeper = file.relative_to(folder).parts
        files.setdefault(first if deeper else file.stem, []).append(file)
    if not files:
        raise AudioError(f"{folder} holds no audio; it needs a file or a subfolder for each person")
    progress, names = options.pop("progress", no_progress), []
    store, pipeline = _ready(library, options)
    for done, (given, sources) in enumerate(files.items()):
        progress("enrolling", done, len(files))
        try:
            name = people.checked_name(given)
        except UsageError as error:
            on_error(AudioError(f"{one_line(str(sources[0]))}: {error}"))
            continue
        if speech := _speech(sources, pipeline, on_error, stream=stream):
            _keep(store, name, speech, pipeline)
            names.append(name)
    return _finish(store, names, pipeline)


def voice(who: str, *, library: StrPath | None = None) -> Voice:
    with Store(library).reading() as db:
        return people.described(db, people.resolve(db, who))


def voices(
    *, named: bool | None = None, limit: int | None = None, offset: int = 0, library: StrPath | None = None
) -> list[Voice]:
    """The voices, from the one that talks most. `named` keeps those with a name, or without."""
    with Store(library).reading() as db:
        return people.listed(db, named=named, limit=limit, offset=offset)


def rename_voice(who: str, name: str | None, *, library: StrPath | None = None) -> Voice:
    """Give a voice a name, or with None take it away. Unknown voices that are surely the same join it."""
    store = Store(library)
    with store.writing() as db:
        found = people.resolve(db, who)
        people.rename(db, found, None if name is None else people.checked_name(name))
    name_throughout(store)
    return voice(people.voice_id(found), library=library)


def merge_voices(*who: str, into: str, library: StrPath | None = None) -> Voice:
    """Make several voices one. It has the id of `into`, and the first name among `into` and the others."""
    store = Store(library)
    with store.writing() as db:
        kept, *others = dict.fromkeys(people.resolve(db, one) for one in (into, *who))
        if not others:
            raise UsageError(f'"{one_line(into)}" cannot be merged with itself; give two different voices')
        name = next(filter(None, (people.name_of(db, one) for one in (kept, *others))), None)
        for one in kept, *others:
            if not people.name_of(db, one):
                people.confirm(db, one)
        people.merge(db, others, kept)
        people.rename(db, kept, name)
    name_throughout(store)
    return voice(people.voice_id(kept), library=library)


def forget_voices(*who: str, library: StrPath | None = None) -> None:
    """Erase names, enrolled speech and voiceprints. Their turns and words stay, tied to nobody."""
    store = Store(library)
    name_throughout(store)  # an enrolment that was cut short has yet to gather its voiceprints
    with store.writing() as db:
        for found in {people.resolve(db, one) for one in who}:
            people.forget(db, found)
    if who:
        store.scrub()
