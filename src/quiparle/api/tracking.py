"""Finding enrolled people in a recording."""

from collections.abc import Sequence
from typing import Unpack

from quiparle.api.options import PipelineOptions
from quiparle.api.voices import enrolled, voice
from quiparle.audio.decode import Source, open_audio
from quiparle.errors import LibraryError, UsageError
from quiparle.options import FUSIONS, RECOGNISERS, STRATEGIES, THRESHOLD, StrPath, check_threshold
from quiparle.pipeline import Pipeline
from quiparle.result import Result
from quiparle.tracking.search import Search
from quiparle.tracking.weights import read_weights
from quiparle.voiceprints.gmm import Gmm


def _listed(names: str | Sequence[str] | None) -> list[str]:
    return list(dict.fromkeys([names] if isinstance(names, str) else names or ()))


def _check_choice(kind: str, choice: str, choices: Sequence[str]) -> None:
    if choice not in choices:
        raise UsageError(f'no {kind} is called "{choice}"; choose from {", ".join(choices)}')


def _check_options(
    strategy: str, fusion: str | None, weights: StrPath | None, recognisers: list[str]
) -> None:
    _check_choice("strategy", strategy, STRATEGIES)
    _check_choice("fusion", fusion or FUSIONS[0], FUSIONS)
    for recogniser in recognisers:
        _check_choice("recogniser", recogniser, RECOGNISERS)
    for option, given, strategies in (
        ("fusion", fusion, ["segments"]),
        ("weights", weights, ["hmm"]),
        ("recogniser", recognisers, ["segments", "swgm", "hmm"]),
    ):
        if given and strategy not in strategies:
            raise UsageError(
                f"--{option} does not apply to the strategy {strategy}; add --strategy {'|'.join(strategies)}"
            )


def _name(who: str, library: StrPath | None) -> str:
    found = voice(who, library=library)
    if found.name is None:
        raise LibraryError(f"{found.id} has no name yet; give it one with `quiparle voices rename`")
    return found.name


def track(
    source: Source,
    *,
    sample_rate: int | None = None,
    stream: int | None = None,
    who: str | Sequence[str] | None = None,
    strategy: str = STRATEGIES[0],
    threshold: float = THRESHOLD,
    fusion: str | None = None,
    weights: StrPath | None = None,
    recognisers: str | Sequence[str] | None = None,
    library: StrPath | None = None,
    **options: Unpack[PipelineOptions],
) -> Result:
    """The turns of the enrolled people, or of those in `who`, and nobody else's.

    `source` is a path, a binary file object, or an array with its `sample_rate`. A name is given from a
    probability of `threshold`. Everyone who is enrolled competes for a turn, whoever is sought.
    """
    recognisers = _listed(recognisers)
    _check_options(strategy, fusion, weights, recognisers)
    check_threshold(threshold)
    table, pipeline = read_weights(weights) if weights else None, Pipeline(**options)
    with open_audio(source, sample_rate=sample_rate, stream=stream) as audio:
        gallery = enrolled(library, pipeline)
        if gallery is None:
            raise LibraryError("nobody is enrolled; add a voice with `quiparle enroll NAME FILE`")
        if recognisers and not isinstance(pipeline.voices, Gmm):
            raise UsageError("--recogniser applies to the voice model gmm only; add --voice-model gmm")
        sought = {_name(one, library) for one in _listed(who)} or set(gallery.names)
        search = Search(
            sought, threshold, strategy, recognisers or RECOGNISERS[:1], fusion == "pruned", table
        )
        return pipeline.track(audio, gallery, search)
