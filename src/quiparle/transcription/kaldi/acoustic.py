"""An acoustic model with the features that it expects, and their adaptation to each speaker (CMLLR)."""

from dataclasses import dataclass
from typing import Literal

from quiparle.result import Band
from quiparle.transcription.kaldi.speech import Part
from quiparle.transcription.kaldi.workshop import Workshop

SILENCE = 1
"""The number of the phone that may stand between any two words."""

Adaptation = Literal["speaker", "segment"]
"""A full transform for each speaker, or a diagonal one for each segment."""


@dataclass(frozen=True)
class Transforms:
    file: str
    adaptation: Adaptation

    def lookup(self, part: Part) -> str:
        return f"--utt2spk=ark:{part.folder}/speakers" if self.adaptation == "speaker" else ""


@dataclass(frozen=True)
class Acoustic:
    """`projection` takes seven frames of cepstra to one of features. Without one, deltas are used."""

    model: str
    band: Band
    projection: str | None = None

    def spliced(self, part: Part) -> str:
        return f"splice-feats --left-context=3 --right-context=3 ark:{part.folder}/{self.band} ark:- |"

    def features(self, part: Part, transforms: Transforms | None = None) -> str:
        """As an argument of a command."""
        if self.projection:
            pipe = f"{self.spliced(part)} transform-feats {self.projection} ark:- ark:- |"
        else:
            pipe = f"add-deltas ark:{part.folder}/{self.band} ark:- |"
        if transforms:
            pipe += f" transform-feats {transforms.lookup(part)} ark:{transforms.file} ark:- ark:- |"
        return f"'ark,s,cs:{pipe}'"

    def without_silence(self, posteriors: str) -> str:
        """A command that writes posteriors, continued so that silence has no say."""
        return f"{posteriors} | weight-silence-post 0 {SILENCE} {self.model} ark:- ark:-"


def adapt(
    shop: Workshop,
    acoustic: Acoustic,
    part: Part,
    posteriors: str,
    adaptation: Adaptation,
    start: Transforms | None = None,
) -> Transforms:
    """The transforms under which the model best explains a part, given the command that writes its states.

    Those of `start` are improved upon. Whoever is not heard to say anything gets the identity.
    """
    if adaptation == "speaker":
        choices = [
            f"--fmllr-update-type={kind} --spk2utt=ark:{part.folder}/{kind}" for kind in part.transform_kinds
        ]
    else:
        choices = ["--fmllr-update-type=diag"]
    commands = [f"{acoustic.without_silence(posteriors)} > @/scratch/states"]
    commands += [
        f"gmm-est-fmllr --fmllr-min-count=100 {choice} {acoustic.model} {acoustic.features(part, start)} "
        "ark,s,cs:@/scratch/states ark:- >> @/scratch/new"
        for choice in choices
    ]
    if start:
        commands.append(f"compose-transforms --b-is-affine=true ark:@/scratch/new ark:{start.file} ark:@/all")
    else:
        commands.append("mv @/scratch/new @/all")
    return Transforms(shop.make("\n".join(commands)) + "/all", adaptation)
