"""The steps that every phase of acoustic training is made of, each one or two of Kaldi's programs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from quiparle.asr.kaldi.model import SILENCE, AcousticModel, Adaptation, Transforms, adapt
from quiparle.asr.kaldi.speech import CEPSTRA, Part
from quiparle.asr.kaldi.steps import StepCache
from quiparle.core.errors import QuiparleError
from quiparle.training.recogniser.phones import PhoneSet, Spelling

_DIMENSIONS = 40
_SEARCH = "--transition-scale=1 --acoustic-scale=0.1 --self-loop-scale=0.1 --beam=10 --retry-beam=60"


@dataclass(frozen=True)
class Alignment:
    """A part with the state of each frame, and the transforms of its speakers once it has some."""

    part: Part
    file: str
    transforms: Transforms | None = None

    @property
    def posteriors(self) -> str:
        return f"ali-to-post ark:{self.file} ark:-"

    def features(self, acoustic: AcousticModel) -> str:
        return acoustic.features(self.part, self.transforms)


def scratch(alignments: Sequence[Alignment], suffix: str = "") -> str:
    """The files that `Trainer.gather` has its commands write."""
    return " ".join(f"@/scratch/{number}{suffix}" for number in range(len(alignments)))


class Trainer:
    def __init__(self, steps: StepCache, phones: PhoneSet, spelling: Spelling) -> None:
        self.steps, self.phones, self.spelling = steps, phones, spelling
        self._topology, self._families = steps.write(phones.topology()), steps.write(phones.families())

    def gather(
        self, alignments: Sequence[Alignment], statistics: Callable[[Alignment, str], str], command: str
    ) -> str:
        """Runs a command once each alignment has had its statistics written to a file."""
        return self.steps.make(command, list(map(statistics, alignments, scratch(alignments).split())))

    def flat(self, acoustic: AcousticModel, part: Part) -> tuple[AcousticModel, str]:
        """A model that knows nothing, with one Gaussian for each state of each phone, and its tree."""
        made = self.steps.make(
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
        made = self.steps.make(
            f"gmm-init-model-flat {tree} {self._topology} @/scratch/model\n"
            f"compile-train-graphs --read-disambig-syms={self.spelling.marks} {tree} @/scratch/model "
            f"{self.spelling.transducer} ark:{self.steps.write(text)} ark:@/graphs"
        )
        return f"ark:{made}/graphs"

    def align(
        self, acoustic: AcousticModel, tree: str, alignments: Sequence[Alignment], evenly: bool = False
    ) -> list[Alignment]:
        """Utterances that cannot be aligned with their words are left out."""

        def aligned(one: Alignment) -> Alignment:
            inputs = f"{self._graphs(tree, one.part)} {one.features(acoustic)}"
            if evenly:
                command = f"align-equal-compiled {inputs} ark:@/states"
            else:
                command = (
                    f"gmm-align-compiled {_SEARCH} {acoustic.model} {inputs} ark:@/states ark,t:@/scores"
                )
            return replace(one, file=self.steps.make(command, harmless="Done 0\\b") + "/states")

        done = self.steps.each(aligned, alignments)
        return [one for one in done if (self.steps.folder / one.file).stat().st_size]

    def aligned_names(self, one: Alignment) -> set[str]:
        return {name for name, _ in self.steps.read(one.file.replace("/states", "/scores"))}

    def _update(
        self, acoustic: AcousticModel, alignments: Sequence[Alignment], program: str
    ) -> AcousticModel:
        if not alignments:
            raise QuiparleError("no transcript could be aligned with its audio; check that they go together")
        made = self.gather(
            alignments,
            lambda one, file: (
                f"gmm-acc-stats-ali {acoustic.model} {one.features(acoustic)} ark,s,cs:{one.file} {file}"
            ),
            f"gmm-sum-accs - {scratch(alignments)} | {program} {acoustic.model} - @/model",
        )
        return replace(acoustic, model=f"{made}/model")

    def estimate(
        self, acoustic: AcousticModel, alignments: Sequence[Alignment], gaussians: int = 0
    ) -> AcousticModel:
        """One iteration of maximum likelihood, after which Gaussians are split until there are that many."""
        return self._update(acoustic, alignments, f"gmm-est --power=0.25 --mix-up={gaussians}")

    def specialise(self, acoustic: AcousticModel, alignments: Sequence[Alignment]) -> AcousticModel:
        """MAP adaptation of means, variances and weights."""
        return self._update(
            acoustic, alignments, "gmm-est-map --update-flags=mvw --mean-tau=20 --weight-tau=20"
        )

    def carry(
        self, source: AcousticModel, target: AcousticModel, alignments: Sequence[Alignment]
    ) -> AcousticModel:
        """The Gaussians of `source`, estimated again on the features of `target`."""
        made = self.gather(
            alignments,
            lambda one, file: (
                f"{one.posteriors} | gmm-acc-stats-twofeats {source.model} {one.features(source)} "
                f"{one.features(target)} ark,s,cs:- {file}"
            ),
            f"gmm-sum-accs - {scratch(alignments)} | "
            f"gmm-est --min-gaussian-occupancy=3 {source.model} - @/model",
        )
        return replace(target, model=f"{made}/model")

    def project(self, acoustic: AcousticModel, alignments: Sequence[Alignment]) -> AcousticModel:
        """With the projection that best tells its states apart (LDA), which the model has yet to learn."""
        made = self.gather(
            alignments,
            lambda one, file: (
                f"{acoustic.without_silence(one.posteriors)} | acc-lda --rand-prune=4 {acoustic.model} "
                f"'ark:{acoustic.spliced(one.part)}' ark,s,cs:- {file}"
            ),
            f"est-lda --dim={_DIMENSIONS} @/projection {scratch(alignments)}",
        )
        return replace(acoustic, projection=f"{made}/projection")

    def decorrelate(self, acoustic: AcousticModel, alignments: Sequence[Alignment]) -> AcousticModel:
        """Turns the projection so that diagonal covariances fit better (MLLT)."""
        made = self.gather(
            alignments,
            lambda one, file: (
                f"{acoustic.without_silence(one.posteriors)} | gmm-acc-mllt --rand-prune=4 {acoustic.model} "
                f"{one.features(acoustic)} ark,s,cs:- {file}"
            ),
            f"est-mllt @/turn {scratch(alignments)}\n"
            f"gmm-transform-means @/turn {acoustic.model} @/model\n"
            f"compose-transforms @/turn {acoustic.projection} @/projection",
        )
        return AcousticModel(f"{made}/model", acoustic.band, f"{made}/projection")

    def tie(
        self, acoustic: AcousticModel, alignments: Sequence[Alignment], states: int
    ) -> tuple[AcousticModel, str, list[Alignment]]:
        """Phones in context in that many tied states of one Gaussian, their tree, and alignments."""
        made = self.gather(
            alignments,
            lambda one, file: (
                f"acc-tree-stats --ci-phones={SILENCE} {acoustic.model} {one.features(acoustic)} "
                f"ark,s,cs:{one.file} {file}"
            ),
            f"sum-tree-stats @/scratch/all {scratch(alignments)}\n"
            f"cluster-phones @/scratch/all {self._families} @/scratch/sets\n"
            f"cat {self.steps.write(self.phones.questions())} >> @/scratch/sets\n"
            f"compile-questions {self._topology} @/scratch/sets @/scratch/questions\n"
            f"build-tree --max-leaves={states} @/scratch/all {self.steps.write(self.phones.roots())} "
            f"@/scratch/questions {self._topology} @/tree\n"
            f"gmm-init-model @/tree @/scratch/all {self._topology} @/model",
        )

        def converted(one: Alignment) -> Alignment:
            command = f"convert-ali {acoustic.model} {made}/model {made}/tree ark:{one.file} ark:@/states"
            return replace(one, file=self.steps.make(command) + "/states")

        return (
            replace(acoustic, model=f"{made}/model"),
            f"{made}/tree",
            self.steps.each(converted, alignments),
        )

    def adapt(
        self, acoustic: AcousticModel, alignments: Sequence[Alignment], adaptation: Adaptation
    ) -> list[Alignment]:
        def adapted(one: Alignment) -> Alignment:
            transforms = adapt(self.steps, acoustic, one.part, one.posteriors, adaptation, one.transforms)
            return replace(one, transforms=transforms)

        return self.steps.each(adapted, alignments)
