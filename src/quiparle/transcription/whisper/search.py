"""Greedy decoding of many stretches at once."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from quiparle.arrays import Floats
from quiparle.transcription.whisper.checkpoint import FRAMES
from quiparle.transcription.whisper.memory import Memory
from quiparle.transcription.whisper.network import Decoder, Network
from quiparle.transcription.whisper.tokens import Tokens
from quiparle.transcription.whisper.windows import Stretch

_TEXTS_AT_ONCE = 32
_LOOP_TOKENS = 16
_LOOP_REPEATS = 3
_LAST_SOUND = 10  # frames: less than a word


@dataclass
class Draft:
    """The tokens written for a stretch, the mark that ended them included, and its focus for each."""

    stretch: Stretch
    tokens: list[int] = field(default_factory=list)
    probabilities: list[float] = field(default_factory=list)
    focus: list[Floats] = field(default_factory=list)

    def keep(self, count: int) -> None:
        del self.tokens[count:], self.probabilities[count:], self.focus[count:]


def softmax(logits: Floats) -> Floats:
    # The floor keeps out subnormal numbers, which are slow.
    weights = np.exp(np.maximum(logits - logits.max(axis=-1, keepdims=True), -60))
    return weights / weights.sum(axis=-1, keepdims=True)


def loop_start(tokens: Sequence[int]) -> int | None:
    """If the tokens end by going round and round, where the second round begins."""
    for period in range(1, len(tokens) // _LOOP_REPEATS + 1):
        length = max(_LOOP_TOKENS, _LOOP_REPEATS * period)
        if length <= len(tokens) and tokens[-length:-period] == tokens[period - length :]:
            return len(tokens) - length + period
    return None


class Search:
    def __init__(self, network: Network, tokens: Tokens, audio: Memory) -> None:
        self._network, self._tokens, self._audio = network, tokens, audio
        size = network.checkpoint.vocabulary_size
        listed = network.checkpoint.settings.get("suppress_tokens") or tokens.annotations()
        self._suppressed = np.r_[
            [token for token in listed if token < tokens.end], tokens.end + 1 : tokens.first_time
        ].astype(int)
        self._suppressed = self._suppressed[self._suppressed < size]

    def first_impressions(self, stretches: Sequence[Stretch]) -> tuple[Floats, Floats]:
        """For each stretch, the probability of each language, and that nobody speaks."""
        languages, silences = [], []
        for first in range(0, len(stretches), _TEXTS_AT_ONCE):
            some = stretches[first : first + _TEXTS_AT_ONCE]
            decoder = Decoder(self._network, self._audio, [stretch.frames for stretch in some], 1)
            logits, _ = decoder.step(range(len(some)), [self._tokens.start] * len(some))
            languages.append(softmax(logits[:, list(self._tokens.languages.values())]))
            silences.append(softmax(logits)[:, self._tokens.no_speech])
        return np.concatenate(languages), np.concatenate(silences)

    def write(self, stretches: Sequence[Stretch], prefixes: Sequence[list[int]]) -> list[Draft]:
        drafts = [Draft(stretch) for stretch in stretches]
        # Texts of like length go together, so that few steps are taken for the last ones alone.
        order = sorted(range(len(drafts)), key=lambda index: -stretches[index].own)
        for first in range(0, len(order), _TEXTS_AT_ONCE):
            some = order[first : first + _TEXTS_AT_ONCE]
            self._write([drafts[index] for index in some], [prefixes[index] for index in some])
        return drafts

    def _write(self, drafts: Sequence[Draft], prefixes: Sequence[list[int]]) -> None:
        longest = len(self._network.token_positions)
        decoder = Decoder(self._network, self._audio, [draft.stretch.frames for draft in drafts], longest)
        decoder.prime(prefixes)
        latest = {
            text: self._tokens.first_time + draft.stretch.first % FRAMES for text, draft in enumerate(drafts)
        }
        while latest:
            logits, focus = decoder.step(list(latest), list(latest.values()))
            logits[:, self._suppressed] = -np.inf
            for text, scores, looked in zip(list(latest), logits, focus, strict=True):
                draft = drafts[text]
                latest[text], probability = self._choose(draft, scores)
                draft.tokens.append(latest[text])
                draft.probabilities.append(probability)
                draft.focus.append(looked[: draft.stretch.own].copy())
                if self._ends(draft, min(longest - len(prefixes[text]), draft.stretch.own)):
                    del latest[text]

    def _choose(self, draft: Draft, logits: Floats) -> tuple[int, float]:
        """The likeliest token under Whisper's rules: time marks come in pairs, between texts, in order."""
        end, first_time = self._tokens.end, self._tokens.first_time
        written = [first_time, first_time + draft.stretch.first % FRAMES, *draft.tokens]
        if written[-1] >= first_time and written[-2] >= first_time:
            logits[first_time:] = -np.inf
        elif written[-1] >= first_time:
            logits[:end] = -np.inf
        logits[first_time : max(written)] = -np.inf
        probabilities = softmax(logits)
        token = int(probabilities[:first_time].argmax())
        if probabilities[first_time:].sum() > probabilities[token]:
            token = first_time + int(probabilities[first_time:].argmax())
        return token, float(probabilities[token])

    def _ends(self, draft: Draft, room: int) -> bool:
        end = self._tokens.end
        text = [index for index, token in enumerate(draft.tokens) if token < end]
        if (again := loop_start([draft.tokens[index] for index in text])) is not None:
            draft.keep(text[again] + 1)
        elif len(draft.tokens) < room:
            # In a shared window more speech follows, so the model may not end by itself.
            heard_all = draft.stretch.sound[draft.focus[-1].argmax() :].sum() < _LAST_SOUND
            return draft.tokens[-1] == end or (draft.tokens[-1] > end and heard_all)
        draft.tokens[-1] = end
        return True
