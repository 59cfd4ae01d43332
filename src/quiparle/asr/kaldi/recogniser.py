"""A folder from `quiparle train recogniser` as a `Recogniser`: three passes, from lattices to lattices."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from quiparle.asr.kaldi.model import (
    MANIFEST,
    AcousticModel,
    KaldiModel,
    LanguageFiles,
    Transforms,
    adapt,
    load_model,
)
from quiparle.asr.kaldi.speech import Part, Utterance, normalised, seconds, write_parts
from quiparle.asr.kaldi.steps import StepCache, require_kaldi
from quiparle.asr.languages import language_code
from quiparle.asr.pieces import Piece
from quiparle.core.errors import UsageError
from quiparle.core.paths import is_there
from quiparle.core.result import Word

_SEARCH = "--beam=11 --max-active=2000 --lattice-beam=5"
_SEARCH_SCALE = 0.08
_LANGUAGE_WEIGHT = 15


@dataclass(frozen=True)
class DecodedWord:
    """A word, in seconds from the start of its utterance. Fillers are in square brackets."""

    start: float
    end: float
    text: str
    confidence: float


def lattice_search(
    steps: StepCache,
    graph: str,
    acoustic: AcousticModel,
    part: Part,
    transforms: Transforms | None = None,
    options: str = f"{_SEARCH} --acoustic-scale={_SEARCH_SCALE}",
) -> str:
    made = steps.make(
        f"gmm-latgen-faster {options} --allow-partial {acoustic.model} {graph} "
        f"{acoustic.features(part, transforms)} ark:@/lattices"
    )
    return f"{made}/lattices"


def first_pass(steps: StepCache, model: KaldiModel, part: Part) -> str:
    """With the model of the part's gender and band, and the 3-gram."""
    return lattice_search(steps, model.language.graph, model.plain.of(part), part)


def second_pass(steps: StepCache, model: KaldiModel, part: Part, lattices: str) -> str:
    """With the speaker-adaptive model, under transforms estimated on the first pass and then on this one."""
    acoustic = model.adapted.of(part)

    def improved(lattices: str, start: Transforms | None) -> Transforms:
        posteriors = f"lattice-to-post --acoustic-scale={_SEARCH_SCALE} ark:{lattices} ark:-"
        return adapt(steps, acoustic, part, posteriors, model.adaptation, start)

    transforms = improved(lattices, improved(lattices, None))
    lattices = lattice_search(steps, model.language.graph, acoustic, part, transforms)
    features = acoustic.features(part, improved(lattices, transforms))
    made = steps.make(f"gmm-rescore-lattice {acoustic.model} ark:{lattices} {features} ark:@/lattices")
    return f"{made}/lattices"


def third_pass(steps: StepCache, language: LanguageFiles, lattices: str) -> str:
    """With the 4-gram's scores in place of the 3-gram's."""
    made = steps.make(
        f"lattice-lmrescore --lm-scale=-1 ark:{lattices} {language.trigram} ark:- | "
        f"lattice-lmrescore-const-arpa ark:- {language.fourgram} ark:@/lattices"
    )
    return f"{made}/lattices"


def best_words(
    steps: StepCache, model: KaldiModel, part: Part, lattices: str
) -> dict[Utterance, list[DecodedWord]]:
    """Those with the fewest expected errors, read off the lattices' confusion networks."""
    made = steps.make(
        f"lattice-align-words {model.language.boundaries} {model.plain.of(part).model} ark:{lattices} "
        "ark:@/scratch/aligned || test -s @/scratch/aligned\n"  # it fails if every utterance ends mid-word
        f"lattice-to-ctm-conf --inv-acoustic-scale={_LANGUAGE_WEIGHT} ark:@/scratch/aligned @/words"
    )
    spellings = [word for word, _ in steps.read(model.language.words)]
    heard: dict[Utterance, list[DecodedWord]] = {utterance: [] for utterance in part.utterances.values()}
    for name, _, start, duration, number, confidence in steps.read(f"{made}/words"):
        word = DecodedWord(
            float(start), float(start) + float(duration), spellings[int(number)], float(confidence)
        )
        heard[part.utterances[name]].append(word)
    return heard


def three_passes(
    steps: StepCache, model: KaldiModel, parts: Sequence[Part], title: str | None = None
) -> dict[Utterance, list[DecodedWord]]:
    def decoded(part: Part) -> dict[Utterance, list[DecodedWord]]:
        lattices = second_pass(steps, model, part, first_pass(steps, model, part))
        return best_words(steps, model, part, third_pass(steps, model.language, lattices))

    return {key: heard for some in steps.each(decoded, parts, title) for key, heard in some.items()}


_BATCH = 900  # seconds of speech that are decoded together, and that speakers are adapted on
_ALIAS = "model"


class Kaldi:
    def __init__(self, folder: Path, threads: int) -> None:
        self._folder, self._threads = folder.resolve(), threads
        self._model, self._language = load_model(folder, _ALIAS)
        require_kaldi()

    @property
    def name(self) -> str:
        return self._folder.name

    def check_language(self, language: str | None) -> str | None:
        """A recogniser has one language. If it was not told which, it takes the user's word."""
        if language is None or self._language is None:
            return None
        return language_code(language, [self._language], self.name)

    def recognise(
        self, pieces: Iterable[Piece], language: str | None, vocabulary: Sequence[str]
    ) -> Iterator[tuple[Piece, list[Word]]]:
        if vocabulary:
            raise UsageError(
                f"{self.name} cannot take a vocabulary; add sentences with those words to its --text and "
                "train it again, which redoes only the language model"
            )
        batch, duration = list[Piece](), 0.0
        for piece in pieces:
            if duration >= _BATCH:
                yield from self._batch(batch)
                batch, duration = [], 0
            batch.append(piece)
            duration += piece.duration
        if batch:
            yield from self._batch(batch)

    def _batch(self, pieces: Sequence[Piece]) -> Iterator[tuple[Piece, list[Word]]]:
        with tempfile.TemporaryDirectory(prefix="quiparle-") as folder:
            Path(folder, _ALIAS).symlink_to(self._folder)
            steps = StepCache(Path(folder), self._threads)
            utterances = normalised(steps.each(Utterance.of, pieces))
            parts = write_parts(steps, utterances, seconds(utterances) / self._threads + 1)
            heard = three_passes(steps, self._model, parts)
        for piece, utterance in zip(pieces, utterances, strict=True):
            offset, speaker = piece.offset, piece.turn.speaker
            words = [
                Word(offset + word.start, offset + word.end, word.text, speaker, min(word.confidence, 1))
                for word in heard[utterance]
                if not word.text.startswith("[")
            ]
            yield piece, words


def download(name: str) -> Path | None:
    """The folder, if it holds a trained recogniser. There is nothing to fetch."""
    folder = Path(os.path.expanduser(name))  # noqa: PTH111 (Path's own raises for an unknown user)
    return folder if name and is_there(folder / MANIFEST) else None


def load(name: str, threads: int, language: str | None) -> Kaldi | None:
    return Kaldi(folder, threads) if (folder := download(name)) else None
