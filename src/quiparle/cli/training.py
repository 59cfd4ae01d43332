"""`quiparle train`."""

import argparse

import quiparle
from quiparle.cli.console import progress_bar
from quiparle.cli.parser import Parser
from quiparle.core.options import (
    EVENTS_STEPS,
    IVECTOR_RANK,
    LM_CUTOFF,
    LM_ORDER,
    LM_WORDS,
    SELF_TRAINING_ROUNDS,
    UBM_COMPONENTS,
    VOICES_STEPS,
)

_MANIFEST = "a table with the columns path, kind, speaker and gender"
_SOURCE = "a text with one or more sentences on each line, a folder of .txt files, or an ARPA model"
_DEFAULT = "(default: %(default)s)"


def train(parser: Parser) -> int:
    return parser.run_one_of(
        train_voices, train_world, train_events, train_calibration, train_lm, train_recogniser
    )


def _run(parser: Parser, output: str = "FILE", help: str | None = None, *, required: bool = True) -> int:
    """Call the recipe's function, each of whose parameters is an argument."""
    parser.add_argument("-o", "--output", required=required, metavar=output, help=help)
    parser.add_argument("--overwrite", action="store_true", help=f"replace {output} if it exists")
    recipe, options = parser.prog.split()[-1], vars(parser.parse())
    with progress_bar(recipe) as progress:
        report = getattr(quiparle, f"train_{recipe}")(progress=progress, **options)
    if report is not None:
        print(report)
    return 0


def train_voices(parser: Parser) -> int:
    """Train the compact voice model, for --voice-model."""
    parser.add_argument("manifest", metavar="MANIFEST", help=_MANIFEST)
    parser.add_argument(
        "--teacher", metavar="FILE", help="Resemblyzer's pretrained.pt, to learn from as well"
    )
    parser.add_argument("--steps", type=int, default=VOICES_STEPS, help=_DEFAULT)
    parser.add_options("threads")
    return _run(parser)


def train_world(parser: Parser) -> int:
    """Train the gmm voice model, for --voice-model."""
    parser.add_argument("manifest", metavar="MANIFEST", help=_MANIFEST)
    parser.add_argument(
        "--components", type=int, default=UBM_COMPONENTS, help=f"for each gender in each band {_DEFAULT}"
    )
    parser.add_argument("--rank", type=int, default=IVECTOR_RANK, help=f"of the i-vectors {_DEFAULT}")
    parser.add_options("threads")
    return _run(parser)


def train_events(parser: Parser) -> int:
    """Train the model of speech, music, gender and band, for --events-model."""
    parser.add_argument("manifest", metavar="MANIFEST", help=_MANIFEST)
    parser.add_argument("--steps", type=int, default=EVENTS_STEPS, help=_DEFAULT)
    parser.add_options("threads")
    return _run(parser)


def train_calibration(parser: Parser) -> int:
    """Fit the probabilities of names, for --calibration."""
    parser.add_argument(
        "recordings", nargs="+", metavar="PATH", help="recordings or folders; each has its .rttm beside it"
    )
    parser.add_options("voice_model", "threads")
    return _run(parser)


def _add_language_options(group: argparse._ActionsContainer) -> None:
    group.add_argument(
        "--held-out",
        metavar="TEXT",
        help="text like the speech to come, to weigh the sources on (default: a tenth of the first source)",
    )
    group.add_argument(
        "--words", type=int, default=LM_WORDS, metavar="N", help=f"in the vocabulary {_DEFAULT}"
    )


def train_lm(parser: Parser) -> int:
    """Train an n-gram language model, as ARPA."""
    add = parser.add_argument
    add("texts", nargs="+", metavar="SOURCE", help=_SOURCE)
    add("--order", type=int, default=LM_ORDER, metavar="N", help=_DEFAULT)
    add(
        "--cutoff",
        type=int,
        default=LM_CUTOFF,
        metavar="N",
        help=f"the fewest times that a 3-gram or longer must occur {_DEFAULT}",
    )
    _add_language_options(parser)
    return _run(parser, help="without it, the model is only measured", required=False)


def train_recogniser(parser: Parser) -> int:
    """Train a speech recogniser, for transcribe --model."""
    add = parser.add_argument
    add(
        "corpus",
        nargs="+",
        metavar="CORPUS",
        help="STM, TRS, EAF or TextGrid files, tables with the columns path and text, or folders of them",
    )
    add(
        "--tier",
        dest="tiers",
        action="append",
        default=[],
        metavar="NAME",
        help="an EAF or TextGrid tier that holds speech; may be repeated, and * stands for anything",
    )
    add("--skip-problems", action="store_true", help="train on the rest of a faulty corpus")
    parser.add_options("threads")

    add = (words := parser.add_argument_group("words")).add_argument
    add("--dictionary", metavar="FILE", help="a word and its phones on each line")
    add("--espeak", metavar="VOICE", help="pronounce other words as this espeak-ng voice does, not by letter")
    add("--text", dest="texts", action="extend", nargs="+", default=[], metavar="SOURCE", help=_SOURCE)
    _add_language_options(words)

    add = parser.add_argument_group("acoustic models").add_argument
    add(
        "--adaptation",
        choices=("speaker", "segment"),
        default="speaker",
        help="a full transform for each speaker (default), or a diagonal one for each segment",
    )
    add("--band-map", action="store_true", help="adapt to the corpus's own telephone speech")
    add("--mmi", action="store_true", help="add discriminative training")
    add(
        "--untranscribed",
        action="extend",
        nargs="+",
        default=[],
        metavar="PATH",
        help="recordings or folders to transcribe and learn from",
    )
    add(
        "--rounds",
        type=int,
        default=SELF_TRAINING_ROUNDS,
        metavar="N",
        help=f"in which they are added {_DEFAULT}",
    )
    return _run(parser, "DIR", "the work is kept in DIR.work")
