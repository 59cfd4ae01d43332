"""Phases 1 to 7: from a flat start to speaker-adaptive models in both bands.

All the models share one tree of tied states, so that they share their alignments and one decoding graph.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from quiparle.asr.kaldi.model import AcousticModel, Adaptation
from quiparle.asr.kaldi.speech import Utterance, seconds, write_parts
from quiparle.core.errors import log
from quiparle.core.result import GENDERS, Band, Gender
from quiparle.training.recogniser.trainer import Alignment, Trainer

_SEED = 45 * 60  # seconds: more speech does not improve the first alignments
_ENOUGH_WIDE = 30 * 60


@dataclass(frozen=True)
class System:
    """A model with its tree, and the speech that it was trained on."""

    acoustic: AcousticModel
    tree: str
    alignments: list[Alignment]


def sizes(alignments: Sequence[Alignment]) -> tuple[int, int]:
    """Tied states and Gaussians. 73 hours get the paper's 5,500 states of 22 Gaussians."""
    share = seconds(alignment.part for alignment in alignments) / (73 * 3600)
    return max(round(5500 * share**0.38), 200), max(round(22 * 5500 * share**0.75), 400)


def unaligned(trainer: Trainer, utterances: Sequence[Utterance]) -> list[Alignment]:
    longest = np.clip(seconds(utterances) / 8, 120, 1200)
    return [Alignment(part, "") for part in write_parts(trainer.steps, utterances, longest)]


def _heard_in(band: Band, alignments: Sequence[Alignment]) -> list[Alignment]:
    """Any speech can be heard in the narrow band."""
    return [alignment for alignment in alignments if band in ("narrow", alignment.part.band)]


def _counted(trainer: Trainer, title: str, count: int) -> Iterator[int]:
    for number in range(count):
        trainer.steps.progress(title, number, count)
        yield number


def context_independent(trainer: Trainer, utterances: Sequence[Utterance]) -> System:
    """Phase 1, on the shortest utterances, in the band of most of the speech."""
    wide = [utterance for utterance in utterances if utterance.band == "wide"]
    band: Band = "wide" if 2 * seconds(wide) >= seconds(utterances) else "narrow"
    shortest = sorted(wide if band == "wide" else utterances, key=lambda utterance: utterance.seconds)
    count = np.searchsorted(np.cumsum([utterance.seconds for utterance in shortest]), _SEED) + 1
    everything = unaligned(trainer, shortest[:count])
    acoustic, tree = trainer.flat(AcousticModel("", band), everything[0].part)
    for number in _counted(trainer, "phase 1, phones", 20):
        if number < 10 or number % 2 == 0:
            alignments = trainer.align(acoustic, tree, everything, evenly=number == 0)
        acoustic = trainer.estimate(
            acoustic, alignments, min(number, 16) * min(sizes(everything)[1], 800) // 16
        )
    return System(acoustic, tree, trainer.align(acoustic, tree, everything))


def _grown(trainer: Trainer, system: System, title: str, iterations: int, realign: Sequence[int]) -> System:
    acoustic, alignments = system.acoustic, system.alignments
    states, gaussians = sizes(alignments)
    for number in _counted(trainer, title, iterations):
        if number in realign:
            alignments = trainer.align(acoustic, system.tree, system.alignments)
        if acoustic.projection and number in (1, 3, 5, 9):
            acoustic = trainer.decorrelate(acoustic, alignments)
        grown = min((number + 1) / (iterations - 3), 1)
        target = round(states * (gaussians / states) ** grown) if number < iterations - 2 else 0
        acoustic = trainer.estimate(acoustic, alignments, target)
    return System(acoustic, system.tree, trainer.align(acoustic, system.tree, system.alignments))


def tied(trainer: Trainer, phones: System, everything: Sequence[Alignment]) -> System:
    """Phases 2 and 3. A small model of phones in context aligns all the speech for the final tree."""
    first = System(*trainer.tie(phones.acoustic, phones.alignments, sizes(phones.alignments)[0]))
    first = _grown(trainer, first, "phase 2, phones in context", 10, realign=[3, 6])
    trainer.steps.progress("phase 3, tied states", 0, None)
    alignments = trainer.align(first.acoustic, first.tree, _heard_in(first.acoustic.band, everything))
    return System(*trainer.tie(trainer.project(first.acoustic, alignments), alignments, sizes(alignments)[0]))


