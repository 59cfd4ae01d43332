"""Many recordings on a few cores. A short one cannot keep them all busy, so short ones run side by side."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from functools import partial
from itertools import groupby
from typing import TypeVar

from quiparle.options import Progress
from quiparle.parallel import Item, Outcome, one_thread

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
    work: Callable[[Item, Progress], Outcome],
    items: Iterable[Item],
    small: Callable[[Item], bool],
    threads: int,
) -> Generator[tuple[Item, Callable[[Progress], Outcome]]]:
    """Each item in order, with a function that gives its outcome.

    The `small` ones are begun ahead, on one thread each, and closing the generator stops them.
    """
    stopped = threading.Event()

    def heed(step: str, done: float, total: float | None) -> None:
        if stopped.is_set():
            raise CancelledError

    def alone(item: Item) -> Outcome:
        with one_thread():
            return work(item, heed)

    def awaited(future: Future[Outcome], progress: Progress) -> Outcome:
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
