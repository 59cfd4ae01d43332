"""Whisper as a recogniser: a batch of pieces is encoded once, then decoded as often as it takes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from quiparle.result import Word
from quiparle.transcription.languages import LanguageVote, language_code
from quiparle.transcription.pieces import Piece
from quiparle.transcription.spelling import Vocabulary, echoed, respell
from quiparle.transcription.whisper.checkpoint import FRAMES, Checkpoint
from quiparle.transcription.whisper.network import Network
from quiparle.transcription.whisper.search import Search
from quiparle.transcription.whisper.tokens import Tokens
from quiparle.transcription.whisper.windows import Stretch, arrange, batches
from quiparle.transcription.whisper.words import SECONDS, dropped, timed_words

_AUDIO_BYTES = 230e6
_WINDOWS = (4, 8)  # fewer pack badly; more gain nothing, and delay the progress shown
_STEP_COST = 8  # a step of the decoder, which reads all its weights, costs as much as this many texts
_RETRIES = 2
_SURE, _LEAST_SURE = 0.6, 0.2
_SILENT, _PERHAPS_SILENT = 0.6, 0.1
_CRAMMED = 0.07  # seconds a word


@dataclass(frozen=True)
class _Job:
    stretch: Stretch
    speaker: str
    prefix: list[int]
    silence: float
    timed: bool = True


class Whisper:
    def __init__(self, name: str, threads: int) -> None:
        checkpoint = Checkpoint(name)
        self.name = checkpoint.source.name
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
        vote, terms = LanguageVote(), Vocabulary(vocabulary) if vocabulary else None
        audio = self._network.memory(FRAMES * self._windows)
        search = Search(self._network, self._tokens, audio)
        for batch in batches(pieces, self._windows):
            windows, stretches = arrange(batch)
            self._network.listen(windows, audio)
            jobs = self._jobs(batch, stretches, search, language, vote)
            shares = _shares(jobs, self._network.stages.workers)
            texts: dict[Stretch, list[Word]] = {}
            for some in self._network.pool.map(partial(self._texts, search, terms), shares):
                texts |= some
            for piece, stretch in zip(batch, stretches, strict=True):
                yield piece, _shifted(texts[stretch], piece.offset - stretch.first * SECONDS)

    def _jobs(
        self,
        pieces: Sequence[Piece],
        stretches: Sequence[Stretch],
        search: Search,
        language: str | None,
        vote: LanguageVote,
    ) -> list[_Job]:
        impressions = search.first_impressions(stretches)
        for piece, (languages, silence) in zip(pieces, impressions, strict=True):
            vote.add(piece.turn.speaker, languages, piece.duration * (1.01 - silence))
        jobs = []
        for piece, stretch, (languages, silence) in zip(pieces, stretches, impressions, strict=True):
            prefix = self._prefix(language, vote.winner(piece.turn.speaker, languages, piece.duration))
            jobs.append(_Job(stretch, piece.turn.speaker, prefix, silence))
        return jobs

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
        self, search: Search, terms: Vocabulary | None, jobs: Sequence[_Job]
    ) -> dict[Stretch, list[Word]]:
        texts = {
            job.stretch: [] if _is_invented(words, job.silence) else words
            for job, words in zip(jobs, self._thoroughly(search, jobs, _RETRIES), strict=True)
        }
        doubts = [(job, near) for job in jobs if terms and (near := terms.suspects(texts[job.stretch]))]
        again = [replace(job, prefix=self._prompt(near) + job.prefix) for job, near in doubts]
        for (job, near), prompted in zip(doubts, self._once(search, again), strict=True):
            texts[job.stretch] = respell(texts[job.stretch], prompted, near)
        return texts

    def _prompt(self, terms: Sequence[str]) -> list[int]:
        """The terms as if they had just been said, in the half of its text that Whisper allows for that."""
        prompt = [self._tokens.context, *self._tokens.encode(f" {', '.join(terms)},")]
        return prompt[: len(self._network.token_positions) // 2]

    def _once(self, search: Search, jobs: Sequence[_Job]) -> list[list[Word]]:
        tokens = self._tokens
        prefixes = [
            [*job.prefix, tokens.first_time + job.stretch.first % FRAMES if job.timed else tokens.untimed]
            for job in jobs
        ]
        drafts = search.write([job.stretch for job in jobs], prefixes) if jobs else []
        return [timed_words(draft, tokens, job.speaker) for draft, job in zip(drafts, jobs, strict=True)]

    def _thoroughly(self, search: Search, jobs: Sequence[_Job], retries: int) -> list[list[Word]]:
        """Speech that got no words, having been skipped or lost to a loop, is decoded again by itself.

        Where nothing at all was written, that is without time marks, which some fine-tunes have forgotten.
        """
        texts = self._once(search, jobs)
        gaps = [
            (words, replace(job, stretch=part, timed=job.timed and bool(words)))
            for words, job in zip(texts, jobs, strict=True)
            if retries and (words or (job.timed and job.silence < _PERHAPS_SILENT))
            for part in dropped(words, job.stretch)
        ]
        if gaps:
            found = self._thoroughly(search, [job for _, job in gaps], retries - 1)
            for (words, _), more in zip(gaps, found, strict=True):
                _insert(words, more)
        return texts


def _shares(jobs: Sequence[_Job], workers: int) -> list[list[_Job]]:
    """Jobs of like length for each worker, so that all finish together."""
    ranked = sorted(jobs, key=lambda job: -job.stretch.own)

    def split(limit: float) -> list[list[_Job]]:
        shares: list[list[_Job]] = []
        cost = limit
        for job in ranked:
            if cost + job.stretch.own > limit:
                shares.append([])
                cost = _STEP_COST * job.stretch.own
            shares[-1].append(job)
            cost += job.stretch.own
        return shares

    limit = float(_STEP_COST * ranked[0].stretch.own)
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
