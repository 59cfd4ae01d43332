"""The command line: arguments, progress and exit codes.

Each command is a function that takes a `Parser`, adds its arguments, parses them and does the work. It
imports what is heavy only after that, so help takes 0.03 s. Typer or cyclopts would add 0.15 s to every run.
"""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence
from functools import cache

from quiparle.core.errors import QuiparleError, UsageError, notices

COMMANDS = {  # the module of each, and what it does
    "transcribe": ("analysis", "write down who said what"),
    "diarize": ("analysis", "find who spoke when"),
    "events": ("analysis", "find speech and music, with gender and band"),
    "enroll": ("voices", "remember a voice"),
    "track": ("analysis", "find the turns of enrolled people"),
    "voices": ("voices", "list, rename, merge and forget voices"),
    "index": ("archive", "add files and folders to the library"),
    "find": ("archive", "search the library"),
    "archive": ("archive", "list, export, correct and remove indexed recordings"),
    "serve": ("archive", "browse the library in a local page"),
    "convert": ("results", "write a saved result in another format"),
    "score": ("results", "measure results against references"),
    "train": ("training", "train a model on your own recordings"),
    "download": ("analysis", "fetch the models ahead of time"),
}


def report(error: Exception) -> None:
    print(f"error: {error}", file=sys.stderr)


def _run(words: Sequence[str]) -> int:
    if words and words[0] in COMMANDS:
        from quiparle.cli.parser import Parser

        module, summary = COMMANDS[words[0]]
        command = getattr(importlib.import_module(f"{__name__}.{module}"), words[0])
        return command(Parser(f"quiparle {words[0]}", summary, words[1:]))
    parser = argparse.ArgumentParser(prog="quiparle", description="Index spoken audio on an ordinary CPU.")
    parser.add_argument("--version", action="store_true", help="print the version and exit")
    commands = parser.add_subparsers(metavar="COMMAND")
    for name, (_, summary) in COMMANDS.items():
        commands.add_parser(name, help=summary)
    if not parser.parse_args(words).version:
        parser.error(f"choose a command: {', '.join(COMMANDS)}")
    from importlib.metadata import version

    print(f"quiparle {version('quiparle')}")
    return 0


def main(words: Sequence[str] | None = None) -> int:
    # Our own threads fill the cores. Set before NumPy loads, this keeps its library from starting more.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Each notice is printed once, though a recording may be decoded again, as for a report.
    note = cache(lambda notice: print(f"note: {notice}", file=sys.stderr))
    try:
        with notices(lambda record: note(record.getMessage())):
            status = _run(sys.argv[1:] if words is None else words)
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
    return status
