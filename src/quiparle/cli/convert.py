"""`quiparle convert`."""

import argparse
import re
from pathlib import Path

from quiparle import formats
from quiparle.api.conversion import all_renamed
from quiparle.cli.outputs import Outputs, add_output_options
from quiparle.errors import UsageError
from quiparle.formats.labels import one_line
from quiparle.result import Result


def _naming(option: str) -> tuple[str, str]:
    old, sign, new = option.partition("=")
    if not (old.strip() and sign):
        raise argparse.ArgumentTypeError(f'"{option}" must be a speaker, = and a name, such as S1=Ada')
    return old.strip(), new.strip()


def configure(parser: argparse.ArgumentParser) -> None:
    readable = ", ".join(f".{format.name}" for format in formats.FORMATS if format.readable)
    parser.add_argument("results", nargs="+", metavar="RESULT", help=f"a file ending in {readable}")
    parser.add_argument(
        "--name",
        action="append",
        default=[],
        type=_naming,
        metavar="S1=NAME",
        help="name the speaker with this id or name (repeatable); S1= removes the name",
    )
    parser.add_argument("--audio", type=Path, metavar="FILE", help="the recording, for a report to play")
    parser.add_argument("--stream", type=int, metavar="N", help="its audio stream, counting from 0")
    add_output_options(parser)


def _read(paths: list[str]) -> list[tuple[str, Result]]:
    """Each result, under the path that its outputs are named after: in a file of several, its recording's."""
    found = []
    for path in paths:
        results = formats.read(path)
        for result in results:
            safe = re.sub(r'[/\\:*?"<>|]', "_", one_line(result.recording.name))
            found.append((path if len(results) == 1 else f"{path}/{safe}.json", result))
    return found


def run(arguments: argparse.Namespace) -> int:
    names = dict(arguments.name)
    results = _read(arguments.results)
    for old, new in arguments.name:
        if names[old] != new:
            raise UsageError(f'"{old}" is given two names; keep one')
    renamed = all_renamed([result for _, result in results], names)
    audio = []
    if arguments.audio:
        from quiparle.audio.decode import open_audio

        if len(results) != 1:
            raise UsageError(f"--audio is the sound of one recording, not {len(results)}; convert each alone")
        with open_audio(arguments.audio, stream=arguments.stream):  # the wrong file fails before any output
            audio.append(str(arguments.audio))
    outputs = Outputs(arguments, [source for source, _ in results], also_read=[*arguments.results, *audio])
    for (source, _), result in zip(results, renamed, strict=True):
        outputs.emit(source, result, arguments.audio, arguments.stream)
    return 0
