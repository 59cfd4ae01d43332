"""Options and progress that the commands which read audio share."""

import argparse
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from quiparle.cli import report
from quiparle.cli.outputs import Outputs
from quiparle.errors import AudioError, OutputError
from quiparle.formats.labels import one_line
from quiparle.options import METHODS, THRESHOLD, Progress, no_progress
from quiparle.result import Result


def add_inputs(parser: argparse.ArgumentParser, nargs: str = "+") -> None:
    parser.add_argument("files", nargs=nargs, metavar="FILE", help="audio or video; - is standard input")
    parser.add_argument("--stream", type=int, metavar="N", help="the audio stream to read, counting from 0")


def add_threads(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--threads", type=int, metavar="N", help="cores to use (default: all)")


def add_library(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--library", metavar="PATH", help="default: $QUIPARLE_LIBRARY, else your data folder")


def add_voice_model(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--voice-model",
        metavar="MODEL",
        help="campplus, gmm or a file (default: $QUIPARLE_VOICE_MODEL, else the best that can be had)",
    )


def add_pipeline_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("models")
    group.add_argument("--method", choices=METHODS, help="default: neural, or bic if its model is missing")
    add_voice_model(group)
    group.add_argument("--events-model", metavar="PATH", help="from `quiparle train events`")
    group.add_argument("--calibration", metavar="PATH", help="from `quiparle train calibration`")
    group.add_argument("--keep-music", action="store_true", help="treat singing and chant as speech")
    add_threads(group)
    add_library(group)


def add_word_options(group: argparse._ActionsContainer) -> None:
    add = group.add_argument
    add("--language", help="a code or an English name (default: detected for each speaker)")
    add("--model", help="a Whisper checkpoint or a recogniser's folder (default: openai/whisper-small)")
    add("--vocabulary", metavar="FILE", help="names and terms to spell right, one on each line")


def add_threshold(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--threshold",
        type=float,
        default=THRESHOLD,
        metavar="P",
        help="the probability from which a name is given (default: %(default)s)",
    )


def add_speaker_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("speakers")
    group.add_argument("--speakers", type=int, metavar="N", help="how many there are, if you know")
    group.add_argument("--min-speakers", type=int, metavar="N")
    group.add_argument("--max-speakers", type=int, metavar="N")
    group.add_argument("--anonymous", action="store_true", help="do not name the people who are enrolled")
    add_threshold(group)


PIPELINE_OPTIONS = ("method", "voice_model", "events_model", "calibration", "keep_music", "threads")
SPEAKER_OPTIONS = ("speakers", "min_speakers", "max_speakers", "anonymous", "threshold", "library")


def chosen(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in names}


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


def _size(file: str) -> int:
    """0 for standard input, and for what will fail to open."""
    try:
        return 0 if file == "-" else Path(file).stat().st_size
    except (OSError, ValueError):
        return 0


def run_each(
    arguments: argparse.Namespace,
    job: Callable[[str, Progress], Result],
    also_read: Sequence[str] = (),
    *,
    together: bool = True,
) -> int:
    """Run a job on each input, short ones `together`. One that fails is reported; the rest go on."""
    from quiparle.batches import is_small, side_by_side
    from quiparle.parallel import thread_count

    sizes = {file: _size(file) for file in arguments.files}
    files, total, threads = list(sizes), sum(sizes.values()), thread_count(arguments.threads)
    outputs, status = Outputs(arguments, files, also_read), 0

    def small(file: str) -> bool:
        return together and is_small(sizes[file], total, threads)

    with closing(side_by_side(job, files, small, threads)) as started:
        for number, (file, outcome) in enumerate(started, 1):
            try:
                with progress_bar(file if len(files) == 1 else f"{number}/{len(files)} {file}") as progress:
                    result = outcome(progress)
                outputs.emit(file, result, audio=file, stream=arguments.stream)
            except (AudioError, OutputError) as error:
                report(error)
                status = 1
    return status
