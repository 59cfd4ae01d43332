"""A folder from `quiparle train recogniser` as a `Recogniser`."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from quiparle.errors import UsageError
from quiparle.result import Word
from quiparle.transcription.kaldi import model, passes
from quiparle.transcription.kaldi.speech import Utterance, normalised, seconds, write_parts
from quiparle.transcription.kaldi.workshop import Workshop, require_kaldi
from quiparle.transcription.languages import language_code
from quiparle.transcription.pieces import Piece

_BATCH = 900  # seconds of speech that are decoded together, and that speakers are adapted on
_ALIAS = "model"


class Kaldi:
    def __init__(self, folder: Path, threads: int) -> None:
        self._folder, self._threads = folder.resolve(), threads
        self._model, self._language = model.load(folder, _ALIAS)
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
            shop = Workshop(Path(folder), self._threads)
            utterances = normalised(shop.each(Utterance.of, pieces))
            parts = write_parts(shop, utterances, seconds(utterances) / self._threads + 1)
            heard = passes.decode(shop, self._model, parts)
        for piece, utterance in zip(pieces, utterances, strict=True):
            offset, speaker = piece.offset, piece.turn.speaker
            words = [
                Word(offset + word.start, offset + word.end, word.text, speaker, min(word.confidence, 1))
                for word in heard[utterance]
                if not word.text.startswith("[")
            ]
            yield piece, words
