"""Phases 1 to 7: from a flat start to speaker-adaptive models in both bands.

All the models share one tree of tied states, so that they share their alignments and one decoding graph.
"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from quiparle.result import Band, Gender
from quiparle.training.recogniser.estimation import Estimator, Take
from quiparle.transcription.kaldi.acoustic import Acoustic, Adaptation
from quiparle.transcription.kaldi.speech import Utterance, seconds, write_parts

log = logging.getLogger("quiparle")

_SEED = 45 * 60  # seconds: more speech does not improve the first alignments
_ENOUGH_WIDE = 30 * 60
_GENDERS: tuple[Gender, ...] = ("female", "male")


@dataclass(frozen=True)
class Stage:
    """A model with its tree, and the speech that it was trained on."""

    acoustic: Acoustic
    tree: str
    takes: list[Take]


def sizes(takes: Sequence[Take]) -> tuple[int, int]:
    """Tied states and Gaussians. 73 hours get the paper's 5,500 states of 22 Gaussians."""
    share = seconds(take.part for take in takes) / (73 * 3600)
    return max(round(5500 * share**0.38), 200), max(round(22 * 5500 * share**0.75), 400)


def unaligned(moves: Estimator, utterances: Sequence[Utterance]) -> list[Take]:
    longest = np.clip(seconds(utterances) / 8, 120, 1200)
    return [Take(part, "") for part in write_parts(moves.shop, utterances, longest)]


def _heard_in(band: Band, takes: Sequence[Take]) -> list[Take]:
    """Any speech can be heard in the narrow band."""
    return [take for take in takes if band in ("narrow", take.part.band)]


def _counted(moves: Estimator, title: str, count: int) -> Iterator[int]:
    for number in range(count):
        moves.shop.progress(title, number, count)
        yield number


