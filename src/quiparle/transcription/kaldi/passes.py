"""The three passes over one part. Each takes and returns the name of a file of lattices."""

from collections.abc import Sequence
from dataclasses import dataclass

from quiparle.transcription.kaldi.acoustic import Acoustic, Transforms, adapt
from quiparle.transcription.kaldi.model import Language, Model
from quiparle.transcription.kaldi.speech import Part, Utterance
from quiparle.transcription.kaldi.workshop import Workshop

_SEARCH = "--beam=11 --max-active=2000 --lattice-beam=5"
_SEARCH_SCALE = 0.08
_LANGUAGE_WEIGHT = 15


@dataclass(frozen=True)
class Heard:
    """A word, in seconds from the start of its utterance. Fillers are in square brackets."""

    start: float
    end: float
    text: str
    confidence: float


def search(
    shop: Workshop,
    graph: str,
    acoustic: Acoustic,
    part: Part,
    transforms: Transforms | None = None,
    options: str = f"{_SEARCH} --acoustic-scale={_SEARCH_SCALE}",
) -> str:
    made = shop.make(
        f"gmm-latgen-faster {options} --allow-partial {acoustic.model} {graph} "
        f"{acoustic.features(part, transforms)} ark:@/lattices"
    )
    return f"{made}/lattices"


def first(shop: Workshop, model: Model, part: Part) -> str:
    """With the model of the part's gender and band, and the 3-gram."""
    return search(shop, model.language.graph, model.plain.of(part), part)


def second(shop: Workshop, model: Model, part: Part, lattices: str) -> str:
    """With the speaker-adaptive model, under transforms estimated on the first pass and then on this one."""
    acoustic = model.adapted.of(part)

    def improved(lattices: str, start: Transforms | None) -> Transforms:
        posteriors = f"lattice-to-post --acoustic-scale={_SEARCH_SCALE} ark:{lattices} ark:-"
        return adapt(shop, acoustic, part, posteriors, model.adaptation, start)

    transforms = improved(lattices, improved(lattices, None))
    lattices = search(shop, model.language.graph, acoustic, part, transforms)
    features = acoustic.features(part, improved(lattices, transforms))
    made = shop.make(f"gmm-rescore-lattice {acoustic.model} ark:{lattices} {features} ark:@/lattices")
    return f"{made}/lattices"


def third(shop: Workshop, language: Language, lattices: str) -> str:
    """With the 4-gram's scores in place of the 3-gram's."""
    made = shop.make(
        f"lattice-lmrescore --lm-scale=-1 ark:{lattices} {language.trigram} ark:- | "
        f"lattice-lmrescore-const-arpa ark:- {language.fourgram} ark:@/lattices"
    )
    return f"{made}/lattices"


def words(shop: Workshop, model: Model, part: Part, lattices: str) -> dict[Utterance, list[Heard]]:
    """Those with the fewest expected errors, read off the lattices' confusion networks."""
    made = shop.make(
        f"lattice-align-words {model.language.boundaries} {model.plain.of(part).model} ark:{lattices} "
        "ark:@/scratch/aligned || test -s @/scratch/aligned\n"  # it fails if every utterance ends mid-word
        f"lattice-to-ctm-conf --inv-acoustic-scale={_LANGUAGE_WEIGHT} ark:@/scratch/aligned @/words"
    )
    spellings = [word for word, _ in shop.read(model.language.words)]
    heard: dict[Utterance, list[Heard]] = {utterance: [] for utterance in part.utterances.values()}
    for name, _, start, duration, number, confidence in shop.read(f"{made}/words"):
        word = Heard(float(start), float(start) + float(duration), spellings[int(number)], float(confidence))
        heard[part.utterances[name]].append(word)
    return heard


def decode(
    shop: Workshop, model: Model, parts: Sequence[Part], title: str | None = None
) -> dict[Utterance, list[Heard]]:
    def passes(part: Part) -> dict[Utterance, list[Heard]]:
        lattices = second(shop, model, part, first(shop, model, part))
        return words(shop, model, part, third(shop, model.language, lattices))

    return {key: heard for some in shop.each(passes, parts, title) for key, heard in some.items()}
