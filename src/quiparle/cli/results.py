"""The commands that work on saved results: `convert` and `score`."""

import argparse
import json
import re
import sys
from pathlib import Path

from quiparle import formats
from quiparle.api.conversion import all_renamed
from quiparle.cli.outputs import Outputs, add_output_options, print_text
from quiparle.cli.parser import Parser
from quiparle.core.errors import UsageError
from quiparle.core.files import check_writable, write_file
from quiparle.core.result import Result
from quiparle.core.text import one_line


def _naming(option: str) -> tuple[str, str]:
    old, sign, new = option.partition("=")
    if not (old.strip() and sign):
        raise argparse.ArgumentTypeError(f'"{option}" must be a speaker, = and a name, such as S1=Ada')
    return old.strip(), new.strip()


def _read(paths: list[str]) -> list[tuple[str, Result]]:
    """Each result, under the path that its outputs are named after: in a file of several, its recording's."""
    found = []
    for path in paths:
        results = formats.read(path)
        for result in results:
            safe = re.sub(r'[/\\:*?"<>|]', "_", one_line(result.recording.name))
            found.append((path if len(results) == 1 else f"{path}/{safe}.json", result))
    return found


def convert(parser: Parser) -> int:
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
    parser.add_options("stream")
    add_output_options(parser)
    arguments = parser.parse()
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


def score(parser: Parser) -> int:
    parser.add_argument("reference", metavar="REFERENCE", help="a file, or a folder of files")
    parser.add_argument(
        "hypotheses", nargs="+", metavar="HYPOTHESIS", help="a file or a folder; several are compared"
    )
    parser.add_argument(
        "--task",
        choices=["diarization", "events", "tracking", "words"],
        help="what to measure (default: from the options and the reference's format)",
    )
    parser.add_argument(
        "--uem", metavar="PATH", help="the stretches to score (default: .uem beside REFERENCE)"
    )
    parser.add_argument("--format", choices=["table", "json"], default="table", help="default: table")
    group = parser.add_argument_group("diarization")
    group.add_argument(
        "--collar",
        type=float,
        metavar="SECONDS",
        help="forgiven on each side of a reference boundary (default: 0.25)",
    )
    group.add_argument("--collection", action="store_true", help="use one speaker mapping for all recordings")
    group = parser.add_argument_group("tracking")
    group.add_argument(
        "--enrolled",
        metavar="PATH",
        help="a folder of clips, or a file with a name on each line (default: the names in the hypotheses)",
    )
    group.add_argument("--det", metavar="IMAGE", help="draw the DET curves in an .svg or .png file")
    group.add_argument("--overwrite", action="store_true", help="replace IMAGE if it exists")
    group = parser.add_argument_group("words")
    group.add_argument(
        "--language", metavar="CODE", help="chooses the normaliser (default: from the reference)"
    )
    arguments = parser.parse()
    from quiparle.core.text import shown
    from quiparle.scoring import compare, draw_det
    from quiparle.scoring.detection import IMAGE_FORMATS
    from quiparle.scoring.pairs import systems
    from quiparle.scoring.report import tabulate

    if arguments.det is not None:
        image_format = Path(arguments.det).suffix[1:].lower()
        if arguments.task not in (None, "tracking"):
            raise UsageError(f"--det is for the task tracking, not {arguments.task}; leave it out")
        if image_format not in IMAGE_FORMATS:
            raise UsageError(f"{arguments.det} must end in .svg or .png")
        check_writable(arguments.det, arguments.overwrite, [arguments.reference, *arguments.hypotheses])
    hypotheses = systems(arguments.hypotheses, arguments.reference)
    options = {
        name: getattr(arguments, name) for name in ("uem", "collar", "collection", "enrolled", "language")
    }
    task = "tracking" if arguments.det else arguments.task
    scored = compare(arguments.reference, list(hypotheses.values()), task=task, **options)
    reports = dict(zip(hypotheses, scored, strict=True))
    if arguments.det:
        image = draw_det({name: report.total.det() for name, report in reports.items()}, image_format)
        write_file(arguments.det, image, overwrite=arguments.overwrite)
    for name, report in reports.items():
        if arguments.format == "json":
            value = {"hypothesis": name, **report.as_dict()}
            if report.task == "tracking":
                value["det"] = {key: list(values) for key, values in report.total.det()._asdict().items()}
            print_text(json.dumps(value, ensure_ascii=False, indent=None if len(reports) > 1 else 1) + "\n")
        else:
            table = tabulate(report, sys.stdout.encoding)
            print(f"{shown(name, sys.stdout.encoding)}\n{table}" if len(reports) > 1 else table.rstrip())
    return 0
