"""Word error after each phase and pass of the trainable recogniser, and what each costs.

    python benchmarks/recogniser.py TRAIN_CLEAN_5 DEV_CLEAN WORK --dictionary cmudict.dict --text TEXT

Needs Kaldi and espeak-ng. WORK keeps everything: a second run resumes, and its times are added.
"""

import argparse
import os
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein
from tables import machine, markdown

from quiparle.api.analysis import transcribe
from quiparle.asr.kaldi.model import AcousticModels, KaldiModel, save_model
from quiparle.asr.kaldi.recogniser import best_words, first_pass, second_pass, third_pass
from quiparle.asr.kaldi.speech import seconds, write_parts
from quiparle.asr.kaldi.steps import StepCache
from quiparle.audio import SAMPLE_RATE
from quiparle.audio.decode import read_audio
from quiparle.audio.encode import encode
from quiparle.core.files import write_file
from quiparle.core.options import LM_WORDS, SELF_TRAINING_ROUNDS, Options
from quiparle.loader import Models
from quiparle.pipeline import Pipeline
from quiparle.training.language.recipe import Text, read_sentences
from quiparle.training.language.words import words_of
from quiparle.training.recogniser.corpus import measured, read_corpus
from quiparle.training.recogniser.graphs import wording
from quiparle.training.recogniser.phases import speaker_adaptive
from quiparle.training.recogniser.pronunciations import Pronouncer, read_dictionary
from quiparle.training.recogniser.recipe import Recipe
from quiparle.training.recogniser.sessions import Sound, utterances_of

WOMEN, MEN = ("84", "1462", "1673", "1919", "1988"), ("174", "251", "422", "652", "777")
SECTIONS = ("phases", "passes", "variants", "mmi", "self-training", "speed")
TESTED = 150  # seconds of each
TELEPHONED = 8  # one training clip in so many is also heard over the telephone


def clips(folder: Path) -> list[tuple[Path, str]]:
    return [
        (file.with_name(f"{name}.flac"), text)
        for file in sorted(folder.rglob("*.trans.txt"))
        for name, text in (line.split(" ", 1) for line in file.read_text().splitlines())
    ]


def telephoned(samples: np.ndarray) -> bytes:
    """300 to 3,400 Hz, in µ-law at 8 kHz."""
    size = 1 << len(samples).bit_length()
    hertz = np.fft.rfftfreq(size, 1 / SAMPLE_RATE)
    gains = ((1 + (300 / (hertz + 1)) ** 12) * (1 + (hertz / 3400) ** 40)) ** -0.5
    filtered = np.fft.irfft(np.fft.rfft(samples, size) * gains)[: len(samples)]
    return encode(filtered.astype(np.float32), "mulaw")


def training_table(train: Path, folder: Path) -> Path:
    rows = ["path\tspeaker\ttext"]
    for number, (file, text) in enumerate(clips(train)):
        speaker, copy = file.name.split("-")[0], folder / f"{file.stem}.wav"
        rows.append(f"{file.absolute()}\t{speaker}\t{text}")
        if number % TELEPHONED == 0:
            if not copy.exists():
                write_file(copy, telephoned(read_audio(file)))
            rows.append(f"{copy.name}\t{speaker}\t{text}")
    write_file(folder / "train.tsv", "\n".join(rows), overwrite=True)
    return folder / "train.tsv"


def test_recordings(dev: Path, folder: Path) -> dict[str, list[list[str]]]:
    """Writes each speaker's first clips end to end, as SPEAKER.flac and .wav, and returns their sentences."""
    sentences = defaultdict(list)
    for speaker in WOMEN + MEN:
        files, total = [], 0.0
        for file, text in clips(dev / speaker):
            if total + (duration := measured(file)) / 2 > TESTED:
                break
            files.append(file)
            total += duration
            sentences[speaker].append(words_of(text))
        if not (folder / f"{speaker}.wav").exists():
            samples = np.concatenate([read_audio(file) for file in files])
            write_file(folder / f"{speaker}.flac", encode(samples, "flac"), overwrite=True)
            write_file(folder / f"{speaker}.wav", telephoned(samples))
    return sentences


