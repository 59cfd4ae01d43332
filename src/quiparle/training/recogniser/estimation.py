"""The moves that every phase of acoustic training is made of, each one or two of Kaldi's programs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from quiparle.errors import QuiparleError
from quiparle.training.recogniser.phones import PhoneSet, Spelling
from quiparle.transcription.kaldi.acoustic import SILENCE, Acoustic, Adaptation, Transforms, adapt
from quiparle.transcription.kaldi.speech import CEPSTRA, Part
from quiparle.transcription.kaldi.workshop import Workshop

_DIMENSIONS = 40
_SEARCH = "--transition-scale=1 --acoustic-scale=0.1 --self-loop-scale=0.1 --beam=10 --retry-beam=60"


@dataclass(frozen=True)
class Take:
    """A part with the state of each frame, and the transforms of its speakers once it has some."""

    part: Part
    alignment: str
    transforms: Transforms | None = None

    @property
    def posteriors(self) -> str:
        return f"ali-to-post ark:{self.alignment} ark:-"

    def features(self, acoustic: Acoustic) -> str:
        return acoustic.features(self.part, self.transforms)


def scratch(takes: Sequence[Take], suffix: str = "") -> str:
    """The files that `Estimator.gather` has its commands write."""
    return " ".join(f"@/scratch/{number}{suffix}" for number in range(len(takes)))


class Estimator:
    def __init__(self, shop: Workshop, phones: PhoneSet, spelling: Spelling) -> None:
        self.shop, self.phones, self.spelling = shop, phones, spelling
        self._topology, self._families = shop.write(phones.topology()), shop.write(phones.families())

    def gather(self, takes: Sequence[Take], statistics: Callable[[Take, str], str], command: str) -> str:
        """Runs a command once each take has had its statistics written to a file."""
        return self.shop.make(command, list(map(statistics, takes, scratch(takes).split())))

    def flat(self, acoustic: Acoustic, part: Part) -> tuple[Acoustic, str]:
        """A model that knows nothing, with one Gaussian for each state of each phone, and its tree."""
        made = self.shop.make(
            f"gmm-init-mono --shared-phones={self._families} --train-feats={acoustic.features(part)} "
            f"{self._topology} {3 * CEPSTRA} @/model @/tree"
        )
        return replace(acoustic, model=f"{made}/model"), f"{made}/tree"

    def _graphs(self, tree: str, part: Part) -> str:
        numbers = self.spelling.numbers
        text = "".join(
            f"{name} {' '.join(str(numbers[word]) for word in utterance.words)}\n"
            for name, utterance in part.utterances.items()
        )
        made = self.shop.make(
            f"gmm-init-model-flat {tree} {self._topology} @/scratch/model\n"
            f"compile-train-graphs --read-disambig-syms={self.spelling.marks} {tree} @/scratch/model "
            f"{self.spelling.transducer} ark:{self.shop.write(text)} ark:@/graphs"
        )
        return f"ark:{made}/graphs"

    def align(self, acoustic: Acoustic, tree: str, takes: Sequence[Take], evenly: bool = False) -> list[Take]:
        """Utterances that cannot be aligned with their words are left out."""

        def aligned(take: Take) -> Take:
            inputs = f"{self._graphs(tree, take.part)} {take.features(acoustic)}"
            if evenly:
                command = f"align-equal-compiled {inputs} ark:@/states"
            else:
                command = (
                    f"gmm-align-compiled {_SEARCH} {acoustic.model} {inputs} ark:@/states ark,t:@/scores"
                )
            return replace(take, alignment=self.shop.make(command, harmless="Done 0\\b") + "/states")

        done = self.shop.each(aligned, takes)
        return [take for take in done if (self.shop.folder / take.alignment).stat().st_size]

    def aligned_names(self, take: Take) -> set[str]:
        return {name for name, _ in self.shop.read(take.alignment.replace("/states", "/scores"))}

    def _update(self, acoustic: Acoustic, takes: Sequence[Take], program: str) -> Acoustic:
        if not takes:
            raise QuiparleError("no transcript could be aligned with its audio; check that they go together")
        made = self.gather(
            takes,
            lambda take, file: (
                f"gmm-acc-stats-ali {acoustic.model} {take.features(acoustic)} "
                f"ark,s,cs:{take.alignment} {file}"
            ),
            f"gmm-sum-accs - {scratch(takes)} | {program} {acoustic.model} - @/model",
        )
        return replace(acoustic, model=f"{made}/model")

    def estimate(self, acoustic: Acoustic, takes: Sequence[Take], gaussians: int = 0) -> Acoustic:
        """One iteration of maximum likelihood, after which Gaussians are split until there are that many."""
        return self._update(acoustic, takes, f"gmm-est --power=0.25 --mix-up={gaussians}")

    def specialise(self, acoustic: Acoustic, takes: Sequence[Take]) -> Acoustic:
        """MAP adaptation of means, variances and weights."""
        return self._update(acoustic, takes, "gmm-est-map --update-flags=mvw --mean-tau=20 --weight-tau=20")

    def carry(self, source: Acoustic, target: Acoustic, takes: Sequence[Take]) -> Acoustic:
        """The Gaussians of `source`, estimated again on the features of `target`."""
        made = self.gather(
            takes,
            lambda take, file: (
                f"{take.posteriors} | gmm-acc-stats-twofeats {source.model} {take.features(source)} "
                f"{take.features(target)} ark,s,cs:- {file}"
            ),
            f"gmm-sum-accs - {scratch(takes)} | gmm-est --min-gaussian-occupancy=3 {source.model} - @/model",
        )
        return replace(target, model=f"{made}/model")

    def project(self, acoustic: Acoustic, takes: Sequence[Take]) -> Acoustic:
        """With the projection that best tells its states apart (LDA), which the model has yet to learn."""
        made = self.gather(
            takes,
            lambda take, file: (
                f"{acoustic.without_silence(take.posteriors)} | acc-lda --rand-prune=4 {acoustic.model} "
                f"'ark:{acoustic.spliced(take.part)}' ark,s,cs:- {file}"
            ),
            f"est-lda --dim={_DIMENSIONS} @/projection {scratch(takes)}",
        )
        return replace(acoustic, projection=f"{made}/projection")

    def decorrelate(self, acoustic: Acoustic, takes: Sequence[Take]) -> Acoustic:
        """Turns the projection so that diagonal covariances fit better (MLLT)."""
        made = self.gather(
            takes,
            lambda take, file: (
                f"{acoustic.without_silence(take.posteriors)} | gmm-acc-mllt --rand-prune=4 {acoustic.model} "
                f"{take.features(acoustic)} ark,s,cs:- {file}"
            ),
            f"est-mllt @/turn {scratch(takes)}\n"
            f"gmm-transform-means @/turn {acoustic.model} @/model\n"
            f"compose-transforms @/turn {acoustic.projection} @/projection",
        )
        return Acoustic(f"{made}/model", acoustic.band, f"{made}/projection")

    def tie(self, acoustic: Acoustic, takes: Sequence[Take], states: int) -> tuple[Acoustic, str, list[Take]]:
        """Phones in context with that many tied states of one Gaussian, their tree, and the takes in them."""
        made = self.gather(
            takes,
            lambda take, file: (
                f"acc-tree-stats --ci-phones={SILENCE} {acoustic.model} {take.features(acoustic)} "
                f"ark,s,cs:{take.alignment} {file}"
            ),
            f"sum-tree-stats @/scratch/all {scratch(takes)}\n"
            f"cluster-phones @/scratch/all {self._families} @/scratch/sets\n"
            f"cat {self.shop.write(self.phones.questions())} >> @/scratch/sets\n"
            f"compile-questions {self._topology} @/scratch/sets @/scratch/questions\n"
            f"build-tree --max-leaves={states} @/scratch/all {self.shop.write(self.phones.roots())} "
            f"@/scratch/questions {self._topology} @/tree\n"
            f"gmm-init-model @/tree @/scratch/all {self._topology} @/model",
        )

        def converted(take: Take) -> Take:
            command = (
                f"convert-ali {acoustic.model} {made}/model {made}/tree ark:{take.alignment} ark:@/states"
            )
            return replace(take, alignment=self.shop.make(command) + "/states")

        return replace(acoustic, model=f"{made}/model"), f"{made}/tree", self.shop.each(converted, takes)

    def adapt(self, acoustic: Acoustic, takes: Sequence[Take], adaptation: Adaptation) -> list[Take]:
        def adapted(take: Take) -> Take:
            transforms = adapt(self.shop, acoustic, take.part, take.posteriors, adaptation, take.transforms)
            return replace(take, transforms=transforms)

        return self.shop.each(adapted, takes)
