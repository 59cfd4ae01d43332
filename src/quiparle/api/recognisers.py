"""The public functions that train a language model, and a whole recogniser."""

import gzip
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from quiparle.errors import FormatError, UsageError
from quiparle.formats.files import check_writable, write_file
from quiparle.library.walking import media_in, stop
from quiparle.options import (
    LM_CUTOFF,
    LM_ORDER,
    LM_WORDS,
    SELF_TRAINING_ROUNDS,
    Progress,
    StrPath,
    check_within,
    no_progress,
)
from quiparle.pipeline import Pipeline
from quiparle.training.language import arpa, sources
from quiparle.training.language.sources import LanguageReport
from quiparle.training.recogniser import destination
from quiparle.training.recogniser.corpus import measured, read_corpus
from quiparle.training.recogniser.graphs import wording
from quiparle.training.recogniser.pronunciations import Pronouncer, check_voice, read_dictionary
from quiparle.training.recogniser.recipe import Recipe
from quiparle.training.recogniser.sessions import Sound, listen
from quiparle.transcription.kaldi import model
from quiparle.transcription.kaldi.acoustic import Adaptation
from quiparle.transcription.kaldi.workshop import Workshop, require_kaldi

log = logging.getLogger("quiparle")

Paths = StrPath | Sequence[StrPath]
_MOST_WORDS = 2_000_000
_LEAST_SPEECH = 30


def _listed(paths: Paths) -> list[StrPath]:
    return (
        list(dict.fromkeys(paths)) if isinstance(paths, Sequence) and not isinstance(paths, str) else [paths]
    )


def train_lm(
    texts: Paths,
    output: StrPath | None = None,
    *,
    order: int = LM_ORDER,
    cutoff: int = LM_CUTOFF,
    words: int = LM_WORDS,
    held_out: StrPath | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> LanguageReport:
    """One model for each text file, folder of them or ARPA file, interpolated and written as ARPA.

    Without an `output`, it is only measured.
    """
    check_within("order", order, 1, 6)
    check_within("cutoff", cutoff, 1, 1000)
    check_within("words", words, 1, _MOST_WORDS)
    if not (paths := _listed(texts)):
        raise UsageError("give at least one text")
    if output is not None:
        read = [*paths, *filter(None, [held_out])]
        check_writable(output, overwrite, [file for path in read for file in sources.files_of(path)])
    test, every = sources.read_sentences(held_out) if held_out else None, []
    for done, path in enumerate(paths):
        progress("reading", done, len(paths))
        every.append(sources.read_source(path))
    progress("counting", 0, None)
    ngrams, report = sources.train(every, sources.vocabulary(every, words), order, cutoff, test)
    if output is not None:
        progress("writing", 0, None)
        content = arpa.render(ngrams)
        packed = Path(output).suffix.lower() == ".gz"
        write_file(output, gzip.compress(content, 1, mtime=0) if packed else content, overwrite=overwrite)
    return report


def _transcribed(corpus: Paths, tiers: Sequence[str], skip_problems: bool) -> list[Sound]:
    sounds, problems = read_corpus(_listed(corpus), [tiers] if isinstance(tiers, str) else tiers)
    if problems and not (skip_problems and sounds):
        way_out = "; mend them, or leave them out with --skip-problems" if sounds else ""
        lines = [f"the corpus has {len(problems)} problem{'s' * (len(problems) > 1)}{way_out}:", *problems]
        raise FormatError("\n  ".join(lines))
    for problem in problems:
        log.warning(f"left out: {problem}")
    seconds = sum(segment.end - segment.start for sound in sounds for segment in sound.segments)
    if seconds < _LEAST_SPEECH:
        raise FormatError(
            f"the corpus has {seconds:.0f} s of speech; training needs at least {_LEAST_SPEECH}"
        )
    return sounds


def _untranscribed(paths: Paths) -> list[Sound]:
    files = []
    for path in map(Path, _listed(paths)):
        if not (found := list(media_in(path, stop)) if path.is_dir() else [path]):
            raise FormatError(f"{path} holds no recordings; give a folder of audio files")
        files += found
    return [Sound(file, measured(file), str(file.parent.resolve())) for file in dict.fromkeys(files)]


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
    check_within("words", words, 1, _MOST_WORDS)
    check_within("rounds", rounds, 1, 20)
    if adaptation not in get_args(Adaptation):
        raise UsageError(f'adaptation is speaker or segment, not "{adaptation}"')
    folder, pipeline = Path(output).resolve(), Pipeline(threads=threads)
    destination.check_destination(folder, overwrite)
    progress("checking", 0, None)
    sounds, more = _transcribed(corpus, tiers, skip_problems), _untranscribed(untranscribed)
    require_kaldi()
    if espeak is not None:
        check_voice(espeak)
    pronouncer = Pronouncer(read_dictionary(dictionary) if dictionary else {}, espeak, pipeline.threads)
    every = [sources.read_source(path) for path in _listed(texts)]
    test = sources.read_sentences(held_out) if held_out else None

    with destination.work_folder(folder) as work:
        shop = Workshop(work, pipeline.threads, progress)
        recipe = Recipe(shop, listen(shop, pipeline, sounds), pronouncer, band_map=band_map)
        written = wording(shop, recipe.phones, pronouncer, recipe.transcripts, every, test, words)
        supervised = recipe.supervised(adaptation)
        language = written.language(shop, recipe.bands[0])
        speech = listen(shop, pipeline, more)
        trained = recipe.model(
            recipe.self_trained(supervised, language, written.spelling, speech, rounds), language
        )
        if mmi:
            trained = recipe.discriminated(trained, supervised)
        details = {"language": espeak and espeak.lower().partition("-")[0], "words": written.report.words}
        with destination.replacing(folder, work, overwrite) as new:
            model.save(trained, work, new, details)
        shop.tidy()
    log.warning(f"{work} keeps the work for the next run; the recogniser does not need it")
    return written.report
