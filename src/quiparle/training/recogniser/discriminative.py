"""Phase 8: maximum mutual information between the speech and its words."""

from collections.abc import Sequence
from dataclasses import replace

from quiparle.asr.kaldi.model import SILENCE, AcousticModel, AcousticModels
from quiparle.asr.kaldi.recogniser import lattice_search
from quiparle.asr.kaldi.speech import Part
from quiparle.training.language import arpa
from quiparle.training.language.recipe import Text, estimate, vocabulary
from quiparle.training.recogniser.graphs import grammar, graph
from quiparle.training.recogniser.phases import System
from quiparle.training.recogniser.trainer import Alignment, Trainer, scratch

_ITERATIONS = 2
_SEARCH = "--beam=11 --max-active=2000 --lattice-beam=5 --acoustic-scale=0.1"


def rivals(trainer: Trainer, systems: Sequence[System], transcripts: Text) -> dict[Part, str]:
    """Lattices of what each part could be mistaken for.

    The grammar is a unigram: a 3-gram has the transcripts of a small corpus by heart, and leaves no rivals.
    """
    steps, spelling = trainer.steps, trainer.spelling
    unigram, _ = estimate([transcripts], vocabulary([transcripts], len(transcripts.words)), 1, 1)
    whole = graph(
        steps, systems[0], spelling, grammar(steps, spelling, steps.write(arpa.render(unigram).decode()))
    )
    models = AcousticModels({(system.acoustic.band, None): system.acoustic for system in systems})
    alignments = [
        alignment
        for system in systems
        for alignment in system.alignments
        if models.of(alignment.part) == system.acoustic
    ]
    lattices = steps.each(
        lambda alignment: lattice_search(
            steps, whole, models.of(alignment.part), alignment.part, alignment.transforms, _SEARCH
        ),
        alignments,
        "phase 8, lattices",
    )
    return {alignment.part: file for alignment, file in zip(alignments, lattices, strict=True)}


def _iteration(
    trainer: Trainer, acoustic: AcousticModel, alignments: Sequence[Alignment], lattices: dict[Part, str]
) -> AcousticModel:
    model = acoustic.model

    def statistics(alignment: Alignment, file: str) -> str:
        features = alignment.features(acoustic)
        return (
            f"lattice-boost-ali --b=0.1 --silence-phones={SILENCE} {model} ark:{lattices[alignment.part]} "
            f"ark,s,cs:{alignment.file} ark:- | gmm-rescore-lattice {model} ark:- {features} ark:- | "
            "lattice-to-post --acoustic-scale=0.1 ark:- ark:- | "
            f"sum-post --drop-frames --scale1=-1 ark:- 'ark,s,cs:{alignment.posteriors} |' ark:- | "
            f"gmm-acc-stats2 {model} {features} ark,s,cs:- {file}.right {file}.wrong"
        )

    made = trainer.gather(
        alignments,
        statistics,
        f"gmm-sum-accs @/scratch/right {scratch(alignments, '.right')}\n"
        f"gmm-sum-accs @/scratch/wrong {scratch(alignments, '.wrong')}\n"
        f"gmm-est-gaussians-ebw --binary --tau=100 {model} @/scratch/right @/scratch/wrong - | "
        "gmm-est-weights-ebw --binary - @/scratch/right @/scratch/wrong @/model",
    )
    return replace(acoustic, model=f"{made}/model")


def discriminated(
    trainer: Trainer, acoustics: AcousticModels, systems: Sequence[System], lattices: dict[Part, str]
) -> AcousticModels:
    """Each model is trained on the transcribed speech that it would be chosen for."""
    models = dict(acoustics.models)
    for key, acoustic in acoustics.models.items():
        heard = [
            alignment
            for system in systems
            if system.acoustic.band == acoustic.band
            for alignment in system.alignments
        ]
        alignments = [
            alignment
            for alignment in heard
            if alignment.part in lattices and acoustics.of(alignment.part) == acoustic
        ]
        for number in range(_ITERATIONS if alignments else 0):
            trainer.steps.progress(f"phase 8, MMI, {acoustic.band} band", number, _ITERATIONS)
            models[key] = _iteration(trainer, models[key], alignments, lattices)
    return AcousticModels(models)
