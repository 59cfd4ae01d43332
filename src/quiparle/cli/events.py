"""`quiparle events`."""

import argparse

from quiparle.cli import common
from quiparle.cli.outputs import add_output_options


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_inputs(parser)
    add_output_options(parser)
    common.add_pipeline_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from quiparle.api.recordings import events

    options = common.chosen(arguments, "stream", *common.PIPELINE_OPTIONS)
    return common.run_each(arguments, lambda file, progress: events(file, progress=progress, **options))
