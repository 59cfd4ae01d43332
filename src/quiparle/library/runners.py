"""Running jobs on this machine or on a Dask cluster. Outcomes come in the jobs' order, whoever is faster."""

import importlib
import logging
import threading
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import count
from typing import Any

from quiparle.batches import in_order, is_small, side_by_side
from quiparle.errors import AudioError, QuiparleError
from quiparle.formats.labels import one_line
from quiparle.library.jobs import Job, Outcome, examine
from quiparle.library.profiles import IndexingModel
from quiparle.options import Progress
from quiparle.parallel import one_thread
from quiparle.pipeline import own_threads

Done = tuple[Job, Outcome | QuiparleError]

log = logging.getLogger("quiparle")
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
    with own_threads(), closing(started):
        yield from ((job, outcome(progress)) for job, outcome in started)


class _Notices(logging.Handler):
    """What the thread that made it logs."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: list[str] = []
        self._thread = threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread:
            self.lines.append(record.getMessage())


def _on_a_worker(job: Job, model: IndexingModel) -> tuple[Outcome | QuiparleError, list[str]]:
    from distributed import get_worker

    log.addHandler(notices := _Notices())
    try:
        with one_thread():
            return examine(job, model, get_worker().state.nthreads), notices.lines
    finally:
        log.removeHandler(notices)


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """A client with Dask's own configuration, TLS included."""
    try:
        dask = importlib.import_module("distributed")
    except ImportError:
        raise QuiparleError("--cluster needs Dask; install quiparle with its `cluster` extra") from None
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
                outcome, notices = future.result()
            except KilledWorker:
                cause = "every worker that took it died, perhaps for lack of memory"
                outcome, notices = AudioError(f"{one_line(job.file.path)} could not be indexed: {cause}"), []
            for notice in notices:
                log.warning(notice)
            yield job, outcome
    except QuiparleError:
        raise
    except Exception as error:  # Dask has many ways to say that the scheduler is gone
        cause = one_line(getattr(error, "reason", None) or str(error) or type(error).__name__)
        raise QuiparleError(f"the cluster failed ({cause}); run the command again to go on") from None
