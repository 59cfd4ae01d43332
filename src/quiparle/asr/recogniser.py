"""The seam between a recording's turns and whatever recognises words."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Protocol

from quiparle.asr.pieces import Piece, cut_pieces
from quiparle.asr.vocabulary import echoed
from quiparle.core.arrays import Floats
from quiparle.core.result import Result, Turn, Word

_BRIEFEST_WORD = 0.02


class Recogniser(Protocol):
    """A new one has a module with `load` and `download`, and a line in `loader.RECOGNISERS`."""

    @property
    def name(self) -> str:
        """What a result records as the model of its words."""

    def check_language(self, language: str | None) -> str | None:
        """The code of a language given by code or English name. UsageError if the model lacks it."""

    def recognise(
        self, pieces: Iterable[Piece], language: str | None, vocabulary: Sequence[str]
    ) -> Iterator[tuple[Piece, list[Word]]]:
        """Each piece of one recording, in order, with its words on the recording's clock."""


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
