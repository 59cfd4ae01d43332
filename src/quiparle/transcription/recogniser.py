"""The seam between a recording's turns and whatever recognises words."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Protocol

from quiparle.arrays import Floats
from quiparle.result import Result, Turn, Word
from quiparle.transcription.pieces import Piece, cut_pieces

DEFAULT_MODEL = "openai/whisper-small"
_BRIEFEST_WORD = 0.02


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


def load_recogniser(model: str = DEFAULT_MODEL, *, threads: int) -> Recogniser:
    """`model` is a name on the hub or a folder. ModelError if it is neither, or cannot be used."""
    from quiparle.transcription.whisper.recogniser import Whisper

    return Whisper(model, threads)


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
    for piece, heard in recogniser.recognise(cut_pieces(blocks, diarization.turns), code, vocabulary):
        words += _inside(heard, piece.turn)
        progress(min(piece.offset + piece.duration, diarization.recording.duration))
    progress(diarization.recording.duration)
    return tuple(words)


def _inside(words: Sequence[Word], turn: Turn) -> Iterator[Word]:
    """Words heard in a turn's margins move inside it, and keep their order and some duration."""
    briefest = min(_BRIEFEST_WORD, (turn.end - turn.start) / max(len(words), 1))
    end = turn.start
    for index, word in enumerate(words):
        latest = turn.end - briefest * (len(words) - index - 1)
        start = max(min(word.start, latest - briefest), end)
        end = min(max(word.end, start + briefest), latest)
        yield replace(word, start=start, end=end)
