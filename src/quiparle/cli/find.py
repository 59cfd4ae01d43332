"""`quiparle find`."""

import argparse
import sys

from quiparle.cli import common
from quiparle.cli.listing import Failures, Listing, add_listing_options
from quiparle.errors import UsageError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "text", nargs="*", metavar="TEXT", help="words that must all be said; '\"a phrase\"' keeps its order"
    )
    parser.add_argument("--who", metavar="NAME", help="a name or a voice's id; alone, gives all their turns")
    parser.add_argument(
        "--in",
        dest="within",
        action="append",
        default=[],
        metavar="PATH",
        help="only this recording or folder",
    )
    parser.add_argument("--limit", type=int, metavar="N", help="stop after N hits")
    parser.add_argument("--clips", metavar="DIR", help="also write the sound of each hit into this folder")
    parser.add_argument(
        "--talk-time", nargs="?", const="person", choices=("person", "gender"), help="list totals, not hits"
    )
    add_listing_options(parser)
    common.add_library(parser)


def run(arguments: argparse.Namespace) -> int:
    from quiparle.api import archive

    if arguments.talk_time and (arguments.text or arguments.clips):
        raise UsageError("--talk-time counts all speech; give it no TEXT and no --clips")
    listing, failures = Listing(arguments), Failures()
    scope = common.chosen(arguments, "who", "within", "library")
    if by := arguments.talk_time:
        totals = archive.talk_time(by, **scope)[: arguments.limit]
        listing.emit(totals, ["who", "recordings", "talk_time", "share"], "no speech is indexed there")
        return 0
    hits = archive.find(" ".join(arguments.text), limit=arguments.limit, **scope)
    wordless = not hits and arguments.text and not archive.has_words(library=arguments.library)
    listing.emit(
        hits,
        ["recording", "path", "start", "end", "speaker", "text"],
        "the library has no words; add them with `quiparle index --transcribe`"
        if wordless
        else "nothing found",
        wide=["path"],
    )
    if arguments.clips and hits:
        options = common.chosen(arguments, "overwrite", "library")
        files = archive.cut_clips(hits, arguments.clips, on_error=failures, **options)
        print(f"note: clips written to {arguments.clips}: {len(files)}", file=sys.stderr)
    return failures.status
