"""The commands that fill, search, correct and show the archive."""

import sys
from contextlib import suppress

import quiparle
from quiparle.cli import report
from quiparle.cli.console import Failures, progress_bar, say
from quiparle.cli.outputs import Listing, Outputs, add_listing_options, add_output_options
from quiparle.cli.parser import Parser, seconds
from quiparle.core.errors import OutputError, UsageError, log

_RECORDING = "a path, or a file's stem"
_RECEIVER = "a voice, or a new name (default: a new unknown voice)"
_SPEAKER = "whose speech it is now, if several talk"


def index(parser: Parser) -> int:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="a file, or a folder to search at any depth")
    parser.add_argument("--transcribe", action="store_true", help="store the words too, to search them")
    parser.add_argument("--redo", action="store_true", help="index unchanged files again; corrections stay")
    parser.add_argument(
        "--upgrade", action="store_true", help="move the library to --voice-model, by default the best one"
    )
    parser.add_argument("--cluster", metavar="ADDRESS", help="a Dask scheduler whose workers see these paths")
    parser.add_options()
    options = vars(parser.parse())
    with progress_bar("indexing") as progress:
        done = quiparle.index(*options.pop("paths"), on_error=report, progress=progress, **options)
    print(
        f"{done.added} added, {done.updated} updated, {done.moved} moved, {done.unchanged} unchanged, "
        f"{len(done.failures)} failed"
    )
    return int(bool(done.failures))


def find(parser: Parser) -> int:
    add = parser.add_argument
    add("text", nargs="*", metavar="TEXT", help="words that must all be said; '\"a phrase\"' keeps its order")
    add("--who", metavar="NAME", help="a name or a voice's id; alone, gives all their turns")
    add(
        "--in",
        dest="within",
        action="append",
        default=[],
        metavar="PATH",
        help="only this recording or folder",
    )
    add("--limit", type=int, metavar="N", help="stop after N hits")
    add("--clips", metavar="DIR", help="also write the sound of each hit into this folder")
    add("--talk-time", nargs="?", const="person", choices=("person", "gender"), help="list totals, not hits")
    add_listing_options(parser)
    arguments = parser.parse_with_library()
    from quiparle.api.archive import has_words

    if arguments.talk_time and (arguments.text or arguments.clips):
        raise UsageError("--talk-time counts all speech; give it no TEXT and no --clips")
    listing, failures, library = Listing(arguments), Failures(), arguments.library
    scope = {"who": arguments.who, "within": arguments.within, "library": library}
    if by := arguments.talk_time:
        totals = quiparle.talk_time(by, **scope)[: arguments.limit]
        listing.emit(totals, ["who", "recordings", "talk_time", "share"], "no speech is indexed there")
        return 0
    hits = quiparle.find(" ".join(arguments.text), limit=arguments.limit, **scope)
    wordless = not hits and arguments.text and not has_words(library=library)
    empty = (
        "the library has no words; add them with `quiparle index --transcribe`"
        if wordless
        else "nothing found"
    )
    listing.emit(hits, ["recording", "path", "start", "end", "speaker", "text"], empty, wide=["path"])
    if arguments.clips and hits:
        files = quiparle.cut_clips(
            hits, arguments.clips, on_error=failures, overwrite=arguments.overwrite, library=library
        )
        log.warning(f"clips written to {arguments.clips}: {len(files)}")
    return failures.status


def serve(parser: Parser) -> int:
    parser.add_argument("--port", type=int, default=0, metavar="N", help="default: any free one")
    options = vars(parser.parse_with_library())
    with quiparle.serve(**options) as server, suppress(KeyboardInterrupt):
        print(server.url, flush=True)
        print("Open this address in a browser, and keep it to yourself. Ctrl-C stops.", file=sys.stderr)
        server.wait()
    return 0


def archive(parser: Parser) -> int:
    actions = archive_list, archive_export, archive_remove, archive_detach, archive_reassign, archive_correct
    return parser.run_one_of(*actions, default="list")


def _add_recordings(parser: Parser, nargs: str) -> None:
    parser.add_argument("recordings", nargs=nargs, metavar="RECORDING", help=f"{_RECORDING}, or a folder")


def archive_list(parser: Parser) -> int:
    """List the recordings (the default)."""
    _add_recordings(parser, "*")
    add_listing_options(parser)
    arguments = parser.parse_with_library()
    Listing(arguments).emit(
        quiparle.recordings(*arguments.recordings, library=arguments.library),
        ["name", "duration", "speakers", "transcribed", "path"],
        "the library has no recordings; add some with `quiparle index`",
    )
    return 0


def archive_export(parser: Parser) -> int:
    """Write recordings in any format (default: all of them)."""
    _add_recordings(parser, "*")
    add_output_options(parser)
    arguments = parser.parse_with_library()
    from quiparle.library.store import Store

    chosen, failures = quiparle.recordings(*arguments.recordings, library=arguments.library), Failures()
    outputs = Outputs(arguments, [one.path for one in chosen], [str(Store(arguments.library).path)])
    for one in chosen:
        try:
            result = quiparle.export(one.id, library=arguments.library)
            outputs.emit(one.path, result, audio=one.path, stream=one.stream)
        except OutputError as error:
            failures(error)
    return failures.status


def archive_remove(parser: Parser) -> int:
    """Erase recordings from the library; their files stay."""
    _add_recordings(parser, "+")
    arguments = parser.parse_with_library()
    say(f"{quiparle.remove(*arguments.recordings, library=arguments.library)} removed")
    return 0


def archive_detach(parser: Parser) -> int:
    """Say that a voice in one recording is someone else."""
    parser.add_argument("which", metavar="RECORDING", help=_RECORDING)
    parser.add_argument("who", metavar="VOICE", help="the name or id that is wrong")
    parser.add_argument("--to", metavar="VOICE", help=_RECEIVER)
    parser.add_argument("--at", type=seconds, metavar="TIME", help="only the speaker who talks at this time")
    options = vars(parser.parse_with_library())
    say(f"that speaker is now {quiparle.detach(**options).label}")
    return 0


def archive_reassign(parser: Parser) -> int:
    """Give a turn to someone else."""
    parser.add_argument("which", metavar="RECORDING", help=_RECORDING)
    parser.add_argument("start", type=seconds, metavar="START", help="without END, the whole turn at START")
    parser.add_argument("end", type=seconds, nargs="?", metavar="END")
    parser.add_argument("--to", metavar="VOICE", help=_RECEIVER)
    parser.add_argument("--who", metavar="VOICE", help=_SPEAKER)
    options = vars(parser.parse_with_library())
    say(f"that speech is now {quiparle.reassign(**options).label}'s")
    return 0


def archive_correct(parser: Parser) -> int:
    """Replace the words between two times."""
    parser.add_argument("which", metavar="RECORDING", help=_RECORDING)
    parser.add_argument("start", type=seconds, metavar="START", help="seconds, or 1:23.5")
    parser.add_argument("end", type=seconds, metavar="END")
    parser.add_argument("text", metavar="TEXT", help="what is said there; empty to delete")
    parser.add_argument("--who", metavar="VOICE", help=_SPEAKER)
    options = vars(parser.parse_with_library())
    quiparle.correct_words(**options)
    return 0
