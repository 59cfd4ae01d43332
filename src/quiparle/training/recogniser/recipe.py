"""The order of the work, from a checked corpus to a model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import get_args

from quiparle.asr.kaldi.model import AcousticModels, Adaptation, KaldiModel, LanguageFiles, save_model
from quiparle.asr.kaldi.recogniser import DecodedWord, three_passes
from quiparle.asr.kaldi.speech import Utterance
from quiparle.asr.kaldi.steps import StepCache, require_kaldi
from quiparle.audio import FRAME_RATE
from quiparle.core import Progress, StrPath, no_progress
from quiparle.core.errors import FormatError, UsageError, log
from quiparle.core.options import LM_WORDS, SELF_TRAINING_ROUNDS, Options, as_list, check_within
from quiparle.loader import Models
from quiparle.pipeline import Pipeline
from quiparle.training.language.recipe import (
    MOST_WORDS,
    LanguageReport,
    Paths,
    Text,
    read_sentences,
    read_source,
)
from quiparle.training.language.words import NOISE
from quiparle.training.recogniser import destination, discriminative, phases
from quiparle.training.recogniser.corpus import transcribed_sounds, untranscribed_sounds
from quiparle.training.recogniser.graphs import wording
from quiparle.training.recogniser.phases import System
from quiparle.training.recogniser.phones import PhoneSet, Spelling
from quiparle.training.recogniser.pronunciations import Pronouncer, check_voice, read_dictionary
from quiparle.training.recogniser.sessions import utterances_of
from quiparle.training.recogniser.trainer import Trainer

_STOCK_PHRASE = 4  # words
_SURE = 0.85
_FEWEST_WORDS = 3


@dataclass(frozen=True)
class Trained:
    """For each band, a system for the first pass and a speaker-adaptive one."""

    plain: list[System]
    adaptive: list[System]
    adaptation: Adaptation


def _sure_stretches(utterance: Utterance, words: Sequence[DecodedWord]) -> Iterator[Utterance]:
    for sure, group in groupby(words, lambda word: word.confidence >= _SURE):
        if sure and len(run := list(group)) >= _FEWEST_WORDS:
            start = 0 if run[0] is words[0] else round(run[0].start * FRAME_RATE)
            stop = None if run[-1] is words[-1] else round(run[-1].end * FRAME_RATE)
            yield replace(utterance, cepstra=utterance.cepstra[start:stop], words=tuple(w.text for w in run))


class Recipe:
    """The acoustic phases depend on the speech and its own words alone, so new text redoes none of them."""

    def __init__(
        self,
        steps: StepCache,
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
        self.trainer = Trainer(steps, self.phones, self.phones.spelling(steps, lexicon))
        self._everything = phases.unaligned(self.trainer, self._utterances)

    @cached_property
    def context_independent(self) -> System:
        return phases.context_independent(self.trainer, self._utterances)

    @cached_property
    def tied(self) -> System:
        return phases.tied(self.trainer, self.context_independent, self._everything)

    @cached_property
    def bands(self) -> list[System]:
        systems = phases.both_bands(self.trainer, phases.split(self.trainer, self.tied), self._everything)
        phases.report_unaligned(self.trainer, systems, self._everything)
        return systems

    def supervised(self, adaptation: Adaptation) -> Trained:
        adaptive = [phases.speaker_adaptive(self.trainer, system, adaptation) for system in self.bands]
        return Trained(self.bands, adaptive, adaptation)

    def acoustics(self, systems: Sequence[System], *, band: bool, gender: bool) -> AcousticModels:
        return AcousticModels(
            {
                (system.acoustic.band, name): acoustic
                for system in systems
                for name, acoustic in phases.specialised(
                    self.trainer, system, band=band, gender=gender
                ).items()
            }
        )

    def model(self, trained: Trained, language: LanguageFiles) -> KaldiModel:
        """A speaker's transform already accounts for gender, so only the first pass has models for it."""
        plain = self.acoustics(trained.plain, band=self._band_map, gender=True)
        adapted = self.acoustics(trained.adaptive, band=self._band_map, gender=False)
        return KaldiModel(plain, adapted, trained.adaptation, language)

    def discriminated(self, model: KaldiModel, supervised: Trained) -> KaldiModel:
        lattices = discriminative.rivals(self.trainer, supervised.adaptive, self.transcripts)
        adapted = discriminative.discriminated(self.trainer, model.adapted, supervised.adaptive, lattices)
        return replace(model, adapted=adapted)

    def self_trained(
        self,
        trained: Trained,
        language: LanguageFiles,
        spelling: Spelling,
        speech: Sequence[Utterance],
        rounds: int,
    ) -> Trained:
        """Each round transcribes its share of the speakers, and learns from the words that it is sure of."""
        steps = self.trainer.steps
        trainer = Trainer(steps, self.phones, spelling)
        speakers = list(dict.fromkeys(one.speaker for one in speech))
        for number in range(min(rounds, len(speakers))):
            share = set(speakers[number::rounds])
            parts = [
                alignment.part
                for alignment in phases.unaligned(trainer, [u for u in speech if u.speaker in share])
            ]
            heard = three_passes(
                steps, self.model(trained, language), parts, f"transcribing, round {number + 1}"
            )
            sure = [stretch for one, words in heard.items() for stretch in _sure_stretches(one, words)]
            new = phases.unaligned(trainer, sure)
            pairs = [
                phases.extended(trainer, plain, adaptive, new, trained.adaptation)
                for plain, adaptive in zip(trained.plain, trained.adaptive, strict=True)
            ]
            trained = replace(
                trained, plain=[pair[0] for pair in pairs], adaptive=[pair[1] for pair in pairs]
            )
        return trained


