"""`quiparle score`."""

import argparse
import json
import sys
from pathlib import Path

from quiparle.cli.outputs import print_text
from quiparle.errors import UsageError
from quiparle.formats.files import check_writable, write_file


def configure(parser: argparse.ArgumentParser) -> None:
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


def run(arguments: argparse.Namespace) -> int:
    from quiparle.formats.labels import shown
    from quiparle.scoring import compare, draw_det
    from quiparle.scoring.pairs import systems
    from quiparle.scoring.plot import IMAGE_FORMATS
    from quiparle.scoring.table import tabulate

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
