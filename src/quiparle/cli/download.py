"""`quiparle download`."""

import argparse

from quiparle.cli import report


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Models go to the Hugging Face cache. HF_HOME moves it, HF_ENDPOINT names a mirror, "
        "and HF_HUB_OFFLINE=1 forbids every request."
    )


def run(arguments: argparse.Namespace) -> int:
    from quiparle.networks.hub import download

    status = 0
    for name, outcome in download().items():
        if isinstance(outcome, Exception):
            report(outcome)
            status = 1
        else:
            print(f"{name}: {outcome}")
    return status
