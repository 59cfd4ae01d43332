"""Work shared among threads. NumPy, OpenVINO and FFmpeg all release the interpreter while they compute."""

import ctypes
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import TypeVar

from quiparle.errors import UsageError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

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
    function: Callable[[Item], Outcome],
    items: Iterable[Item],
    threads: int,
    first: Callable[[], None] = lambda: None,
) -> list[Outcome]:
    """`function` of each item, in order. The calling thread does `first` before it joins the work.

    The workers themselves draw the items, so producing them (decoding, say) overlaps with the work,
    never runs ahead of it, and counts towards `threads`.
    """
    numbered = enumerate(items)
    outcomes: dict[int, Outcome] = {}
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
