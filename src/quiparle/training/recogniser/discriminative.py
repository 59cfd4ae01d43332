"""Phase 8: maximum mutual information between the speech and its words."""

from collections.abc import Sequence
from dataclasses import replace

from quiparle.training.language import arpa, sources
from quiparle.training.recogniser.estimation import Estimator, Take, scratch
from quiparle.training.recogniser.graphs import grammar, graph
from quiparle.training.recogniser.phases import Stage
from quiparle.transcription.kaldi.acoustic import SILENCE, Acoustic
from quiparle.transcription.kaldi.model import Acoustics
from quiparle.transcription.kaldi.passes import search
from quiparle.transcription.kaldi.speech import Part

_ITERATIONS = 2
_SEARCH = "--beam=11 --max-active=2000 --lattice-beam=5 --acoustic-scale=0.1"


def rivals(moves: Estimator, stages: Sequence[Stage], transcripts: sources.Text) -> dict[Part, str]:
    """Lattices of what each part could be mistaken for.

    The grammar is a unigram: a 3-gram has the transcripts of a small corpus by heart, and leaves no rivals.
    """
    shop, spelling = moves.shop, moves.spelling
    unigram, _ = sources.train([transcripts], sources.vocabulary([transcripts], len(transcripts.words)), 1, 1)
    whole = graph(
        shop, stages[0], spelling, grammar(shop, spelling, shop.write(arpa.render(unigram).decode()))
    )
    models = Acoustics({(stage.acoustic.band, None): stage.acoustic for stage in stages})
    takes = [take for stage in stages for take in stage.takes if models.of(take.part) == stage.acoustic]
    lattices = shop.each(
        lambda take: search(shop, whole, models.of(take.part), take.part, take.transforms, _SEARCH),
        takes,
        "phase 8, lattices",
    )
    return {take.part: file for take, file in zip(takes, lattices, strict=True)}


def _iteration(
    moves: Estimator, acoustic: Acoustic, takes: Sequence[Take], lattices: dict[Part, str]
) -> Acoustic:
    model = acoustic.model

    def statistics(take: Take, file: str) -> str:
        features = take.features(acoustic)
        return (
            f"lattice-boost-ali --b=0.1 --silence-phones={SILENCE} {model} ark:{lattices[take.part]} "
            f"ark,s,cs:{take.alignment} ark:- | gmm-rescore-lattice {model} ark:- {features} ark:- | "
            "lattice-to-post --acoustic-scale=0.1 ark:- ark:- | "
            f"sum-post --drop-frames --scale1=-1 ark:- 'ark,s,cs:{take.posteriors} |' ark:- | "
            f"gmm-acc-stats2 {model} {features} ark,s,cs:- {file}.right {file}.wrong"
        )

    made = moves.gather(
        takes,
        statistics,
        f"gmm-sum-accs @/scratch/right {scratch(takes, '.right')}\n"
        f"gmm-sum-accs @/scratch/wrong {scratch(takes, '.wrong')}\n"
        f"gmm-est-gaussians-ebw --binary --tau=100 {model} @/scratch/right @/scratch/wrong - | "
        "gmm-est-weights-ebw --binary - @/scratch/right @/scratch/wrong @/model",
    )
    return replace(acoustic, model=f"{made}/model")


def discriminated(
    moves: Estimator, acoustics: Acoustics, stages: Sequence[Stage], lattices: dict[Part, str]
) -> Acoustics:
    """Each model is trained on the transcribed speech that it would be chosen for."""
    models = dict(acoustics.models)
    for key, acoustic in acoustics.models.items():
        heard = [take for stage in stages if stage.acoustic.band == acoustic.band for take in stage.takes]
        takes = [take for take in heard if take.part in lattices and acoustics.of(take.part) == acoustic]
        for number in range(_ITERATIONS if takes else 0):
            moves.shop.progress(f"phase 8, MMI, {acoustic.band} band", number, _ITERATIONS)
            models[key] = _iteration(moves, models[key], takes, lattices)
    return Acoustics(models)
