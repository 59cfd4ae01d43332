"""`quiparle train`."""

import argparse

from quiparle.cli import common
from quiparle.options import EVENTS_STEPS, WORLD_COMPONENTS, WORLD_RANK

_MANIFEST = "a table with the columns path, kind, speaker and gender"


def configure(parser: argparse.ArgumentParser) -> None:
    recipes = parser.add_subparsers(dest="recipe", required=True, metavar="RECIPE")

    world = recipes.add_parser("world", help="the gmm voice model, for --voice-model")
    world.add_argument("manifest", metavar="MANIFEST", help=_MANIFEST)
    world.add_argument(
        "--components",
        type=int,
        default=WORLD_COMPONENTS,
        help="for each gender in each band (default: %(default)s)",
    )
    world.add_argument("--rank", type=int, default=WORLD_RANK, help="of the i-vectors (default: %(default)s)")

    events = recipes.add_parser(
        "events", help="the model of speech, music, gender and band, for --events-model"
    )
    events.add_argument("manifest", metavar="MANIFEST", help=_MANIFEST)
    events.add_argument("--steps", type=int, default=EVENTS_STEPS, help="default: %(default)s")

    calibration = recipes.add_parser("calibration", help="the probabilities of names, for --calibration")
    calibration.add_argument(
        "recordings",
        nargs="+",
        metavar="PATH",
        help="recordings or folders; each recording has its .rttm beside it",
    )
    common.add_voice_model(calibration)

    for recipe in world, events, calibration:
        recipe.add_argument("-o", "--output", required=True, metavar="FILE")
        recipe.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")
        common.add_threads(recipe)


def run(arguments: argparse.Namespace) -> int:
    from quiparle.api import training

    options = {
        name: value for name, value in vars(arguments).items() if name not in {"run", "recipe", "version"}
    }
    with common.progress_bar(arguments.recipe) as progress:
        getattr(training, f"train_{arguments.recipe}")(progress=progress, **options)
    return 0
