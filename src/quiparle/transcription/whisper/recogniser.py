"""Whisper as a recogniser: a batch of pieces is encoded once, then decoded as often as it takes."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from quiparle.result import Word
from quiparle.transcription.languages import LanguageVote, language_code
from quiparle.transcription.pieces import Piece
from quiparle.transcription.spelling import letters, respell
from quiparle.transcription.whisper.checkpoint import FRAMES, Checkpoint
from quiparle.transcription.whisper.network import Network
from quiparle.transcription.whisper.search import Search
from quiparle.transcription.whisper.tokens import Tokens
from quiparle.transcription.whisper.windows import Stretch, arrange, batches
from quiparle.transcription.whisper.words import SECONDS, dropped, timed_words

_AUDIO_BYTES = 200e6
_WINDOWS = (3, 8)  # fewer pack badly; more gain nothing, and delay the progress shown
_RETRIES = 2
_SURE = 0.6
_SILENT, _PERHAPS_SILENT = 0.6, 0.1
_CRAMMED = 0.07  # seconds a word


@dataclass(frozen=True)
class _Job:
    stretch: Stretch
    speaker: str
    prefix: list[int]


class Whisper:
    def __init__(self, name: str, threads: int) -> None:
        self.name = name
        checkpoint = Checkpoint(name)
        self._tokens = Tokens(checkpoint)
        self._network = Network(checkpoint, threads)
        window_bytes = 2 * checkpoint.layers("decoder") * checkpoint.width * FRAMES
        self._windows = int(np.clip(_AUDIO_BYTES / window_bytes, *_WINDOWS))

    def check_language(self, language: str | None) -> str | None:
        known = self._tokens.languages or ["en"]
        return None if language is None else language_code(language, known, self.name)

    def recognise(
        self, pieces: Iterable[Piece], language: str | None, vocabulary: Sequence[str]
    ) -> Iterator[tuple[Piece, list[Word]]]:
        vote, prompt = LanguageVote(), self._prompt(vocabulary)
        for batch in batches(pieces, self._windows):
            yield from zip(batch, self._batch(batch, language, vote, prompt, vocabulary), strict=True)

    def _batch(
        self,
        pieces: Sequence[Piece],
        language: str | None,
        vote: LanguageVote,
        prompt: list[int],
        vocabulary: Sequence[str],
    ) -> list[list[Word]]:
        windows, stretches = arrange(pieces)
        search = Search(self._network, self._tokens, self._network.listen(windows))
        impressions = search.first_impressions(stretches)
        for piece, (languages, silence) in zip(pieces, impressions, strict=True):
            vote.add(piece.turn.speaker, languages, piece.duration * (1.01 - silence))
        jobs = [
            _Job(stretch, piece.turn.speaker, self._prefix(language, vote, piece.turn.speaker))
            for piece, stretch in zip(pieces, stretches, strict=True)
        ]
        texts = [
            [] if _is_invented(words, silence) else words
            for words, (_, silence) in zip(self._thoroughly(search, jobs, _RETRIES), impressions, strict=True)
        ]
        if prompt:
            prompted = self._once(search, [replace(job, prefix=prompt + job.prefix) for job in jobs])
            texts = [respell(*both, vocabulary) for both in zip(texts, prompted, strict=True)]
        return [
            _shifted(words, piece.offset - stretch.first * SECONDS)
            for words, piece, stretch in zip(texts, pieces, stretches, strict=True)
        ]

    def _prefix(self, language: str | None, vote: LanguageVote, speaker: str) -> list[int]:
        tokens = self._tokens
        if not tokens.languages:
            return [tokens.start]
        code = language or list(tokens.languages)[vote.winner(speaker)]
        return [tokens.start, tokens.languages[code], tokens.transcribe]

    def _prompt(self, vocabulary: Sequence[str]) -> list[int]:
        """As many terms as fit the half of its text that Whisper allows for what was said before."""
        terms = [" ".join(term.split()) for term in dict.fromkeys(vocabulary) if term.strip()]
        prompt = [self._tokens.context]
        for count, term in enumerate(terms):
            more = self._tokens.encode(f" {term[:1000]},")
            if len(prompt) + len(more) > len(self._network.token_positions) // 2:
                logging.getLogger("quiparle").warning(
                    "Whisper takes only the first %d of the vocabulary's %d terms; put the hardest first",
                    count,
                    len(terms),
                )
                break
            prompt += more
        return prompt if len(prompt) > 1 else []

    def _once(self, search: Search, jobs: Sequence[_Job]) -> list[list[Word]]:
        drafts = search.write([job.stretch for job in jobs], [job.prefix for job in jobs])
        return [
            timed_words(draft, self._tokens, job.speaker) for draft, job in zip(drafts, jobs, strict=True)
        ]

    def _thoroughly(self, search: Search, jobs: Sequence[_Job], retries: int) -> list[list[Word]]:
        """Speech that got no words, having been skipped or lost to a loop, is decoded again by itself."""
        texts = self._once(search, jobs)
        gaps = [
            (words, replace(job, stretch=part))
            for words, job in zip(texts, jobs, strict=True)
            for part in dropped(words, job.stretch)
            if words and retries
        ]
        if gaps:
            found = self._thoroughly(search, [job for _, job in gaps], retries - 1)
            for (words, _), more in zip(gaps, found, strict=True):
                _insert(words, more)
        return texts


def _is_sure(words: Sequence[Word]) -> bool:
    return sum(word.confidence for word in words) > _SURE * len(words)


def _is_crammed(words: Sequence[Word]) -> bool:
    """Words that were never said have no sound to align with, and pile up in one place."""
    return 2 * sum(word.end - word.start < _CRAMMED for word in words) > len(words)


def _is_invented(words: Sequence[Word], silence: float) -> bool:
    """`silence` is the model's own probability that nobody speaks, which is too often wrong to go by alone."""
    return (silence > _SILENT and not _is_sure(words)) or (silence > _PERHAPS_SILENT and _is_crammed(words))


def _insert(words: list[Word], found: list[Word]) -> None:
    """Put in what a second hearing found, unless it is doubtful or only the words beside it."""
    if not _is_sure(found) or _is_crammed(found):
        return
    place = sum(word.start < found[0].start for word in words)
    before, after = words[:place], words[place:]
    for count in (3, 2, 1):
        if before and letters(before[-count:]).casefold() == letters(found[:count]).casefold():
            found = found[count:]
        if after and letters(after[:count]).casefold() == letters(found[-count:]).casefold():
            found = found[:-count]
    if before and found:
        before[-1] = replace(before[-1], end=min(before[-1].end, found[0].start))
    words[:] = before + found + after


def _shifted(words: Iterable[Word], seconds: float) -> list[Word]:
    return [replace(word, start=word.start + seconds, end=word.end + seconds) for word in words]
