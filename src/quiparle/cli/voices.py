"""`quiparle voices`."""

import argparse

from quiparle.cli import common
from quiparle.cli.listing import Listing, add_listing_options, say
from quiparle.errors import UsageError

_ACTIONS = {  # what each takes, and how few and how many words that is
    "list": ("", 0, 0),
    "rename": ("VOICE NAME", 2, 2),
    "unname": ("VOICE", 1, 1),
    "merge": ("VOICE... INTO", 2, None),
    "forget": ("VOICE...", 1, None),
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "\n       ".join(f"%(prog)s {action} {takes[0]}" for action, takes in _ACTIONS.items())
    parser.add_argument("action", nargs="?", default="list", choices=_ACTIONS, help="default: list")
    parser.add_argument("voices", nargs="*", metavar="VOICE", help="a name, or an id such as V00012")
    kinds = parser.add_mutually_exclusive_group()
    kinds.add_argument("--named", action="store_const", const=True, help="list only those with a name")
    kinds.add_argument("--unknown", dest="named", action="store_const", const=False, help="or without")
    add_listing_options(parser)
    common.add_library(parser)


def run(arguments: argparse.Namespace) -> int:
    action, given, library = arguments.action, arguments.voices, arguments.library
    takes, fewest, most = _ACTIONS[action]
    if len(given) < fewest or (most is not None and len(given) > most):
        raise UsageError(
            f"`voices {action}` takes {takes or 'no voice'}; put quotes around a name with spaces"
        )
    from quiparle.api import voices as api

    if action == "list":
        Listing(arguments).emit(
            api.voices(named=arguments.named, library=library),
            ["id", "name", "gender", "enrolled", "recordings", "talk_time"],
            "there are no such voices; add some with `quiparle enroll` or `quiparle index`",
        )
    elif action == "forget":
        api.forget_voices(*given, library=library)
        say(f"forgot {', '.join(given)}")
    else:
        if action == "merge":
            voice = api.merge_voices(*given[:-1], into=given[-1], library=library)
        else:
            voice = api.rename_voice(given[0], given[1] if action == "rename" else None, library=library)
        say(f"{voice.id} is {voice.name or 'unknown'}; heard in {voice.recordings} of the indexed recordings")
    return 0
