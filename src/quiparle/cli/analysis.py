"""The commands that read recordings and give a result for each, and `download`."""

from contextlib import closing
from pathlib import Path

import quiparle
from quiparle.cli.console import Failures, progress_bar
from quiparle.cli.outputs import Outputs, add_output_options
from quiparle.cli.parser import Parser, options_in
from quiparle.core import Progress
from quiparle.core.errors import AudioError, OutputError, log
from quiparle.core.result import Result


def _size(file: str) -> int:
    """0 for standard input, and for what will fail to open."""
    try:
        return 0 if file == "-" else Path(file).stat().st_size
    except (OSError, ValueError):
        return 0


def _run_each(parser: Parser, name: str, *, together: bool = True) -> int:
    """Call the function of that name on each input, short ones `together`. If one fails, the rest go on."""
    parser.add_inputs()
    add_output_options(parser)
    parser.add_options()
    arguments = parser.parse()
    from quiparle.core.threads import is_small, side_by_side, thread_count

    function, options, failures = getattr(quiparle, name), options_in(arguments), Failures()
    sizes = {file: _size(file) for file in arguments.files}
    files, total, threads = list(sizes), sum(sizes.values()), thread_count(arguments.threads)
    outputs = Outputs(
        arguments, files, [options[key] for key in ("vocabulary", "weights") if options.get(key)]
    )

    def job(file: str, progress: Progress) -> Result:
        return function(file, progress=progress, **options)

    def small(file: str) -> bool:
        return together and is_small(sizes[file], total, threads)

    with closing(side_by_side(job, files, small, threads)) as started:
        for number, (file, outcome) in enumerate(started, 1):
            try:
                with progress_bar(file if len(files) == 1 else f"{number}/{len(files)} {file}") as progress:
                    result = outcome(progress)
                outputs.emit(file, result, audio=file, stream=arguments.stream)
            except (AudioError, OutputError) as error:
                failures(error)
    return failures.status


def diarize(parser: Parser) -> int:
    return _run_each(parser, "diarize")


def events(parser: Parser) -> int:
    return _run_each(parser, "events")


def track(parser: Parser) -> int:
    return _run_each(parser, "track")


def transcribe(parser: Parser) -> int:
    return _run_each(parser, "transcribe", together=False)  # the recogniser fills the cores by itself


def download(parser: Parser) -> int:
    parser.add_argument("--model", help="also fetch this Whisper checkpoint; `transcribe` uses small (1 GB)")
    parser.epilog = (
        "Models go to the Hugging Face cache. HF_HOME moves it, HF_ENDPOINT names a mirror, "
        "and HF_HUB_OFFLINE=1 forbids every request."
    )
    model, failures = parser.parse().model, Failures()
    for name, outcome in quiparle.download(model).items():
        if isinstance(outcome, Exception):
            failures(outcome)
        else:
            print(f"{name}: {outcome}")
    if model is None:
        log.warning("to transcribe offline, also run `quiparle download --model small`")
    return failures.status
