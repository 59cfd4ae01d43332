"""A run of `index`: which files need what, and each one's outcome into the library."""

import logging
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

from quiparle.errors import AudioError, QuiparleError
from quiparle.formats.labels import one_line
from quiparle.library import catalogue, entries, runners, scanning
from quiparle.library.filing import file_away
from quiparle.library.jobs import Job, Settings
from quiparle.library.linking import Linker
from quiparle.library.model import seek
from quiparle.library.profiles import IndexingModel
from quiparle.library.scanning import File, Known
from quiparle.library.store import Store
from quiparle.library.walking import OnError, is_folder, is_there
from quiparle.options import Progress, StrPath
from quiparle.pipeline import Pipeline
from quiparle.result import Result, Speaker

log = logging.getLogger("quiparle")


@dataclass(frozen=True)
class Request:
    """The settings that the user gave. A recording's earlier ones stay, bar diarization's on `redo`."""

    turns: Settings
    words: Settings | None
    redo: bool


def job_for(file: File, before: Known | None, request: Request) -> Job | None:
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
        if before := scanning.known_at(db, job.file.path):
            entry = entries.load(db, before.id, words=False)
            speakers = tuple(Speaker(label, gender=one.gender) for label, one in entry.speakers.items())
            return replace(job, known=Result(entry.recording, speakers=speakers, turns=tuple(entry.turns)))
    return replace(job, redo_turns=True)


class Run:
    def __init__(self, store: Store, on_error: OnError, progress: Progress) -> None:
        self._store, self._on_error, self._progress = store, on_error, progress
        self.fates: dict[str, str] = {}
        """What became of each file."""

    def plan(self, files: Sequence[File], request: Request) -> list[Job]:
        """Follows the files that have moved, and returns the work that is left."""
        with self._store.reading() as db:
            recordings = scanning.known(db)
        self.fates = dict.fromkeys((file.path for file in files), "unchanged")
        if moved := scanning.moves(files, recordings):
            with self._store.writing() as db:
                scanning.follow(db, moved)
                recordings = scanning.known(db)
            self.fates |= {recording.file.path: "moved" for recording in moved}
        by_path = {recording.file.path: recording for recording in recordings}
        return [job for file in files if (job := job_for(file, by_path.get(file.path), request))]

    def _outcomes(
        self, jobs: Sequence[Job], model: IndexingModel, threads: int, cluster: str | None
    ) -> Generator[runners.Done]:
        ready = (_with_turns(self._store, job) for job in jobs)
        total, done, number = sum(job.file.size for job in jobs), 0, 0

        def within_file(step: str, part: float, whole: float | None) -> None:
            self._progress(
                f"{number + 1}/{len(jobs)} {Path(jobs[number].file.path).name}: {step}", part, whole
            )

        with ExitStack() as stack:
            if cluster and jobs:
                outcomes = runners.on_cluster(ready, model, stack.enter_context(runners.connected(cluster)))
            else:
                outcomes = runners.locally(ready, model, total, threads, within_file)
            for job, outcome in stack.enter_context(closing(outcomes)):
                yield job, outcome
                done, number = done + job.file.size, number + 1
                self._progress(f"{len(jobs)} files", done, total)

    def work(
        self,
        jobs: Sequence[Job],
        pipeline: Pipeline,
        model: IndexingModel,
        threshold: float,
        cluster: str | None,
    ) -> None:
        linker = Linker(pipeline.calibration, threshold)
        seek(self._store, pipeline, model, linker)
        with closing(self._outcomes(jobs, model, pipeline.threads, cluster)) as outcomes:
            for job, outcome in outcomes:
                try:
                    if isinstance(outcome, QuiparleError):
                        raise outcome
                    with self._store.writing() as db:
                        fate = file_away(db, job, outcome, model, linker)
                except AudioError as error:
                    self.fates[job.file.path] = "failed"
                    self._on_error(error)
                else:
                    if self.fates[job.file.path] != "moved":
                        self.fates[job.file.path] = fate

    def notice_what_is_left(self, paths: Sequence[StrPath]) -> None:
        with self._store.reading() as db:
            under = {
                recording for path in paths if is_folder(path) for recording in catalogue.inside(db, path)
            }
            recordings = scanning.known(db)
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
