"""Whisper as a recogniser: a batch of pieces is encoded once, then decoded as often as it takes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from quiparle.asr.languages import WHISPER_CODES, LanguageVote, language_code
from quiparle.asr.pieces import Piece
from quiparle.asr.vocabulary import Vocabulary, echoed, respell
from quiparle.asr.whisper.checkpoint import FRAMES, Checkpoint
from quiparle.asr.whisper.search import BeamSearch
from quiparle.asr.whisper.tokens import Tokens
from quiparle.asr.whisper.transformer import Transformer
from quiparle.asr.whisper.windows import Slot, arrange, batches
from quiparle.asr.whisper.words import SECONDS, dropped, timed_words
from quiparle.core.result import Word

_AUDIO_BYTES = 230e6
_WINDOWS = (4, 8)  # fewer pack badly; more gain nothing, and delay the progress shown
_STEP_COST = 8  # a step of the decoder, which reads all its weights, costs as much as this many texts
_RETRIES = 2
_SURE, _LEAST_SURE = 0.6, 0.2
_SILENT, _PERHAPS_SILENT = 0.6, 0.1
_CRAMMED = 0.07  # seconds a word


@dataclass(frozen=True)
class _Request:
    slot: Slot
    speaker: str
    prefix: list[int]
    silence: float
    timed: bool = True


class Whisper:
    def __init__(self, checkpoint: Checkpoint, threads: int) -> None:
        self.name = checkpoint.source.name
        self._tokens = Tokens(checkpoint)
        self._transformer = Transformer(checkpoint, threads)
        window_bytes = 2 * checkpoint.layers("decoder") * checkpoint.width * FRAMES
        self._windows = int(np.clip(_AUDIO_BYTES / window_bytes, *_WINDOWS))

    def check_language(self, language: str | None) -> str | None:
        known = self._tokens.languages or ["en"]
        return None if language is None else language_code(language, known, self.name)

    def recognise(
        self, pieces: Iterable[Piece], language: str | None, vocabulary: Sequence[str]
    ) -> Iterator[tuple[Piece, list[Word]]]:
        vote, terms = LanguageVote(), Vocabulary(vocabulary) if vocabulary else None
        audio = self._transformer.kv_cache(FRAMES * self._windows)
        search = BeamSearch(self._transformer, self._tokens, audio)
        for batch in batches(pieces, self._windows):
            windows, slots = arrange(batch)
            self._transformer.encode_into(windows, audio)
            requests = self._requests(batch, slots, search, language, vote)
            shares = _shares(requests, self._transformer.stages.workers)
            texts: dict[Slot, list[Word]] = {}
            for some in self._transformer.pool.map(partial(self._texts, search, terms), shares):
                texts |= some
            for piece, slot in zip(batch, slots, strict=True):
                yield piece, _shifted(texts[slot], piece.offset - slot.first * SECONDS)

    def _requests(
        self,
        pieces: Sequence[Piece],
        slots: Sequence[Slot],
        search: BeamSearch,
        language: str | None,
        vote: LanguageVote,
    ) -> list[_Request]:
        detected = search.detect(slots)
        for piece, (languages, silence) in zip(pieces, detected, strict=True):
            vote.add(piece.turn.speaker, languages, piece.duration * (1.01 - silence))
        requests = []
        for piece, slot, (languages, silence) in zip(pieces, slots, detected, strict=True):
            prefix = self._prefix(language, vote.winner(piece.turn.speaker, languages, piece.duration))
            requests.append(_Request(slot, piece.turn.speaker, prefix, silence))
        return requests

    def _prefix(self, language: str | None, detected: int) -> list[int]:
        tokens = self._tokens
        if not tokens.languages:
            return [tokens.start]
        return [
            tokens.start,
            tokens.languages[language or list(tokens.languages)[detected]],
            tokens.transcribe,
        ]

    def _texts(
        self, search: BeamSearch, terms: Vocabulary | None, requests: Sequence[_Request]
    ) -> dict[Slot, list[Word]]:
        texts = {
            request.slot: [] if _is_invented(words, request.silence) else words
            for request, words in zip(requests, self._thoroughly(search, requests, _RETRIES), strict=True)
        }
        doubts = [
            (request, near) for request in requests if terms and (near := terms.suspects(texts[request.slot]))
        ]
        again = [replace(request, prefix=self._prompt(near) + request.prefix) for request, near in doubts]
        for (request, near), prompted in zip(doubts, self._once(search, again), strict=True):
            texts[request.slot] = respell(texts[request.slot], prompted, near)
        return texts

    def _prompt(self, terms: Sequence[str]) -> list[int]:
        """The terms as if they had just been said, in the half of its text that Whisper allows for that."""
        prompt = [self._tokens.context, *self._tokens.encode(f" {', '.join(terms)},")]
        return prompt[: len(self._transformer.token_positions) // 2]

    def _once(self, search: BeamSearch, requests: Sequence[_Request]) -> list[list[Word]]:
        tokens = self._tokens
        prefixes = [
            [
                *request.prefix,
                tokens.first_time + request.slot.first % FRAMES if request.timed else tokens.untimed,
            ]
            for request in requests
        ]
        hypotheses = search.write([request.slot for request in requests], prefixes) if requests else []
        return [
            timed_words(hypothesis, tokens, request.speaker)
            for hypothesis, request in zip(hypotheses, requests, strict=True)
        ]

    def _thoroughly(self, search: BeamSearch, requests: Sequence[_Request], retries: int) -> list[list[Word]]:
        """Speech that got no words, having been skipped or lost to a loop, is decoded again by itself.

        Where nothing at all was written, that is without time marks, which some fine-tunes have forgotten.
        """
        texts = self._once(search, requests)
        gaps = [
            (words, replace(request, slot=part, timed=request.timed and bool(words)))
            for words, request in zip(texts, requests, strict=True)
            if retries and (words or (request.timed and request.silence < _PERHAPS_SILENT))
            for part in dropped(words, request.slot)
        ]
        if gaps:
            found = self._thoroughly(search, [request for _, request in gaps], retries - 1)
            for (words, _), more in zip(gaps, found, strict=True):
                _insert(words, more)
        return texts


def _shares(requests: Sequence[_Request], workers: int) -> list[list[_Request]]:
    """Requests of like length for each worker, so that all finish together."""
    ranked = sorted(requests, key=lambda request: -request.slot.own)

    def split(limit: float) -> list[list[_Request]]:
        shares: list[list[_Request]] = []
        cost = limit
        for request in ranked:
            if cost + request.slot.own > limit:
                shares.append([])
                cost = _STEP_COST * request.slot.own
            shares[-1].append(request)
            cost += request.slot.own
        return shares

    limit = float(_STEP_COST * ranked[0].slot.own)
    while len(shares := split(limit)) > workers:
        limit *= 1.03
    return shares


def _is_sure(words: Sequence[Word], least: float = _SURE) -> bool:
    return sum(word.confidence for word in words) > least * len(words)


def _is_crammed(words: Sequence[Word]) -> bool:
    """Words that were never said have no sound to align with, and pile up in one place."""
    return 2 * sum(word.end - word.start < _CRAMMED for word in words) > len(words)


def _is_invented(words: Sequence[Word], silence: float) -> bool:
    """`silence` is the model's probability that nobody speaks, which is too often wrong to go by alone."""
    is_sure = _is_sure(words, _SURE if silence > _SILENT else _LEAST_SURE)
    return not is_sure or (silence > _PERHAPS_SILENT and _is_crammed(words))


def _insert(words: list[Word], found: list[Word]) -> None:
    """Put in what a second hearing found, unless it is doubtful or only the words beside it."""
    if not _is_sure(found) or _is_crammed(found):
        return
    place = sum(word.start < found[0].start for word in words)
    before, after = words[:place], words[place:]
    found = found[echoed(before, found) :]
    found = found[: len(found) - echoed(found, after)]
    if before and found:
        before[-1] = replace(before[-1], end=min(before[-1].end, found[0].start))
    words[:] = before + found + after


def _shifted(words: Iterable[Word], seconds: float) -> list[Word]:
    return [replace(word, start=word.start + seconds, end=word.end + seconds) for word in words]


def load(name: str, threads: int, language: str | None) -> Whisper | None:
    if language is not None:
        language_code(language, WHISPER_CODES, name)  # a slip of the pen need not wait for a download
    return Whisper(checkpoint, threads) if (checkpoint := Checkpoint.named(name)) else None


def download(name: str) -> Path | None:
    if not (checkpoint := Checkpoint.named(name)):
        return None
    Tokens(checkpoint)
    return checkpoint.files[0].parent
