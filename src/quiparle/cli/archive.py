"""`quiparle archive`."""

import argparse

from quiparle.cli import common
from quiparle.cli.listing import Failures, Listing, add_listing_options, say, seconds
from quiparle.cli.outputs import Outputs, add_output_options
from quiparle.errors import OutputError

_RECORDING = "a path, or a file's stem"
_RECEIVER = "a voice, or a new name (default: a new unknown voice)"


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_library(parser)
    parser.set_defaults(action="list", recordings=[], format=None, output=None, overwrite=False)
    actions = parser.add_subparsers(metavar="ACTION")

    def action(name: str, summary: str, many: str | None = None) -> argparse.ArgumentParser:
        subparser = actions.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        subparser.set_defaults(action=name)
        # Without a default of its own, it keeps a --library that stands before the action.
        subparser.add_argument("--library", metavar="PATH", default=argparse.SUPPRESS)
        if many:
            subparser.add_argument(
                "recordings", nargs=many, metavar="RECORDING", help=f"{_RECORDING}, or a folder"
            )
        else:
            subparser.add_argument("recording", metavar="RECORDING", help=_RECORDING)
        return subparser

    add_listing_options(action("list", "list the recordings (the default)", "*"))
    add_output_options(action("export", "write recordings in any format (default: all of them)", "*"))
    action("remove", "erase recordings from the library; their files stay", "+")

    detach = action("detach", "say that a voice in one recording is someone else")
    detach.add_argument("who", metavar="VOICE", help="the name or id that is wrong")
    detach.add_argument("--to", metavar="VOICE", help=_RECEIVER)
    detach.add_argument("--at", type=seconds, metavar="TIME", help="only the speaker who talks at this time")

    reassign = action("reassign", "give a turn to someone else")
    reassign.add_argument("start", type=seconds, metavar="START", help="without END, the whole turn at START")
    reassign.add_argument("end", type=seconds, nargs="?", metavar="END")
    reassign.add_argument("--to", metavar="VOICE", help=_RECEIVER)

    correct = action("correct", "replace the words between two times")
    correct.add_argument("start", type=seconds, metavar="START", help="seconds, or 1:23.5")
    correct.add_argument("end", type=seconds, metavar="END")
    correct.add_argument("text", metavar="TEXT", help="what is said there; empty to delete")
    for subparser in reassign, correct:
        subparser.add_argument("--who", metavar="VOICE", help="whose speech it is now, if several talk")


def _export(arguments: argparse.Namespace) -> int:
    from quiparle.api import archive
    from quiparle.library.store import Store

    chosen, failures = archive.recordings(*arguments.recordings, library=arguments.library), Failures()
    outputs = Outputs(arguments, [one.path for one in chosen], [str(Store(arguments.library).path)])
    for one in chosen:
        try:
            result = archive.export(one.id, library=arguments.library)
            outputs.emit(one.path, result, audio=one.path, stream=one.stream)
        except OutputError as error:
            failures(error)
    return failures.status


def run(arguments: argparse.Namespace) -> int:
    from quiparle.api import archive

    library = arguments.library
    if arguments.action == "export":
        return _export(arguments)
    if arguments.action == "list":
        Listing(arguments).emit(
            archive.recordings(*arguments.recordings, library=library),
            ["name", "duration", "speakers", "transcribed", "path"],
            "the library has no recordings; add some with `quiparle index`",
        )
    elif arguments.action == "remove":
        say(f"{archive.remove(*arguments.recordings, library=library)} removed")
    elif arguments.action == "correct":
        options = common.chosen(arguments, "start", "end", "text", "who", "library")
        archive.correct_words(arguments.recording, **options)
    elif arguments.action == "detach":
        voice = archive.detach(arguments.recording, **common.chosen(arguments, "who", "to", "at", "library"))
        say(f"that speaker is now {voice.label}")
    else:
        options = common.chosen(arguments, "start", "end", "who", "to", "library")
        say(f"that speech is now {archive.reassign(arguments.recording, **options).label}'s")
    return 0
