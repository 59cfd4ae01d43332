"""`quiparle download`."""

import argparse
import logging

from quiparle.cli import report


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", help="also fetch this Whisper checkpoint; `transcribe` uses small (1 GB)")
    parser.epilog = (
        "Models go to the Hugging Face cache. HF_HOME moves it, HF_ENDPOINT names a mirror, "
        "and HF_HUB_OFFLINE=1 forbids every request."
    )


def run(arguments: argparse.Namespace) -> int:
    from quiparle.api.downloads import download

    status = 0
    for name, outcome in download(arguments.model).items():
        if isinstance(outcome, Exception):
            report(outcome)
            status = 1
        else:
            print(f"{name}: {outcome}")
    if arguments.model is None:
        logging.getLogger("quiparle").warning(
            "to transcribe offline, also run `quiparle download --model small`"
        )
    return status
