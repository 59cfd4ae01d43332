"""`quiparle transcribe`."""

import argparse

from quiparle.cli import common
from quiparle.cli.outputs import add_output_options


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_inputs(parser)
    common.add_word_options(parser.add_argument_group("words"))
    common.add_speaker_options(parser)
    add_output_options(parser)
    common.add_pipeline_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from quiparle.api.transcription import transcribe

    own = "stream", "language", "model", "vocabulary"
    options = common.chosen(arguments, *own, *common.SPEAKER_OPTIONS, *common.PIPELINE_OPTIONS)
    return common.run_each(
        arguments,
        lambda file, progress: transcribe(file, progress=progress, **options),
        also_read=[arguments.vocabulary] if arguments.vocabulary else [],
        together=False,  # the recogniser fills the cores by itself
    )
