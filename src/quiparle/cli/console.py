"""What a command shows while it works: progress, failures and short answers."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from quiparle.cli import report
from quiparle.core import Progress, no_progress
from quiparle.core.text import one_line, shown


class Failures:
    """Reports each input that fails, and remembers it for the exit status."""

    status = 0

    def __call__(self, error: Exception) -> None:
        report(error)
        self.status = 1


def say(line: str) -> None:
    print(shown(line, sys.stdout.encoding or "utf-8"))


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    """A bar on standard error that vanishes at the end, or nothing where that is not a terminal."""
    if not sys.stderr.isatty():
        yield no_progress
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TimeRemainingColumn(),
    )
    with bars.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        tasks: dict[str, bars.TaskID] = {}

        def show(step: str, done: float, total: float | None) -> None:
            if step not in tasks:  # a task cannot go back to having no total, so each step has its own
                for task in tasks.values():
                    bar.remove_task(task)
                tasks.clear()
                tasks[step] = bar.add_task(one_line(f"{title}: {step}"), total=total)
            bar.update(tasks[step], completed=done, total=total)

        show("starting", 0, None)
        yield show
