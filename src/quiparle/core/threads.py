"""Work shared among threads. NumPy, OpenVINO and FFmpeg all release the interpreter while they compute."""

import ctypes
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, partial
from itertools import groupby
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from quiparle.core import Progress
from quiparle.core.errors import UsageError

Item = TypeVar("Item")
Output = TypeVar("Output")

_alone = ContextVar("alone", default=False)


def thread_count(requested: int | None) -> int:
    """The threads to use: as many as asked for, and no more than the cores that this process may use."""
    if requested is not None and requested < 1:
        raise UsageError(f"threads must be 1 or more, not {requested}")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(requested or cores, cores)


# glibc gives each new thread one of up to eight heaps a core, and each heap keeps what was freed in it:
# about 40 MB a recording. With one heap a core, memory stays flat over any number of recordings.
_M_ARENA_MAX = -8
if sys.platform == "linux" and "MALLOC_ARENA_MAX" not in os.environ:
    with suppress(AttributeError):  # another C library
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, max(2, thread_count(None)))


@contextmanager
def one_thread() -> Iterator[None]:
    """Within this, `parallel_map` starts no threads: the caller already runs a job on each core."""
    token = _alone.set(True)
    try:
        yield
    finally:
        _alone.reset(token)


def parallel_map(
    function: Callable[[Item], Output],
    items: Iterable[Item],
    threads: int,
    first: Callable[[], None] = lambda: None,
) -> list[Output]:
    """`function` of each item, in order. The calling thread does `first` before it joins the work.

    The workers themselves draw the items, so producing them (decoding, say) overlaps with the work,
    never runs ahead of it, and counts towards `threads`.
    """
    numbered = enumerate(items)
    outcomes: dict[int, Output] = {}
    failures: list[BaseException] = []
    drawing = threading.Lock()

    def work(before: Callable[[], None] = lambda: None) -> None:
        try:
            before()
            while not failures:
                with drawing:
                    drawn = next(numbered, None)
                if drawn is None:
                    return
                outcomes[drawn[0]] = function(drawn[1])
        except BaseException as failure:
            failures.append(failure)

    others = [threading.Thread(target=work) for _ in range(0 if _alone.get() else threads - 1)]
    for thread in others:
        thread.start()
    work(first)
    for thread in others:
        thread.join()
    if failures:
        raise failures[0]
    return [outcomes[number] for number in range(len(outcomes))]


_libraries = cache(ThreadpoolController)


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Our threads fill the allowed cores, so the linear algebra library must not start its own."""
    with _libraries().limit(limits=1, user_api="blas"):
        yield


Ticket = TypeVar("Ticket")

_AHEAD_PER_THREAD = 8


def in_order(
    items: Iterable[Item], submit: Callable[[Item], Ticket], ahead: int
) -> Iterator[tuple[Item, Ticket]]:
    """Each item with what `submit` gave for it, once that many more have been submitted."""
    started = deque[tuple[Item, Ticket]]()
    for item in items:
        started.append((item, submit(item)))
        if len(started) > ahead:
            yield started.popleft()
    while started:
        yield started.popleft()


def is_small(size: int, total: int, threads: int) -> bool:
    """Whether a file is so small a part of a batch that no core will be left waiting for it at the end."""
    return threads > 1 and 0 < size * 4 * threads <= total


def side_by_side(
    work: Callable[[Item, Progress], Output],
    items: Iterable[Item],
    small: Callable[[Item], bool],
    threads: int,
) -> Generator[tuple[Item, Callable[[Progress], Output]]]:
    """Each item in order, with a function that gives its output.

    A short recording cannot keep several cores busy.
    So the `small` items are begun ahead, on one thread each, and closing the generator stops them.
    """
    stopped = threading.Event()

    def heed(step: str, done: float, total: float | None) -> None:
        if stopped.is_set():
            raise CancelledError

    def alone(item: Item) -> Output:
        with one_thread():
            return work(item, heed)

    def awaited(future: Future[Output], progress: Progress) -> Output:
        return future.result()

    with ThreadPoolExecutor(threads) as pool:
        try:
            for are_small, run in groupby(items, small):
                if are_small:
                    started = in_order(
                        run, lambda item: pool.submit(alone, item), _AHEAD_PER_THREAD * threads
                    )
                    yield from ((item, partial(awaited, future)) for item, future in started)
                else:
                    yield from ((item, partial(work, item)) for item in run)
        finally:
            stopped.set()
            pool.shutdown(cancel_futures=True)