def check_unseen(sentences: list[list[str]], texts: list[Text]) -> None:
    """No test sentence is a sentence of the texts, nor a part of one if it has over three words."""
    whole = " ".join(" ".join(np.array(text.words, object)[text.tokens]) for text in texts)
    for sentence in map(" ".join, sentences):
        if (f" {sentence} " if sentence.count(" ") > 2 else f"<s> {sentence} </s>") in whole:
            raise SystemExit(f'the texts hold the test sentence "{sentence}"')


class Ledger:
    """CPU seconds by step, of this process and its children, in a file that later runs add to."""

    def __init__(self, file: Path) -> None:
        self._file = file

    @contextmanager
    def __call__(self, name: str) -> Iterator[None]:
        start = sum(os.times()[:4])
        try:
            yield
        finally:
            with self._file.open("a") as file:
                print(name, f"{sum(os.times()[:4]) - start:.1f}", sep="\t", file=file)

    def __str__(self) -> str:
        totals = defaultdict(float)
        for name, spent in (line.split("\t") for line in self._file.read_text().splitlines()):
            totals[name] += float(spent)
        return markdown({name: {"CPU seconds": f"{spent:.0f}"} for name, spent in totals.items()})


class Test:
    """The test recordings in one band, cut as `transcribe` cuts them."""

    def __init__(
        self, steps: StepCache, pipeline: Pipeline, files: list[Path], truth: list[list[str]]
    ) -> None:
        self._shop, self.files, self._truth = steps, files, truth
        self._recordings = [
            utterances_of(steps, pipeline, [Sound(file, measured(file), "")]) for file in files
        ]
        self._parts = write_parts(steps, [one for own in self._recordings for one in own], 400)

    def error(self, guesses: list[list[str]]) -> str:
        errors = sum(map(Levenshtein.distance, self._truth, guesses))
        return f"{100 * errors / sum(map(len, self._truth)):.1f}"

    def after(self, model: KaldiModel, count: int) -> str:
        """The word error after that many passes."""

        def decoded(part):
            lattices = first_pass(self._shop, model, part)
            lattices = second_pass(self._shop, model, part, lattices) if count > 1 else lattices
            lattices = third_pass(self._shop, model.language, lattices) if count > 2 else lattices
            return best_words(self._shop, model, part, lattices)

        heard = {key: words for some in self._shop.each(decoded, self._parts) for key, words in some.items()}
        return self.error([[word.text for one in own for word in heard[one]] for own in self._recordings])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for name in "train", "dev", "work":
        parser.add_argument(name, type=Path)
    parser.add_argument("--dictionary", required=True)
    parser.add_argument("--text", nargs="+", default=[])
    parser.add_argument("--threads", type=int)
    parser.add_argument("--share", type=float, default=1, help="of the untranscribed speech to learn from")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
    arguments = parser.parse_args()
    work, audio = arguments.work, arguments.work / "audio"
    audio.mkdir(parents=True, exist_ok=True)
    table, sentences = training_table(arguments.train, audio), test_recordings(arguments.dev, audio)
    truth = [[word for sentence in own for word in sentence] for own in sentences.values()]

    timed, pipeline = Ledger(work / "seconds.tsv"), Pipeline(Models(Options(threads=arguments.threads)))
    steps = StepCache(work, pipeline.models.threads)
    with timed("checking, diarization and features"):
        sounds, problems = read_corpus([table])
        if problems:
            raise SystemExit("\n".join(problems))
        pronouncer = Pronouncer(read_dictionary(arguments.dictionary), "en-us", pipeline.models.threads)
        recipe = Recipe(steps, utterances_of(steps, pipeline, sounds), pronouncer)
    with timed("lexicon and language models"):
        texts = [read_sentences(path) for path in arguments.text]
        written = wording(steps, recipe.phones, pronouncer, recipe.transcripts, texts, None, LM_WORDS)
    check_unseen([one for own in sentences.values() for one in own], [recipe.transcripts, *texts])
    with timed("phases 1 to 4"):
        bands = recipe.bands
    with timed("phase 7"):
        supervised = recipe.supervised("speaker")
    with timed("decoding graph"):
        language = written.language(steps, bands[0])
    with timed("phases 5 and 6"):
        default = recipe.model(supervised, language)

    tests = {
        name: Test(steps, pipeline, [audio / f"{speaker}.{suffix}" for speaker in sentences], truth)
        for name, suffix in (("Wide band", "flac"), ("Telephone", "wav"))
    }
    rows: dict[str, dict[str, str]] = {}

    def row(name: str, model: KaldiModel, count: int, chosen: slice = slice(1)) -> None:
        rows[name] = {band: test.after(model, count) for band, test in list(tests.items())[chosen]}
        print(name, rows[name], flush=True)

    def plain(acoustics: AcousticModels) -> KaldiModel:
        return replace(default, plain=acoustics)

    def alone(system) -> KaldiModel:
        return plain(
            AcousticModels({("narrow", None): system.acoustic})
        )  # the one that all speech falls back on

    both, telephone = slice(2), slice(1, 2)
    if "phases" in arguments.only:
        first = recipe.context_independent
        row("Phase 1, phones", replace(alone(first), language=written.language(steps, first)), 1)
        row("Phases 2 and 3, tied states", alone(recipe.tied), 1)
        row("Phase 4, mixtures", plain(recipe.acoustics(bands, band=False, gender=False)), 1, both)
        row(
            "Phase 5, true narrow band", plain(recipe.acoustics(bands, band=True, gender=False)), 1, telephone
        )
    if "passes" in arguments.only:
        row("Phase 6, gender: pass 1", default, 1, both)
        row("Phase 7, speakers: pass 2", default, 2, both)
        row("4-gram: pass 3", default, 3, both)
    if "variants" in arguments.only:
        diagonal = recipe.acoustics(
            [speaker_adaptive(recipe.trainer, bands[0], "segment")], band=False, gender=False
        )
        row(
            "Pass 2, diagonal transform per segment",
            replace(default, adapted=diagonal, adaptation="segment"),
            2,
        )
        gendered = recipe.acoustics(supervised.adaptive, band=False, gender=True)
        row("Pass 2, phase 6 once more", replace(default, adapted=gendered), 2)
    if "mmi" in arguments.only:
        with timed("phase 8, MMI"):
            discriminated = recipe.discriminated(default, supervised)
        row("Pass 3 with MMI", discriminated, 3)
    if "self-training" in arguments.only:
        with timed("self-training"):
            others = [file for file, _ in clips(arguments.dev) if file.name.split("-")[0] not in sentences]
            sounds = [Sound(file, measured(file), str(file.parent)) for file in others]
            voices = defaultdict(list)
            for utterance in utterances_of(steps, pipeline, sounds):
                voices[utterance.speaker].append(utterance)
            speech = [one for own in voices.values() for one in own[: round(arguments.share * len(own))]]
            print(f"{seconds(speech) / 60:.0f} minutes of untranscribed speech", flush=True)
            rounds = SELF_TRAINING_ROUNDS
            further = recipe.self_trained(supervised, language, written.spelling, speech, rounds)
        row("Pass 3 with self-training", recipe.model(further, language), 3)
        if "mmi" in arguments.only:
            row("Pass 3 with both", recipe.discriminated(recipe.model(further, language), supervised), 3)
    if "speed" in arguments.only:
        shutil.rmtree(work / "model", ignore_errors=True)
        (work / "model").mkdir()
        save_model(default, work, work / "model", {"language": "en"})
        wide, options = tests["Wide band"], {"model": str(work / "model"), "threads": arguments.threads}
        with timed(f"transcribing {sum(map(measured, wide.files)):.0f} s"):
            results = [transcribe(file, anonymous=True, **options) for file in wide.files]
        rows["quiparle transcribe"] = {"Wide band": wide.error([[w.text for w in r.words] for r in results])}

    unknown = [word not in written.spelling.numbers for own in truth for word in own]
    vocabulary = f"{len(unknown)} test words, {np.mean(unknown):.1%} out of vocabulary"
    print("", markdown(rows), vocabulary, written.report, timed, machine(), sep="\n\n")


if __name__ == "__main__":
    main()
