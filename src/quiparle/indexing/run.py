"""A run of `index`: which files need what, and each one's outcome into the library."""

import os
from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from quiparle.asr.vocabulary import terms_of
from quiparle.core import Progress, StrPath
from quiparle.core.errors import AudioError, OnError, QuiparleError, log
from quiparle.core.options import Options
from quiparle.core.paths import is_folder, is_there
from quiparle.core.result import Result, Speaker
from quiparle.core.text import one_line
from quiparle.indexing.ingest import Fate, ingest
from quiparle.indexing.jobs import Done, Job, Outcome, Settings, connected, locally, on_cluster
from quiparle.indexing.linking import Linker
from quiparle.indexing.scanning import files_in, follow, moves
from quiparle.indexing.seeking import seek
from quiparle.library.entries import load_entry
from quiparle.library.profiles import IndexingModel, adopt, model_in_use
from quiparle.library.recordings import File, StoredFile, recordings_inside, stored_file_at, stored_files
from quiparle.library.store import Store
from quiparle.library.voices import unsought
from quiparle.loader import Models


@dataclass(frozen=True, slots=True)
class IndexReport:
    """How many files met each fate, and the error of each one that failed."""

    added: int
    updated: int
    moved: int
    unchanged: int
    failures: tuple[QuiparleError, ...]


def _anywhere(name: StrPath | None) -> str | None:
    """A model's name, or its path as it holds from any folder."""
    if name is None:
        return None
    path = os.path.expanduser(name)  # noqa: PTH111 (Path's own raises for an unknown user)
    return os.path.realpath(path) if is_there(path) else path


def _given(**settings: Any) -> Settings:
    return {name: value for name, value in settings.items() if value is not None and value is not False}


@dataclass(frozen=True)
class IndexRequest:
    """The settings that the user gave. A recording's earlier ones stay, bar diarization's on `redo`."""

    turns: Settings
    words: Settings | None
    redo: bool

    @classmethod
    def of(cls, options: Options, *, transcribe: bool, redo: bool) -> Self:
        events_model, terms = _anywhere(options.events_model), list(terms_of(options.vocabulary)) or None
        turns = _given(
            method=options.method,
            events_model=events_model,
            keep_music=options.keep_music,
            stream=options.stream,
        )
        words = _given(model=_anywhere(options.model), language=options.language, vocabulary=terms)
        return cls(turns, words if transcribe else None, redo)


def job_for(file: File, before: StoredFile | None, request: IndexRequest) -> Job | None:
    """None if the library already has all that is asked for."""
    if not before:
        return Job(file, request.turns, request.words)
    had_turns, had_words = before.settings["turns"], before.settings["words"]
    kept = {name: value for name, value in had_turns.items() if name == "stream" or not request.redo}
    turns = kept | request.turns
    words = had_words if request.words is None else (had_words or {}) | request.words
    redo_turns = request.redo or before.outdated or turns != had_turns
    redo_words = request.words is not None and (request.redo or (turns, words) != (had_turns, had_words))
    if file == before.file and not redo_turns and not redo_words:
        return None
    return Job(file, turns, words, before.sound, redo_turns, redo_words)


def _with_turns(store: Store, job: Job) -> Job:
    """Words that come later go on the turns as they are now, corrections included."""
    if job.redo_turns or not job.redo_words:
        return job
    with store.reading() as db:
        if before := stored_file_at(db, job.file.path):
            entry = load_entry(db, before.id, words=False)
            speakers = tuple(Speaker(label, gender=one.gender) for label, one in entry.speakers.items())
            return replace(job, known=Result(entry.recording, speakers=speakers, turns=tuple(entry.turns)))
    return replace(job, redo_turns=True)


