"""`quiparle enroll`."""

import argparse

from quiparle.cli import common
from quiparle.cli.listing import Failures, say, seconds
from quiparle.errors import UsageError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="the person; enroll again to add clips")
    common.add_inputs(parser, nargs="*")
    parser.add_argument("--start", type=seconds, default=0.0, metavar="TIME", help="seconds, or 1:23")
    parser.add_argument("--end", type=seconds, metavar="TIME")
    parser.add_argument("--folder", metavar="DIR", help="enroll one person for each file or subfolder")
    common.add_pipeline_options(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.folder and (arguments.name or arguments.start or arguments.end is not None):
        raise UsageError("--folder takes its names and clips from the folder; give no NAME, --start or --end")
    if not arguments.folder and not arguments.files:
        raise UsageError("give a NAME and at least one FILE, or --folder DIR")
    from quiparle.api.voices import enroll, enroll_folder

    failures = Failures()
    with common.progress_bar(arguments.folder or arguments.name) as progress:
        options = common.chosen(arguments, "stream", "library", *common.PIPELINE_OPTIONS)
        options |= {"on_error": failures, "progress": progress}
        if arguments.folder:
            voices = enroll_folder(arguments.folder, **options)
        else:
            voices = [
                enroll(arguments.name, *arguments.files, start=arguments.start, end=arguments.end, **options)
            ]
    for voice in voices:
        heard = f"; heard in {voice.recordings} of the indexed recordings" if voice.recordings else ""
        say(f"{voice.label} is enrolled with {voice.enrolled:.1f} s of speech{heard}")
    return failures.status
