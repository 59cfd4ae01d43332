"""`quiparle train`."""

import argparse
import importlib

from quiparle.cli import common
from quiparle.options import (
    EVENTS_STEPS,
    LM_CUTOFF,
    LM_ORDER,
    LM_WORDS,
    SELF_TRAINING_ROUNDS,
    WORLD_COMPONENTS,
    WORLD_RANK,
)

_MANIFEST = "a table with the columns path, kind, speaker and gender"
_SOURCE = "a text with one or more sentences on each line, a folder of .txt files, or an ARPA model"
_MODULES = {"calibration": "calibration", "lm": "recognisers", "recogniser": "recognisers"}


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

    _configure_lm(recipes.add_parser("lm", help="an n-gram language model, as ARPA"))
    _configure_recogniser(
        recipes.add_parser("recogniser", help="a speech recogniser, for transcribe --model")
    )


def _add_language_options(group: argparse._ActionsContainer) -> None:
    group.add_argument(
        "--held-out",
        metavar="TEXT",
        help="text like the speech to come, to weigh the sources on (default: a tenth of the first source)",
    )
    group.add_argument(
        "--words",
        type=int,
        default=LM_WORDS,
        metavar="N",
        help="in the vocabulary (default: %(default)s)",
    )


def _configure_lm(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("texts", nargs="+", metavar="SOURCE", help=_SOURCE)
    parser.add_argument("--order", type=int, default=LM_ORDER, metavar="N", help="default: %(default)s")
    parser.add_argument(
        "--cutoff",
        type=int,
        default=LM_CUTOFF,
        metavar="N",
        help="the fewest times that a 3-gram or longer must occur (default: %(default)s)",
    )
    _add_language_options(parser)
    parser.add_argument("-o", "--output", metavar="FILE", help="without it, the model is only measured")
    parser.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")


def _configure_recogniser(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "corpus",
        nargs="+",
        metavar="CORPUS",
        help="STM, TRS, EAF or TextGrid files, tables with the columns path and text, or folders of them",
    )
    parser.add_argument("-o", "--output", required=True, metavar="DIR", help="the work is kept in DIR.work")
    parser.add_argument("--overwrite", action="store_true", help="replace the recogniser in DIR")
    parser.add_argument(
        "--tier",
        dest="tiers",
        action="append",
        default=[],
        metavar="NAME",
        help="an EAF or TextGrid tier that holds speech; may be repeated, and * stands for anything",
    )
    parser.add_argument("--skip-problems", action="store_true", help="train on the rest of a faulty corpus")
    common.add_threads(parser)

    group = parser.add_argument_group("words")
    group.add_argument("--dictionary", metavar="FILE", help="a word and its phones on each line")
    group.add_argument(
        "--espeak", metavar="VOICE", help="pronounce other words as this espeak-ng voice does, not by letter"
    )
    group.add_argument(
        "--text", dest="texts", action="extend", nargs="+", default=[], metavar="SOURCE", help=_SOURCE
    )
    _add_language_options(group)

    group = parser.add_argument_group("acoustic models")
    group.add_argument(
        "--adaptation",
        choices=("speaker", "segment"),
        default="speaker",
        help="a full transform for each speaker (default), or a diagonal one for each segment",
    )
    group.add_argument("--band-map", action="store_true", help="adapt to the corpus's own telephone speech")
    group.add_argument("--mmi", action="store_true", help="add discriminative training")
    group.add_argument(
        "--untranscribed",
        action="extend",
        nargs="+",
        default=[],
        metavar="PATH",
        help="recordings or folders to transcribe and learn from",
    )
    group.add_argument(
        "--rounds",
        type=int,
        default=SELF_TRAINING_ROUNDS,
        metavar="N",
        help="in which they are added (default: %(default)s)",
    )


def run(arguments: argparse.Namespace) -> int:
    module = importlib.import_module(f"quiparle.api.{_MODULES.get(arguments.recipe, 'training')}")
    options = {
        name: value for name, value in vars(arguments).items() if name not in {"run", "recipe", "version"}
    }
    with common.progress_bar(arguments.recipe) as progress:
        report = getattr(module, f"train_{arguments.recipe}")(progress=progress, **options)
    if report is not None:
        print(report)
    return 0