class Run:
    def __init__(self, options: Options, cluster: str | None, on_error: OnError, progress: Progress) -> None:
        self._options, self._cluster, self._on_error, self._progress = options, cluster, on_error, progress
        self._store, self._failures = Store(options.library), list[QuiparleError]()
        self.fates: dict[str, str] = {}
        """What became of each file."""

    def _fail(self, error: QuiparleError) -> None:
        self._failures.append(error)
        self._on_error(error)

    def index(self, paths: Sequence[StrPath], request: IndexRequest, *, upgrade: bool) -> IndexReport:
        files = list(files_in(paths, self._fail))
        jobs = self.plan(files, request)
        with self._store.reading() as db:
            indexed, sought = model_in_use(db), unsought(db)
        if jobs or (indexed and (upgrade or sought or self._options.voice_model)):
            models = Models.for_indexing(self._options, indexed, upgrade=upgrade)
            linker = Linker(models)
            if jobs or upgrade:
                models.load()
            if (
                not self._cluster
                and (words := next((job.words for job in jobs if job.redo_words), None)) is not None
            ):
                _ = Models(replace(self._options, **words)).recogniser
            with self._store.writing(create=True) as db:
                adopt(db, models.indexing_model, upgrade=upgrade)
            if upgrade:
                jobs = self.plan([*files, *self._outdated(files)], request)
            seek(self._store, models, linker)
            self._work(jobs, models, linker)
        self._notice_what_is_left(paths)
        fates = Counter(self.fates.values())
        return IndexReport(
            fates["added"], fates["updated"], fates["moved"], fates["unchanged"], tuple(self._failures)
        )

    def _outdated(self, besides: Sequence[File]) -> list[File]:
        with self._store.reading() as db:
            paths = [recording.file.path for recording in stored_files(db, "outdated")]
        listed = {file.path for file in besides}
        return list(files_in((path for path in paths if path not in listed), lambda error: None))

    def plan(self, files: Sequence[File], request: IndexRequest) -> list[Job]:
        """Follows the files that have moved, and returns the work that is left."""
        with self._store.reading() as db:
            recordings = stored_files(db)
        self.fates = dict.fromkeys((file.path for file in files), "unchanged")
        if moved := moves(files, recordings):
            with self._store.writing() as db:
                follow(db, moved)
                recordings = stored_files(db)
            self.fates |= {recording.file.path: "moved" for recording in moved}
        by_path = {recording.file.path: recording for recording in recordings}
        return [job for file in files if (job := job_for(file, by_path.get(file.path), request))]

    def _outcomes(self, jobs: Sequence[Job], model: IndexingModel, threads: int) -> Generator[Done]:
        ready = (_with_turns(self._store, job) for job in jobs)
        total, done, number = sum(job.file.size for job in jobs), 0, 0

        def within_file(step: str, part: float, whole: float | None) -> None:
            self._progress(
                f"{number + 1}/{len(jobs)} {Path(jobs[number].file.path).name}: {step}", part, whole
            )

        with ExitStack() as stack:
            if self._cluster and jobs:
                outcomes = on_cluster(ready, model, stack.enter_context(connected(self._cluster)))
            else:
                outcomes = locally(ready, model, total, threads, within_file)
            for job, outcome in stack.enter_context(closing(outcomes)):
                yield job, outcome
                done, number = done + job.file.size, number + 1
                self._progress(f"{len(jobs)} files", done, total)

    def _work(self, jobs: Sequence[Job], models: Models, linker: Linker) -> None:
        with closing(self._outcomes(jobs, models.indexing_model, models.threads)) as outcomes:
            for job, outcome in outcomes:
                fate = (
                    outcome
                    if isinstance(outcome, QuiparleError)
                    else self._ingest(job, outcome, models, linker)
                )
                if isinstance(fate, QuiparleError):
                    self.fates[job.file.path] = "failed"
                    self._fail(fate)
                elif self.fates[job.file.path] != "moved":
                    self.fates[job.file.path] = fate

    def _ingest(self, job: Job, outcome: Outcome, models: Models, linker: Linker) -> Fate | AudioError:
        try:
            with self._store.writing() as db:
                return ingest(db, job, outcome, models, linker)
        except AudioError as error:
            return error

    def _notice_what_is_left(self, paths: Sequence[StrPath]) -> None:
        with self._store.reading() as db:
            under = {
                recording for path in paths if is_folder(path) for recording in recordings_inside(db, path)
            }
            recordings = stored_files(db)
        gone = [one.file.path for one in recordings if one.id in under and one.file.path not in self.fates]
        if gone := [path for path in gone if not is_there(path)]:
            log.warning(
                f"{len(gone)} indexed files were not found, such as {one_line(gone[0])}; "
                "they stay in the library until `quiparle archive remove`"
            )
        if outdated := [one.file.path for one in recordings if one.outdated]:
            log.warning(
                f"{len(outdated)} recordings have no voiceprints from the library's new model yet, such as "
                f"{one_line(outdated[0])}; run `quiparle index --upgrade` when their files can be read"
            )