def train_recogniser(
    corpus: Paths,
    output: StrPath,
    *,
    tiers: Sequence[str] = (),
    skip_problems: bool = False,
    dictionary: StrPath | None = None,
    espeak: str | None = None,
    texts: Paths = (),
    held_out: StrPath | None = None,
    words: int = LM_WORDS,
    adaptation: Adaptation = "speaker",
    band_map: bool = False,
    mmi: bool = False,
    untranscribed: Paths = (),
    rounds: int = SELF_TRAINING_ROUNDS,
    overwrite: bool = False,
    threads: int | None = None,
    progress: Progress = no_progress,
) -> LanguageReport:
    """A folder for `transcribe(model=...)`, from transcripts, tables of clips, or folders of them.

    Needs Kaldi. The work is kept in OUTPUT.work, so that another call does only what is new.
    """
    check_within("words", words, 1, MOST_WORDS)
    check_within("rounds", rounds, 1, 20)
    if adaptation not in get_args(Adaptation):
        raise UsageError(f'adaptation is speaker or segment, not "{adaptation}"')
    folder, pipeline = Path(output).resolve(), Pipeline(Models(Options(threads=threads)))
    destination.check_destination(folder, overwrite)
    progress("checking", 0, None)
    sounds, more = transcribed_sounds(corpus, tiers, skip_problems), untranscribed_sounds(untranscribed)
    require_kaldi()
    if espeak is not None:
        check_voice(espeak)
    pronouncer = Pronouncer(
        read_dictionary(dictionary) if dictionary else {}, espeak, pipeline.models.threads
    )
    every = [read_source(path) for path in as_list(texts)]
    test = read_sentences(held_out) if held_out else None

    with destination.work_folder(folder) as work:
        steps = StepCache(work, pipeline.models.threads, progress)
        recipe = Recipe(steps, utterances_of(steps, pipeline, sounds), pronouncer, band_map=band_map)
        written = wording(steps, recipe.phones, pronouncer, recipe.transcripts, every, test, words)
        supervised = recipe.supervised(adaptation)
        language = written.language(steps, recipe.bands[0])
        speech = utterances_of(steps, pipeline, more)
        trained = recipe.model(
            recipe.self_trained(supervised, language, written.spelling, speech, rounds), language
        )
        if mmi:
            trained = recipe.discriminated(trained, supervised)
        details = {"language": espeak and espeak.lower().partition("-")[0], "words": written.report.words}
        with destination.replacing(folder, work, overwrite) as new:
            save_model(trained, work, new, details)
        steps.tidy()
    log.warning(f"{work} keeps the work for the next run; the recogniser does not need it")
    return written.report
