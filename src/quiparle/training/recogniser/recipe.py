"""The order of the work, from a checked corpus to a model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

from quiparle.audio import FRAME_RATE
from quiparle.errors import FormatError
from quiparle.training.language.sources import Text
from quiparle.training.language.words import NOISE
from quiparle.training.recogniser import discriminative, phases
from quiparle.training.recogniser.estimation import Estimator
from quiparle.training.recogniser.phases import Stage
from quiparle.training.recogniser.phones import PhoneSet, Spelling
from quiparle.training.recogniser.pronunciations import Pronouncer
from quiparle.transcription.kaldi import passes
from quiparle.transcription.kaldi.acoustic import Adaptation
from quiparle.transcription.kaldi.model import Acoustics, Language, Model
from quiparle.transcription.kaldi.speech import Utterance
from quiparle.transcription.kaldi.workshop import Workshop

_STOCK_PHRASE = 4  # words
_SURE = 0.85
_FEWEST_WORDS = 3


@dataclass(frozen=True)
class Trained:
    """For each band, a stage for the first pass and a speaker-adaptive one."""

    plain: list[Stage]
    adaptive: list[Stage]
    adaptation: Adaptation


def _sure_stretches(utterance: Utterance, words: Sequence[passes.Heard]) -> Iterator[Utterance]:
    for sure, group in groupby(words, lambda word: word.confidence >= _SURE):
        if sure and len(run := list(group)) >= _FEWEST_WORDS:
            start = 0 if run[0] is words[0] else round(run[0].start * FRAME_RATE)
            stop = None if run[-1] is words[-1] else round(run[-1].end * FRAME_RATE)
            yield replace(utterance, cepstra=utterance.cepstra[start:stop], words=tuple(w.text for w in run))


class Recipe:
    """The acoustic phases depend on the speech and its own words alone, so new text redoes none of them."""

    def __init__(
        self,
        shop: Workshop,
        utterances: Sequence[Utterance],
        pronouncer: Pronouncer,
        *,
        band_map: bool = False,
    ) -> None:
        self._band_map = band_map
        lexicon = pronouncer.lexicon([NOISE, *(word for one in utterances for word in one.words)])
        if not any(word[0] != "[" for word in lexicon):
            raise FormatError("the transcripts have no word that can be pronounced")
        self._utterances = [
            replace(one, words=tuple(word if word in lexicon else NOISE for word in one.words))
            for one in utterances
        ]
        # A sentence that several people read says no more about the language than one reading does.
        once = {one.words if len(one.words) > _STOCK_PHRASE else one: one.words for one in self._utterances}
        self.transcripts = Text.of("transcripts", once.values())
        self.phones = PhoneSet(lexicon)
        self.moves = Estimator(shop, self.phones, self.phones.spelling(shop, lexicon))
        self._everything = phases.unaligned(self.moves, self._utterances)

    @cached_property
    def context_independent(self) -> Stage:
        return phases.context_independent(self.moves, self._utterances)

    @cached_property
    def tied(self) -> Stage:
        return phases.tied(self.moves, self.context_independent, self._everything)

    @cached_property
    def bands(self) -> list[Stage]:
        stages = phases.both_bands(self.moves, phases.split(self.moves, self.tied), self._everything)
        phases.report_unaligned(self.moves, stages, self._everything)
        return stages

    def supervised(self, adaptation: Adaptation) -> Trained:
        adaptive = [phases.speaker_adaptive(self.moves, stage, adaptation) for stage in self.bands]
        return Trained(self.bands, adaptive, adaptation)

    def acoustics(self, stages: Sequence[Stage], *, band: bool, gender: bool) -> Acoustics:
        return Acoustics(
            {
                (stage.acoustic.band, name): acoustic
                for stage in stages
                for name, acoustic in phases.specialised(self.moves, stage, band=band, gender=gender).items()
            }
        )

    def model(self, trained: Trained, language: Language) -> Model:
        """A speaker's transform already accounts for gender, so only the first pass has models for it."""
        plain = self.acoustics(trained.plain, band=self._band_map, gender=True)
        adapted = self.acoustics(trained.adaptive, band=self._band_map, gender=False)
        return Model(plain, adapted, trained.adaptation, language)

    def discriminated(self, model: Model, supervised: Trained) -> Model:
        lattices = discriminative.rivals(self.moves, supervised.adaptive, self.transcripts)
        adapted = discriminative.discriminated(self.moves, model.adapted, supervised.adaptive, lattices)
        return replace(model, adapted=adapted)

    def self_trained(
        self,
        trained: Trained,
        language: Language,
        spelling: Spelling,
        speech: Sequence[Utterance],
        rounds: int,
    ) -> Trained:
        """Each round transcribes its share of the speakers, and learns from the words that it is sure of."""
        shop = self.moves.shop
        moves = Estimator(shop, self.phones, spelling)
        speakers = list(dict.fromkeys(one.speaker for one in speech))
        for number in range(min(rounds, len(speakers))):
            share = set(speakers[number::rounds])
            parts = [take.part for take in phases.unaligned(moves, [u for u in speech if u.speaker in share])]
            heard = passes.decode(
                shop, self.model(trained, language), parts, f"transcribing, round {number + 1}"
            )
            sure = [stretch for one, words in heard.items() for stretch in _sure_stretches(one, words)]
            new = phases.unaligned(moves, sure)
            pairs = [
                phases.extended(moves, plain, adaptive, new, trained.adaptation)
                for plain, adaptive in zip(trained.plain, trained.adaptive, strict=True)
            ]
            trained = replace(
                trained, plain=[pair[0] for pair in pairs], adaptive=[pair[1] for pair in pairs]
            )
        return trained
