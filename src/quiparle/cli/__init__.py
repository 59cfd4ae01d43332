"""The command line: arguments, progress and exit codes.

Each command is a module with `configure(parser)` and `run(arguments) -> int`. Only the module of the
command that is asked for gets imported, and it imports heavy libraries inside `run`, so help is instant.
"""

import argparse
import importlib
import logging
import os
import sys
from collections.abc import Sequence
from contextlib import suppress

from quiparle.errors import QuiparleError, UsageError

COMMANDS = {
    "transcribe": "write down who said what",
    "diarize": "find who spoke when",
    "events": "find speech and music, with gender and band",
    "enroll": "remember a voice",
    "track": "find the turns of enrolled people",
    "voices": "list, rename, merge and forget voices",
    "index": "add files and folders to the library",
    "find": "search the library",
    "archive": "list, export, correct and remove indexed recordings",
    "serve": "browse the library in a local page",
    "convert": "write a saved result in another format",
    "score": "measure results against references",
    "train": "train a model on your own recordings",
    "download": "fetch the models ahead of time",
}


class _Notices(logging.Handler):
    """Each is printed once, though a recording may be decoded again, as for a report."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (notice := record.getMessage()) not in self._said:
            self._said.add(notice)
            # Looked up at each call: a progress bar swaps standard error to keep its place.
            print(f"note: {notice}", file=sys.stderr)


def report(error: Exception) -> None:
    print(f"error: {error}", file=sys.stderr)


def _parse(words: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="quiparle", description="Index spoken audio on an ordinary CPU.")
    parser.add_argument("--version", action="store_true", help="print the version and exit")
    commands = parser.add_subparsers(metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        if name in words[:1]:
            module = importlib.import_module(f"{__name__}.{name}")
            module.configure(subparser)
            subparser.set_defaults(run=module.run)
            if "--" not in words:  # which this way of parsing mishandles before Python 3.12
                with suppress(TypeError):  # raised by a command that has commands of its own
                    return subparser.parse_intermixed_args(words[1:])
    arguments = parser.parse_args(words)
    if arguments.version:
        from importlib.metadata import version

        print(f"quiparle {version('quiparle')}")
        parser.exit()
    if "run" not in arguments:
        parser.error(f"choose a command: {', '.join(COMMANDS)}")
    return arguments


def main(words: Sequence[str] | None = None) -> int:
    # Our own threads fill the cores. Set before NumPy loads, this keeps its library from starting more.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    arguments = _parse(sys.argv[1:] if words is None else words)
    log, notices = logging.getLogger("quiparle"), _Notices()
    log.addHandler(notices)
    try:
        status: int = arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more at exit
        return 141
    except (QuiparleError, OSError) as error:
        report(error)
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130
    finally:
        log.removeHandler(notices)
    return status
