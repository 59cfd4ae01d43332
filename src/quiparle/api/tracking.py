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
from quiparle.tracking.naming import PURE
from quiparle.tracking.search import Search
from quiparle.tracking.weights import read_weights
from quiparle.voiceprints.gmm import Gmm

_APPLIES_TO = {
    "purity": ["clusters"],
    "fusion": ["segments"],
    "weights": ["hmm"],
    "recogniser": ["segments", "swgm", "hmm"],
}


def _listed(names: str | Sequence[str] | None) -> list[str]:
    return list(dict.fromkeys([names] if isinstance(names, str) else names or ()))


def _check_choices(kind: str, chosen: Sequence[str], choices: Sequence[str]) -> None:
    for choice in chosen:
        if choice not in choices:
            raise UsageError(f'no {kind} is called "{choice}"; choose from {", ".join(choices)}')


def _check_applies(strategy: str, **options: object) -> None:
    for option, value in options.items():
        if value is not None and strategy not in _APPLIES_TO[option]:
            fitting = " or ".join(_APPLIES_TO[option])
            raise UsageError(
                f"--{option} does not apply to the strategy {strategy}; use --strategy {fitting}"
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
    purity: float | None = None,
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
    chosen = _listed(recognisers)
    _check_choices("strategy", [strategy], STRATEGIES)
    _check_choices("fusion", _listed(fusion), FUSIONS)
    _check_choices("recogniser", chosen, RECOGNISERS)
    _check_applies(strategy, purity=purity, fusion=fusion, weights=weights, recogniser=chosen or None)
    check_threshold(threshold)
    if purity is not None and not 0 <= purity <= 1:
        raise UsageError(f"the purity is a share from 0 to 1, not {purity}")
    table, pipeline = None if weights is None else read_weights(weights), Pipeline(**options)
    sought = {_name(one, library) for one in _listed(who)}
    with open_audio(source, sample_rate=sample_rate, stream=stream) as audio:
        if (gallery := enrolled(library, pipeline)) is None:
            raise LibraryError("nobody is enrolled; add a voice with `quiparle enroll NAME FILE`")
        if missing := sought.difference(gallery.names):
            raise LibraryError(
                f'"{min(missing)}" has no {pipeline.voices.name} voiceprint; `quiparle enroll` a clip'
            )
        if chosen and not isinstance(pipeline.voices, Gmm):
            raise UsageError("--recogniser applies to the voice model gmm only; add --voice-model gmm")
        search = Search(
            sought or set(gallery.names),
            threshold,
            strategy,
            recognisers=chosen or RECOGNISERS[:1],
            pruned=fusion == "pruned",
            purity=PURE if purity is None else purity,
            weights=table,
        )
        return pipeline.track(audio, gallery, search)
