"""The seam between a recording's turns and whatever recognises words."""

import os
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Protocol

from quiparle.arrays import Floats
from quiparle.options import StrPath
from quiparle.result import Result, Turn, Word
from quiparle.transcription.languages import WHISPER_CODES, language_code
from quiparle.transcription.pieces import Piece, cut_pieces
from quiparle.transcription.spelling import echoed

DEFAULT_MODEL = "openai/whisper-small"
_BRIEFEST_WORD = 0.02
_loading = threading.Lock()


class Recogniser(Protocol):
    @property
    def name(self) -> str:
        """What a result records as the model of its words."""

    def check_language(self, language: str | None) -> str | None:
        """The code of a language given by code or English name. UsageError if the model lacks it."""

    def recognise(
        self, pieces: Iterable[Piece], language: str | None, vocabulary: Sequence[str]
    ) -> Iterator[tuple[Piece, list[Word]]]:
        """Each piece of one recording, in order, with its words on the recording's clock."""


def load_recogniser(model: StrPath | None = None, *, threads: int, language: str | None = None) -> Recogniser:
    """`model` is a name on the hub or a folder. ModelError if it is neither, or cannot be used.

    It stays loaded until another is asked for or its folder changes. UsageError if it lacks `language`.
    """
    name = DEFAULT_MODEL if model is None else os.fspath(model)
    folder = Path(os.path.expanduser(name))  # noqa: PTH111 (Path's own raises for an unknown user)
    files = sorted(folder.iterdir()) if name and folder.is_dir() else []
    dates = tuple((file.resolve(), file.stat().st_mtime_ns) for file in files if file.is_file())
    trained = folder if folder / "recogniser.json" in files else None
    if language is not None and not trained:
        language_code(language, WHISPER_CODES, name)  # a slip of the pen need not wait for a download
    with _loading:
        recogniser = _loaded(name, trained, dates, threads)
    recogniser.check_language(language)
    return recogniser


@lru_cache(maxsize=1)
def _loaded(name: str, trained: Path | None, dates: Hashable, threads: int) -> Recogniser:
    if trained:
        from quiparle.transcription.kaldi.recogniser import Kaldi

        return Kaldi(trained, threads)
    from quiparle.transcription.whisper.recogniser import Whisper

    return Whisper(name, threads)


def download_recogniser(model: str) -> Path:
    """Fetch a Whisper checkpoint, and give its folder."""
    from quiparle.transcription.whisper.checkpoint import Checkpoint
    from quiparle.transcription.whisper.tokens import Tokens

    checkpoint = Checkpoint(model)
    Tokens(checkpoint)
    return checkpoint.files[0].parent


def transcribe(
    blocks: Iterable[Floats],
    diarization: Result,
    recogniser: Recogniser,
    *,
    language: str | None = None,
    vocabulary: Sequence[str] = (),
    progress: Callable[[float], None] = lambda seconds: None,
) -> tuple[Word, ...]:
    """The words of the turns, in order. `blocks` is the whole recording, mono at 16 kHz."""
    code = recogniser.check_language(language)
    words: list[Word] = []
    pieces = cut_pieces(blocks, diarization.turns, diarization.speakers)
    for piece, heard in _heard_once(recogniser.recognise(pieces, code, vocabulary)):
        words += _inside(heard, piece.turn)
        progress(min(piece.offset + piece.duration, diarization.recording.duration))
    progress(diarization.recording.duration)
    return tuple(words)


def _heard_once(texts: Iterable[tuple[Piece, list[Word]]]) -> Iterator[tuple[Piece, list[Word]]]:
    """Where two turns meet in mid-word, both pieces may get the same words. The surer one keeps them."""
    held: tuple[Piece, list[Word]] | None = None
    for piece, words in texts:
        if held:
            earlier, before = held
            count, seam = echoed(before, words), earlier.offset + earlier.duration
            if count and before[-1].end > piece.offset and words[0].start < seam:
                if _confidence(before[-count:]) < _confidence(words[:count]):
                    before = before[:-count]
                else:
                    words = words[count:]
            yield earlier, before
        held = piece, words
    if held:
        yield held


def _confidence(words: Iterable[Word]) -> float:
    return sum(word.confidence for word in words)


def _inside(words: Sequence[Word], turn: Turn) -> Iterator[Word]:
    """Words heard in a turn's margins move inside it, and keep their order and some duration."""
    briefest = min(_BRIEFEST_WORD, (turn.end - turn.start) / max(len(words), 1))
    end = turn.start
    for index, word in enumerate(words):
        latest = turn.end - briefest * (len(words) - index - 1)
        start = max(min(word.start, latest - briefest), end)
        end = min(max(word.end, start + briefest), latest)
        yield replace(word, start=start, end=end)
