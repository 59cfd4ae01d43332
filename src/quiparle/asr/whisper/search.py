"""Decoding of many slots at once.

The search is greedy wherever the model is sure. Where it hesitates, the few likeliest hypotheses go on side
by side until they agree again, which gives most of what a full beam gives for a fraction of its cost.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from quiparle.asr.whisper.kv_cache import KVCache
from quiparle.asr.whisper.tokens import Tokens
from quiparle.asr.whisper.transformer import Decoder, Transformer
from quiparle.asr.whisper.windows import Slot
from quiparle.core.arrays import Floats, softmax

_SLOTS_AT_ONCE = 32
_BEAM = 3
_BEHIND = 1.0  # in log probability, past which a hypothesis is given up
_AGREEMENT = 2  # tokens
_LOOP_TOKENS = 16
_LOOP_REPEATS = 3
_LAST_SOUND = 10  # frames: less than a word
_SAME_PLACE = 3  # frames


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """The tokens written for a slot, the mark that ended them included, and the cross-attention of each.

    `opening` comes before them: the time at which the slot begins, or the mark of a text without times.
    """

    slot: Slot
    opening: int
    tokens: tuple[int, ...] = ()
    probabilities: tuple[float, ...] = ()
    attention: tuple[Floats, ...] = ()
    places: tuple[int, ...] = ()  # the frame where each attention peaks

    @property
    def score(self) -> float:
        return sum(map(math.log, self.probabilities))

    @property
    def written(self) -> tuple[int, ...]:
        return self.opening, *self.tokens

    @property
    def heard_all(self) -> bool:
        return bool(self.slot.sound[self.places[-1] :].sum() < _LAST_SOUND)

    def then(self, token: int, probability: float, attention: Floats) -> "Hypothesis":
        tokens, probabilities = (*self.tokens, token), (*self.probabilities, probability)
        places = (*self.places, int(attention.argmax()))
        return Hypothesis(
            self.slot, self.opening, tokens, probabilities, (*self.attention, attention), places
        )

    def ended_by(self, token: int, index: int) -> "Hypothesis":
        """The hypothesis with `token` in place of everything from `index` on."""
        kept = slice(index + 1)
        tokens = (*self.tokens[:index], token)
        return Hypothesis(
            self.slot, self.opening, tokens, self.probabilities[kept], self.attention[kept], self.places[kept]
        )


def loop_start(tokens: Sequence[int]) -> int | None:
    """If the tokens end by going round and round, where the second round begins."""
    for period in range(1, len(tokens) // _LOOP_REPEATS + 1):
        length = max(_LOOP_TOKENS, _LOOP_REPEATS * period)
        if length <= len(tokens) and tokens[-length:-period] == tokens[period - length :]:
            return len(tokens) - length + period
    return None


def rereading_start(tokens: Sequence[int], places: Sequence[int]) -> int | None:
    """If the last two tokens were already written for the same frames, where that second reading begins.

    A speaker who repeats some words says them at other frames.
    """
    last = len(tokens) - 2
    for first in range(last - 1):
        if (
            tokens[first : first + 2] == tokens[last:]
            and all(abs(places[first + step] - places[last + step]) <= _SAME_PLACE for step in (0, 1))
            and max(places[first:last]) > places[last] + _LAST_SOUND
        ):
            while first and tokens[first - 1] == tokens[last - 1]:
                first, last = first - 1, last - 1
            return last
    return None


def _likeliest(hypotheses: Sequence[tuple[Hypothesis, int]]) -> list[tuple[Hypothesis, int]]:
    """The best few, best first, of hypotheses with their parents. Of those that end alike, only the best."""
    ranked = sorted(hypotheses, key=lambda pair: -pair[0].score)
    floor = ranked[0][0].score - _BEHIND
    endings: dict[tuple[int, ...], tuple[Hypothesis, int]] = {}
    for hypothesis, parent in ranked:
        if hypothesis.score >= floor:
            endings.setdefault(hypothesis.tokens[-_AGREEMENT:], (hypothesis, parent))
    return list(endings.values())[:_BEAM]


class BeamSearch:
    def __init__(self, transformer: Transformer, tokens: Tokens, audio: KVCache) -> None:
        self._transformer, self._tokens, self._audio = transformer, tokens, audio
        listed = transformer.checkpoint.settings.get("suppress_tokens") or tokens.annotations()
        marks = range(tokens.end + 1, tokens.first_time)
        self._suppressed = np.array([*(token for token in listed if token < tokens.end), *marks])

    def detect(self, slots: Sequence[Slot]) -> list[tuple[Floats, float]]:
        """For each slot, the probability of each language, and that nobody speaks."""
        decoder = Decoder(self._transformer, self._audio, [slot.frames for slot in slots])
        languages = list(self._tokens.languages.values()) or [self._tokens.untimed]
        return [
            (softmax(logits[languages])[0], float(softmax(logits)[0][self._tokens.no_speech]))
            for logits, _ in decoder.step([self._tokens.start] * len(slots))
        ]

    def write(self, slots: Sequence[Slot], prefixes: Sequence[list[int]]) -> list[Hypothesis]:
        hypotheses: dict[int, Hypothesis] = {}
        # Texts of like length go together, so that few steps are taken for the last ones alone.
        order = sorted(range(len(slots)), key=lambda index: -slots[index].own)
        for some in np.array_split(order, math.ceil(len(order) / _SLOTS_AT_ONCE)):
            written = self._write([slots[index] for index in some], [prefixes[index] for index in some])
            hypotheses.update(zip(some.tolist(), written, strict=True))
        return [hypotheses[index] for index in range(len(slots))]

    def _write(self, slots: Sequence[Slot], prefixes: Sequence[list[int]]) -> list[Hypothesis]:
        decoder = Decoder(self._transformer, self._audio, [slot.frames for slot in slots])
        decoder.prime([prefix[:-1] for prefix in prefixes])
        room = len(self._transformer.token_positions) - max(map(len, prefixes)) + 1
        finished: dict[Slot, list[Hypothesis]] = {slot: [] for slot in slots}
        live = [Hypothesis(slot, prefix[-1]) for slot, prefix in zip(slots, prefixes, strict=True)]
        while live:
            longer: dict[Slot, list[tuple[Hypothesis, int]]] = defaultdict(list)
            predictions = decoder.step([hypothesis.written[-1] for hypothesis in live])
            for parent, (hypothesis, (logits, attention)) in enumerate(zip(live, predictions, strict=True)):
                own = attention[: hypothesis.slot.own].copy()
                choices = self._choices(hypothesis, logits)
                longer[hypothesis.slot] += [(hypothesis.then(*choice, own), parent) for choice in choices]
            going = [
                pair
                for slot, hypotheses in longer.items()
                for pair in self._sift(hypotheses, finished[slot], room)
            ]
            live = [hypothesis for hypothesis, _ in going]
            decoder.keep([parent for _, parent in going])
        return [
            max(hypotheses, key=lambda hypothesis: hypothesis.score / len(hypothesis.tokens))
            for hypotheses in finished.values()
        ]

    def _choices(self, hypothesis: Hypothesis, logits: Floats) -> list[tuple[int, float]]:
        """The likeliest tokens under Whisper's rules: time marks come in pairs, between texts, in order."""
        end, first_time = self._tokens.end, self._tokens.first_time
        written = (first_time, *hypothesis.written)
        logits[self._suppressed] = logits[first_time : max(written)] = -np.inf
        if hypothesis.opening < first_time:
            logits[first_time:] = -np.inf
        elif written[-1] >= first_time:
            logits[slice(first_time, None) if written[-2] >= first_time else slice(end)] = -np.inf
        probabilities = softmax(logits)[0]
        times = probabilities[first_time:]
        if len(times):  # the likeliest time stands for them all
            likeliest, total = times.argmax(), times.sum()
            times[:], times[likeliest] = 0, total
        likely = np.flatnonzero(probabilities >= probabilities.max() * math.exp(-_BEHIND))
        best = likely[np.argsort(-probabilities[likely])[:_BEAM]]
        return [(int(token), float(probabilities[token])) for token in best]

    def _sift(
        self, hypotheses: list[tuple[Hypothesis, int]], finished: list[Hypothesis], room: int
    ) -> list[tuple[Hypothesis, int]]:
        """The hypotheses of one slot that go on. None does once the likeliest has ended."""
        going = []
        for rank, (hypothesis, parent) in enumerate(_likeliest(hypotheses)):
            if not (ended := self._ended(hypothesis, room)):
                going.append((hypothesis, parent))
            elif not rank or hypothesis.heard_all:
                finished.append(ended)
                if not rank:
                    break
        return going

    def _ended(self, hypothesis: Hypothesis, room: int) -> Hypothesis | None:
        end = self._tokens.end
        text = [index for index, token in enumerate(hypothesis.tokens) if token < end]
        tokens, places = (
            [hypothesis.tokens[index] for index in text],
            [hypothesis.places[index] for index in text],
        )
        if again := loop_start(tokens) or rereading_start(tokens, places):
            while again > 1 and places[again - 1] >= len(
                hypothesis.slot.sound
            ):  # written for no sound at all
                again -= 1
            return hypothesis.ended_by(end, text[again])
        if len(hypothesis.tokens) >= min(room, hypothesis.slot.own):
            return hypothesis.ended_by(end, len(hypothesis.tokens) - 1)
        # In a shared window more speech follows, so the model may not end by itself.
        return (
            hypothesis
            if hypothesis.tokens[-1] == end or (hypothesis.tokens[-1] > end and hypothesis.heard_all)
            else None
        )
