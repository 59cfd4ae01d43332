"""Every option that steers the models, declared once for the command line and Python. Light to import."""

import operator
import os
from collections.abc import Iterable, Sequence
from dataclasses import Field, dataclass, field, fields
from typing import Any

from quiparle.core import StrPath
from quiparle.core.errors import UsageError

METHODS = ("neural", "bic", "bic-fast")
STRATEGIES = ("clusters", "segments", "swgm", "hmm")
BLOCK_SCORERS = ("adapted", "full-covariance", "sub-bands", "dynamic")
"""What the AMIRAL paper, and so `--recogniser`, calls recognisers."""
FUSIONS = ("mean", "pruned")
THRESHOLD = 0.8
PURITY = 0.8
MOST_SPEAKERS = 1000

# The defaults of `quiparle train`.
UBM_COMPONENTS = 64
IVECTOR_RANK = 120
EVENTS_STEPS = 8000
VOICES_STEPS = 15_000
LM_WORDS = 65_530
LM_ORDER = 4
LM_CUTOFF = 2
SELF_TRAINING_ROUNDS = 3

_ALWAYS = ("input", "models", "library")
GROUPS = {
    "diarize": (*_ALWAYS, "speakers", "names"),
    "transcribe": (*_ALWAYS, "speakers", "names", "words"),
    "track": (*_ALWAYS, "names", "tracking"),
    "index": (*_ALWAYS, "names", "words"),
    **dict.fromkeys(("events", "enroll", "enroll_folder"), _ALWAYS),
}
"""The groups of options that each command, and the function of its name, takes."""

_STRATEGIES_WITH = {
    "purity": ["clusters"],
    "fusion": ["segments"],
    "weights": ["hmm"],
    "recognisers": ["segments", "swgm", "hmm"],
}
_FROM_ENVIRONMENT = ("voice_model", "events_model", "calibration")


def _option(group: str, help: str, default: object = None, **argument: object) -> Any:
    """`argument` is for argparse, but for `flag`: the option's name, where that is not the field's."""
    return field(default=default, metadata={"group": group, "help": help, **argument})


@dataclass(frozen=True)
class SpeakerCount:
    """What the user knows of the number of speakers."""

    fewest: int = 1
    most: int | None = None


@dataclass(frozen=True, kw_only=True)
class Options:
    """Each field is a keyword in Python and, with hyphens, an option of the command line.

    Making one checks it, and fills in the models that the environment names.
    """

    stream: int | None = _option("input", "the audio stream to read, counting from 0", type=int, metavar="N")
    library: StrPath | None = _option(
        "library", "default: $QUIPARLE_LIBRARY, else your data folder", metavar="PATH"
    )

    method: str | None = _option("models", "default: neural, or bic if its model is missing", choices=METHODS)
    voice_model: StrPath | None = _option(
        "models",
        "campplus, compact, gmm or a file (default: $QUIPARLE_VOICE_MODEL, else the best that can be had)",
        metavar="MODEL",
    )
    events_model: StrPath | None = _option("models", "from `quiparle train events`", metavar="PATH")
    calibration: StrPath | None = _option("models", "from `quiparle train calibration`", metavar="PATH")
    keep_music: bool = _option("models", "treat singing and chant as speech", False, action="store_true")
    threads: int | None = _option("models", "cores to use (default: all)", type=int, metavar="N")

    speakers: int | None = _option("speakers", "how many there are, if you know", type=int, metavar="N")
    min_speakers: int | None = _option("speakers", "the fewest that there can be", type=int, metavar="N")
    max_speakers: int | None = _option("speakers", "the most that there can be", type=int, metavar="N")
    anonymous: bool = _option(
        "speakers", "do not name the people who are enrolled", False, action="store_true"
    )
    threshold: float = _option(
        "names",
        f"the probability from which a name is given (default: {THRESHOLD})",
        THRESHOLD,
        type=float,
        metavar="P",
    )

    language: str | None = _option("words", "a code or an English name (default: detected for each speaker)")
    model: StrPath | None = _option(
        "words", "a Whisper checkpoint or a recogniser's folder (default: openai/whisper-small)"
    )
    vocabulary: StrPath | Sequence[str] | None = _option(
        "words", "names and terms to spell right, one on each line", metavar="FILE"
    )

    who: Sequence[str] = _option(
        "tracking", "repeatable (default: everyone enrolled)", (), action="append", metavar="NAME"
    )
    strategy: str = _option("tracking", f"default: {STRATEGIES[0]}", STRATEGIES[0], choices=STRATEGIES)
    purity: float | None = _option(
        "tracking",
        f"under which a cluster is split, for clusters (default: {PURITY}; the paper has 0.1)",
        type=float,
        metavar="SHARE",
    )
    fusion: str | None = _option(
        "tracking", "of a segment's blocks, for segments (default: mean)", choices=FUSIONS
    )
    weights: StrPath | None = _option(
        "tracking", 'a table of transition weights for hmm, or "paper"', metavar="FILE"
    )
    recognisers: Sequence[str] = _option(
        "tracking",
        "how gmm scores blocks; several are fused (default: adapted)",
        (),
        flag="recogniser",
        action="append",
        choices=BLOCK_SCORERS,
    )

    def __post_init__(self) -> None:
        for name in _FROM_ENVIRONMENT:
            object.__setattr__(
                self, name, getattr(self, name) or os.environ.get(f"QUIPARLE_{name.upper()}") or None
            )
        for option in fields(self):
            given = as_list(getattr(self, option.name))
            if option.metadata.get("action") == "append":
                object.__setattr__(self, option.name, tuple(given))
            choices = option.metadata.get("choices", ())
            for value in given if choices else ():
                if value not in choices:
                    raise UsageError(
                        f'no {flag_of(option)} is called "{value}"; choose from {", ".join(choices)}'
                    )
            if given and self.strategy not in (fitting := _STRATEGIES_WITH.get(option.name, [self.strategy])):
                raise UsageError(
                    f"--{flag_of(option)} does not apply to the strategy {self.strategy}; "
                    f"use --strategy {' or '.join(fitting)}"
                )
        if not 0 < self.threshold < 1:
            raise UsageError(f"the threshold is a probability between 0 and 1, not {self.threshold}")
        if not 0 <= (self.purity or 0) <= 1:
            raise UsageError(f"the purity is a share from 0 to 1, not {self.purity}")
        self._check_count()

    def _check_count(self) -> None:
        fewest, most = self.min_speakers, self.max_speakers
        for number in self.speakers, fewest, most:
            if number is not None:
                check_within("a number of speakers", operator.index(number), 1, MOST_SPEAKERS)
        if self.speakers and (fewest or most):
            raise UsageError("give either the exact number of speakers, or a minimum and a maximum")
        if fewest and most and fewest > most:
            raise UsageError(f"the minimum number of speakers ({fewest}) is above the maximum ({most})")

    @property
    def count(self) -> SpeakerCount:
        return SpeakerCount(self.speakers or self.min_speakers or 1, self.speakers or self.max_speakers)


def flag_of(option: Field[Any]) -> str:
    return option.metadata.get("flag", option.name.replace("_", "-"))


def options_of(command: str) -> list[Field[Any]]:
    return [option for option in fields(Options) if option.metadata["group"] in GROUPS[command]]


def as_list(given: Any) -> list[Any]:
    """Nothing, one value or several, as a list without repeats."""
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return list(dict.fromkeys(given)) if several else [] if given is None else [given]


def check_within(name: str, value: int, lowest: int, highest: int) -> None:
    if not lowest <= value <= highest:
        raise UsageError(f"{name} must be from {lowest} to {highest}, not {value}")
