"""`quiparle enroll` and `quiparle voices`."""

from typing import Any

import quiparle
from quiparle.cli.console import Failures, progress_bar, say
from quiparle.cli.outputs import Listing, add_listing_options
from quiparle.cli.parser import Parser, options_in, seconds
from quiparle.core.errors import UsageError

_VOICE = "a name, or an id such as V00012"


def enroll(parser: Parser) -> int:
    parser.add_argument("name", nargs="?", metavar="NAME", help="the person; enroll again to add clips")
    parser.add_inputs("*")
    parser.add_argument("--start", type=seconds, default=0.0, metavar="TIME", help="seconds, or 1:23")
    parser.add_argument("--end", type=seconds, metavar="TIME")
    parser.add_argument("--folder", metavar="DIR", help="enroll one person for each file or subfolder")
    parser.add_options()
    arguments, failures = parser.parse(), Failures()
    if arguments.folder and (arguments.name or arguments.start or arguments.end is not None):
        raise UsageError("--folder takes its names and clips from the folder; give no NAME, --start or --end")
    if not arguments.folder and not arguments.files:
        raise UsageError("give a NAME and at least one FILE, or --folder DIR")
    with progress_bar(arguments.folder or arguments.name) as progress:
        options: dict[str, Any] = options_in(arguments) | {"on_error": failures, "progress": progress}
        if arguments.folder:
            found = quiparle.enroll_folder(arguments.folder, **options)
        else:
            found = [
                quiparle.enroll(
                    arguments.name, *arguments.files, start=arguments.start, end=arguments.end, **options
                )
            ]
    for voice in found:
        heard = f"; heard in {voice.recordings} of the indexed recordings" if voice.recordings else ""
        say(f"{voice.label} is enrolled with {voice.enrolled:.1f} s of speech{heard}")
    return failures.status


def voices(parser: Parser) -> int:
    return parser.run_one_of(
        voices_list, voices_rename, voices_unname, voices_merge, voices_forget, default="list"
    )


def voices_list(parser: Parser) -> int:
    """List the voices by talk time (the default)."""
    kinds = parser.add_mutually_exclusive_group()
    kinds.add_argument("--named", action="store_const", const=True, help="list only those with a name")
    kinds.add_argument("--unknown", dest="named", action="store_const", const=False, help="or without")
    add_listing_options(parser)
    arguments = parser.parse_with_library()
    Listing(arguments).emit(
        quiparle.voices(named=arguments.named, library=arguments.library),
        ["id", "name", "gender", "enrolled", "recordings", "talk_time"],
        "there are no such voices; add some with `quiparle enroll` or `quiparle index`",
    )
    return 0


def _told(voice: "quiparle.Voice") -> int:
    say(f"{voice.id} is {voice.name or 'unknown'}; heard in {voice.recordings} of the indexed recordings")
    return 0


def voices_rename(parser: Parser) -> int:
    """Name or rename a voice."""
    parser.add_argument("who", metavar="VOICE", help=_VOICE)
    parser.add_argument("name", metavar="NAME", help="in quotes, if it has spaces")
    options = vars(parser.parse_with_library())
    return _told(quiparle.rename_voice(**options))


def voices_unname(parser: Parser) -> int:
    """Take a name away; the voice and its clips stay."""
    parser.add_argument("who", metavar="VOICE", help=_VOICE)
    options = vars(parser.parse_with_library())
    return _told(quiparle.rename_voice(**options, name=None))


def voices_merge(parser: Parser) -> int:
    """Make several voices one."""
    parser.add_argument("who", nargs="+", metavar="VOICE", help=_VOICE)
    parser.add_argument("into", metavar="INTO", help="the voice whose id and name stay")
    arguments = parser.parse_with_library()
    return _told(quiparle.merge_voices(*arguments.who, into=arguments.into, library=arguments.library))


def voices_forget(parser: Parser) -> int:
    """Erase names, enrolled speech and voiceprints."""
    parser.add_argument("who", nargs="+", metavar="VOICE", help=_VOICE)
    arguments = parser.parse_with_library()
    quiparle.forget_voices(*arguments.who, library=arguments.library)
    say(f"forgot {', '.join(arguments.who)}")
    return 0