def context_independent(moves: Estimator, utterances: Sequence[Utterance]) -> Stage:
    """Phase 1, on the shortest utterances, in the band of most of the speech."""
    wide = [utterance for utterance in utterances if utterance.band == "wide"]
    band: Band = "wide" if 2 * seconds(wide) >= seconds(utterances) else "narrow"
    shortest = sorted(wide if band == "wide" else utterances, key=lambda utterance: utterance.seconds)
    count = np.searchsorted(np.cumsum([utterance.seconds for utterance in shortest]), _SEED) + 1
    everything = unaligned(moves, shortest[:count])
    acoustic, tree = moves.flat(Acoustic("", band), everything[0].part)
    for number in _counted(moves, "phase 1, phones", 20):
        if number < 10 or number % 2 == 0:
            takes = moves.align(acoustic, tree, everything, evenly=number == 0)
        acoustic = moves.estimate(acoustic, takes, min(number, 16) * min(sizes(everything)[1], 800) // 16)
    return Stage(acoustic, tree, moves.align(acoustic, tree, everything))


def _grown(moves: Estimator, stage: Stage, title: str, iterations: int, realign: Sequence[int]) -> Stage:
    acoustic, takes = stage.acoustic, stage.takes
    states, gaussians = sizes(takes)
    for number in _counted(moves, title, iterations):
        if number in realign:
            takes = moves.align(acoustic, stage.tree, stage.takes)
        if acoustic.projection and number in (1, 3, 5, 9):
            acoustic = moves.decorrelate(acoustic, takes)
        grown = min((number + 1) / (iterations - 3), 1)
        target = round(states * (gaussians / states) ** grown) if number < iterations - 2 else 0
        acoustic = moves.estimate(acoustic, takes, target)
    return Stage(acoustic, stage.tree, moves.align(acoustic, stage.tree, stage.takes))


def tied(moves: Estimator, phones: Stage, everything: Sequence[Take]) -> Stage:
    """Phases 2 and 3. A small model of phones in context aligns all the speech for the final tree."""
    first = Stage(*moves.tie(phones.acoustic, phones.takes, sizes(phones.takes)[0]))
    first = _grown(moves, first, "phase 2, phones in context", 10, realign=[3, 6])
    moves.shop.progress("phase 3, tied states", 0, None)
    takes = moves.align(first.acoustic, first.tree, _heard_in(first.acoustic.band, everything))
    return Stage(*moves.tie(moves.project(first.acoustic, takes), takes, sizes(takes)[0]))


def split(moves: Estimator, stage: Stage) -> Stage:
    """Phase 4."""
    return _grown(moves, stage, "phase 4, mixtures", 18, realign=[8])


def both_bands(moves: Estimator, lead: Stage, everything: Sequence[Take]) -> list[Stage]:
    """That model, and one for the other band unless there is too little wide-band speech."""
    wide = _heard_in("wide", lead.takes)
    band: Band = "narrow" if lead.acoustic.band == "wide" else "wide"
    if band == "wide" and seconds(take.part for take in wide) < _ENOUGH_WIDE:
        return [lead]
    acoustic = moves.carry(lead.acoustic, moves.project(replace(lead.acoustic, band=band), wide), wide)
    takes = wide
    for number in _counted(moves, f"phase 4, {band} band", 5):
        if number < 3:
            acoustic = moves.decorrelate(acoustic, takes)
        if number == 3 and band == "narrow":
            takes = wide + moves.align(acoustic, lead.tree, [t for t in everything if t.part.band == band])
        acoustic = moves.estimate(acoustic, takes)
    return [lead, Stage(acoustic, lead.tree, takes)]


def report_unaligned(moves: Estimator, stages: Sequence[Stage], everything: Sequence[Take]) -> None:
    takes = [take for stage in stages for take in stage.takes]
    aligned = {take.part.utterances[name] for take in takes for name in moves.aligned_names(take)}
    for take in everything:
        for utterance in take.part.utterances.values():
            if utterance not in aligned:
                log.warning(f"{utterance.place}: the words do not fit the audio, and were left out")


def specialised(moves: Estimator, stage: Stage, *, band: bool, gender: bool) -> dict[Gender | None, Acoustic]:
    """Phases 5 and 6: the model for anybody, adapted to true narrow-band speech, and one for each gender."""
    moves.shop.progress("phases 5 and 6, band and gender", 0, None)
    acoustic, takes = stage.acoustic, stage.takes
    own = [take for take in takes if take.part.band == acoustic.band]
    if band and 0 < len(own) < len(takes):
        acoustic, takes = moves.specialise(acoustic, own), own
    models: dict[Gender | None, Acoustic] = {None: acoustic}
    for name in _GENDERS if gender else ():
        if 0 < len(own := [take for take in takes if take.part.gender == name]) < len(takes):
            models[name] = moves.specialise(acoustic, own)
    return models


def speaker_adaptive(moves: Estimator, stage: Stage, adaptation: Adaptation) -> Stage:
    """Phase 7: the model of speech from which each speaker's transform has taken what is their own."""
    acoustic, takes = stage.acoustic, stage.takes
    for number in _counted(moves, f"phase 7, speakers, {acoustic.band} band", 9):
        if number in (0, 2, 4):
            takes = moves.adapt(acoustic, takes, adaptation)
        if number == 5:
            takes = moves.align(acoustic, stage.tree, takes)
        acoustic = moves.estimate(acoustic, takes, sizes(takes)[1] if number < 6 else 0)
    return Stage(acoustic, stage.tree, takes)


def extended(
    moves: Estimator, plain: Stage, adaptive: Stage, new: Sequence[Take], adaptation: Adaptation
) -> tuple[Stage, Stage]:
    """Both models of a band, trained further with more speech and grown to match."""
    added = moves.align(plain.acoustic, plain.tree, _heard_in(plain.acoustic.band, new))
    adapted = moves.adapt(adaptive.acoustic, moves.adapt(adaptive.acoustic, added, adaptation), adaptation)

    def further(stage: Stage, takes: list[Take]) -> Stage:
        acoustic = stage.acoustic
        for number in _counted(moves, f"self-training, {acoustic.band} band", 3):
            acoustic = moves.estimate(acoustic, takes, 0 if number else sizes(takes)[1])
        return Stage(acoustic, stage.tree, takes)

    return further(plain, plain.takes + added), further(adaptive, adaptive.takes + adapted)