def split(trainer: Trainer, system: System) -> System:
    """Phase 4."""
    return _grown(trainer, system, "phase 4, mixtures", 18, realign=[8])


def both_bands(trainer: Trainer, lead: System, everything: Sequence[Alignment]) -> list[System]:
    """That model, and one for the other band unless there is too little wide-band speech."""
    wide = _heard_in("wide", lead.alignments)
    band: Band = "narrow" if lead.acoustic.band == "wide" else "wide"
    if band == "wide" and seconds(alignment.part for alignment in wide) < _ENOUGH_WIDE:
        return [lead]
    acoustic = trainer.carry(lead.acoustic, trainer.project(replace(lead.acoustic, band=band), wide), wide)
    alignments = wide
    for number in _counted(trainer, f"phase 4, {band} band", 5):
        if number < 3:
            acoustic = trainer.decorrelate(acoustic, alignments)
        if number == 3 and band == "narrow":
            alignments = wide + trainer.align(
                acoustic, lead.tree, [t for t in everything if t.part.band == band]
            )
        acoustic = trainer.estimate(acoustic, alignments)
    return [lead, System(acoustic, lead.tree, alignments)]


def report_unaligned(trainer: Trainer, systems: Sequence[System], everything: Sequence[Alignment]) -> None:
    alignments = [alignment for system in systems for alignment in system.alignments]
    aligned = {
        alignment.part.utterances[name]
        for alignment in alignments
        for name in trainer.aligned_names(alignment)
    }
    for alignment in everything:
        for utterance in alignment.part.utterances.values():
            if utterance not in aligned:
                log.warning(f"{utterance.place}: the words do not fit the audio, and were left out")


def specialised(
    trainer: Trainer, system: System, *, band: bool, gender: bool
) -> dict[Gender | None, AcousticModel]:
    """Phases 5 and 6: the model for anybody, adapted to true narrow-band speech, and one for each gender."""
    trainer.steps.progress("phases 5 and 6, band and gender", 0, None)
    acoustic, alignments = system.acoustic, system.alignments
    own = [alignment for alignment in alignments if alignment.part.band == acoustic.band]
    if band and 0 < len(own) < len(alignments):
        acoustic, alignments = trainer.specialise(acoustic, own), own
    models: dict[Gender | None, AcousticModel] = {None: acoustic}
    for name in GENDERS if gender else ():
        if (
            0
            < len(own := [alignment for alignment in alignments if alignment.part.gender == name])
            < len(alignments)
        ):
            models[name] = trainer.specialise(acoustic, own)
    return models


def speaker_adaptive(trainer: Trainer, system: System, adaptation: Adaptation) -> System:
    """Phase 7: the model of speech from which each speaker's transform has taken what is their own."""
    acoustic, alignments = system.acoustic, system.alignments
    for number in _counted(trainer, f"phase 7, speakers, {acoustic.band} band", 9):
        if number in (0, 2, 4):
            alignments = trainer.adapt(acoustic, alignments, adaptation)
        if number == 5:
            alignments = trainer.align(acoustic, system.tree, alignments)
        acoustic = trainer.estimate(acoustic, alignments, sizes(alignments)[1] if number < 6 else 0)
    return System(acoustic, system.tree, alignments)


def extended(
    trainer: Trainer,
    plain: System,
    adaptive: System,
    new: Sequence[Alignment],
    adaptation: Adaptation,
) -> tuple[System, System]:
    """Both models of a band, trained further with more speech and grown to match."""
    added = trainer.align(plain.acoustic, plain.tree, _heard_in(plain.acoustic.band, new))
    adapted = trainer.adapt(
        adaptive.acoustic, trainer.adapt(adaptive.acoustic, added, adaptation), adaptation
    )

    def further(system: System, alignments: list[Alignment]) -> System:
        acoustic = system.acoustic
        for number in _counted(trainer, f"self-training, {acoustic.band} band", 3):
            acoustic = trainer.estimate(acoustic, alignments, 0 if number else sizes(alignments)[1])
        return System(acoustic, system.tree, alignments)

    return further(plain, plain.alignments + added), further(adaptive, adaptive.alignments + adapted)
