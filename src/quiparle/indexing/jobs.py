"""The work on one file, here or on a Dask cluster. It needs nothing of the library."""

import gc
import importlib
import logging
import threading
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from quiparle.audio.decode import open_audio
from quiparle.core import Progress, no_progress
from quiparle.core.errors import AudioError, QuiparleError, log, notices
from quiparle.core.options import Options
from quiparle.core.result import Result
from quiparle.core.text import one_line
from quiparle.core.threads import in_order, is_small, one_thread, side_by_side, single_threaded_blas
from quiparle.indexing.envelope import Metered, sound_digest
from quiparle.library.profiles import IndexingModel
from quiparle.library.recordings import File
from quiparle.loader import Models
from quiparle.pipeline import Pipeline
from quiparle.speakers.diarization import Diarization

Settings = dict[str, Any]


@dataclass(frozen=True)
class Job:
    file: File
    turns: Settings
    """`method`, `events_model`, `keep_music` and `stream`, where they are not the default."""

    words: Settings | None
    """`model`, `language` and `vocabulary`. None if no words are wanted."""

    sound: bytes | None = None
    """The digest of the sound that the library knows at this path. If it is not the file's, all is redone."""

    redo_turns: bool = True
    redo_words: bool = True
    known: Result | None = field(default=None, repr=False)
    """The turns to transcribe if they are not redone."""


@dataclass(frozen=True)
class Outcome:
    envelope: bytes
    diarization: Diarization | None
    transcript: Result | None


def _examined(job: Job, pipeline: Pipeline) -> Outcome:
    diarization = transcript = None
    with open_audio(job.file.path, stream=pipeline.options.stream) as file:
        audio = Metered(file)
        if not job.redo_turns:
            for _ in audio.blocks():
                pass
        if job.redo_turns or sound_digest(audio.envelope) != job.sound:
            diarization = pipeline.cluster(pipeline.analyse(audio), for_naming=True)
        is_due = job.words is not None and (job.redo_words or sound_digest(audio.envelope) != job.sound)
        if is_due and (turns := diarization.result() if diarization else job.known):
            transcript = pipeline.transcribe(file, turns)
    return Outcome(audio.envelope, diarization, transcript)


def examine(
    job: Job, model: IndexingModel, threads: int, progress: Progress = no_progress
) -> Outcome | QuiparleError:
    """Whatever one file does, a night's run goes on. A fault of our own is reported as such."""
    failed = one_line(f"{job.file.path} could not be indexed")
    try:
        models = Models.as_indexed(Options(threads=threads, **job.turns, **job.words or {}), model)
        return _examined(job, Pipeline(models, progress))
    except AudioError as error:
        return error
    except QuiparleError as error:
        return type(error)(f"{failed}: {error}")
    except Exception as error:
        fault = QuiparleError(f"{failed}, through a fault in quiparle: {one_line(repr(error))}")
        fault.__cause__ = error
        return fault


Done = tuple[Job, Outcome | QuiparleError]

_AHEAD_ON_A_CLUSTER = 2000


def locally(
    jobs: Iterable[Job], model: IndexingModel, size: int, threads: int, progress: Progress
) -> Generator[Done]:
    """`size` is that of all the files. One that is a small part of it gets one thread, beside others."""
    started = side_by_side(
        lambda job, progress: examine(job, model, threads, progress),
        jobs,
        lambda job: job.words is None and is_small(job.file.size, size, threads),
        threads,
    )
    with single_threaded_blas(), closing(started):
        yield from ((job, outcome(progress)) for job, outcome in started)


def _on_a_worker(job: Job, model: IndexingModel) -> tuple[Outcome | QuiparleError, list[str]]:
    from distributed import get_worker

    records: list[logging.LogRecord] = []
    with notices(records.append), one_thread():
        outcome = examine(job, model, get_worker().state.nthreads)
    return outcome, [record.getMessage() for record in records if record.thread == threading.get_ident()]


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """A client with Dask's own configuration, TLS included."""
    try:
        dask = importlib.import_module("distributed")
    except ImportError:
        raise QuiparleError("--cluster needs Dask; install quiparle with its `cluster` extra") from None
    # A client that failed to connect earlier would deadlock this one, if it were collected while this starts.
    gc.collect()
    try:
        dask.comm.get_address_host(address)  # a client that fails on a misspelt address hangs as it closes
        client = dask.Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError, AssertionError) as error:
        raise QuiparleError(
            one_line(
                f"no Dask scheduler can be used at {address}: {error}; check the address and TLS settings"
            )
        ) from None
    chatter = logging.getLogger("distributed.client")  # tracebacks of failures that are reported here
    level = chatter.level
    chatter.setLevel(logging.CRITICAL)
    try:
        with client:
            if not client.nthreads():
                log.warning(f"the scheduler at {address} has no workers yet; waiting for one")
            yield client
    finally:
        chatter.setLevel(level)


def on_cluster(jobs: Iterable[Job], model: IndexingModel, client: Any) -> Generator[Done]:
    """The scheduler gives the jobs of a worker that dies to another."""
    from distributed import KilledWorker

    numbers = count()

    def submit(job: Job) -> Any:
        return client.submit(_on_a_worker, job, model, pure=False, priority=-next(numbers))

    try:
        for job, future in in_order(jobs, submit, _AHEAD_ON_A_CLUSTER):
            try:
                outcome, said = future.result()
            except KilledWorker:
                cause = "every worker that took it died, perhaps for lack of memory"
                outcome, said = QuiparleError(f"{one_line(job.file.path)} could not be indexed: {cause}"), []
            for notice in said:
                log.warning(notice)
            yield job, outcome
    except QuiparleError:
        raise
    except Exception as error:  # Dask has many ways to say that the scheduler is gone
        cause = one_line(getattr(error, "reason", None) or str(error) or type(error).__name__)
        raise QuiparleError(f"the cluster failed ({cause}); run the command again to go on") from None
